package batchlayer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
)

// The most that compaction joins into one file. It holds that in memory.
const (
	compactRows  = 1 << 20
	compactBytes = 32 << 20
)

// smallFile costs less to write again than to open once more in every scan.
const smallFile = 256 << 10

// compact joins the small files that no speed layer reads any more.
func (r *runner) compact(ctx context.Context, settled *snapshot.Manifest, report *runs.Tidied) error {
	version, err := r.Master.Latest(ctx)
	if err != nil {
		return err
	}
	days, err := version.Days()
	if err != nil {
		return err
	}
	rejects, err := r.Rejects.Latest(ctx)
	if err != nil {
		return err
	}
	then, err := r.Master.At(ctx, settled.MasterVersion)
	if err != nil {
		return err
	}
	// Only snapshots keep a removed file from the sweep. One that none has yet may be in that of a run under way.
	published := map[string]bool{}
	for _, f := range then.Files {
		published[f.Path] = true
	}
	var failure error
	join := func(t *master.Table, groups [][]delta.File, byTime bool) {
		for _, group := range groups {
			if err := r.inTurn(ctx, func() error { return t.Compact(ctx, group, byTime) }); err != nil {
				failure = cmp.Or(failure, err)
			} else {
				report.FilesCompacted, report.FilesWritten = report.FilesCompacted+int64(len(group)), report.FilesWritten+1
			}
		}
	}
	inOrder := len(r.DedupeBy) > 0 || len(settled.DedupeBy) > 0 // the order of its events decides which count
	for _, start := range slices.Sorted(maps.Keys(days)) {
		if r.activity.draining() || ctx.Err() != nil { // the next round goes on
			break
		}
		files := slices.DeleteFunc(days[start], func(f delta.File) bool {
			return spent(settled, start) || !master.Covered(f, settled.Cut, settled.Loads)
		})
		if !inOrder {
			slices.SortStableFunc(files, func(a, b delta.File) int { return cmp.Compare(master.OriginOf(a), master.OriginOf(b)) })
		}
		join(r.Master, slices.DeleteFunc(worthJoining(files, !inOrder), func(group []delta.File) bool {
			return slices.ContainsFunc(group, func(f delta.File) bool { return !published[f.Path] })
		}), !inOrder)
	}
	join(r.Rejects, worthJoining(rejects.Files, false), false)
	return cmp.Or(failure, ctx.Err())
}

// worthJoining returns groups of neighbours with one day and origin. A file is joined only
// with half as many rows or more, so that no row is written again more than a few times.
func worthJoining(files []delta.File, byTime bool) (groups [][]delta.File) {
	for len(files) > 0 {
		n, rows, size := 1, files[0].Rows, files[0].Size
		for ; n < len(files) && files[n].Day == files[0].Day && master.OriginOf(files[n]) == master.OriginOf(files[0]); n++ {
			// A sorted file is read by position, which would lose the order of what is joined to it.
			if rows+files[n].Rows > compactRows || size+files[n].Size > compactBytes || !byTime && (master.Sorted(files[0]) || master.Sorted(files[n])) {
				break
			}
			rows, size = rows+files[n].Rows, size+files[n].Size
		}
		if rest := rows - files[0].Rows; 2*rest < files[0].Rows && files[0].Size > smallFile || n == 1 {
			files = files[1:]
			continue
		}
		groups, files = append(groups, files[:n]), files[n:]
	}
	return groups
}
