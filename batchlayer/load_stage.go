package batchlayer

import (
	"context"
	"sort"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
)

// stageBytes is the decoded rows that go into one set of files. One set is written while the next is read.
const stageBytes = 64 << 20

// stager writes a load's rows to files, and records its progress so that it can resume.
type stager struct {
	*runner
	load       *load
	skipErrors bool
	dryRun     bool

	next            int64      // the row that comes next
	tally           runs.Tally // rows before tally.Rows are passed over
	events, rejects []*column.Block
	size            int
	writing         errgroup.Group
}

func (r *runner) newStager(l *load, firstRow int64) *stager {
	if l.Staged == nil {
		l.Staged = &staging{Tally: l.Tally}
	}
	return &stager{runner: r, load: l, next: firstRow, tally: l.Staged.Tally}
}

func (s *stager) take(ctx context.Context, p eventfile.Piece) error {
	first, events := s.next, p.Events
	s.next += int64(events.Rows + len(p.Rejects))
	if s.next <= s.tally.Rows {
		return nil
	}
	if known := int(s.tally.Rows - first); known > 0 {
		rejects := sort.Search(len(p.Rejects), func(i int) bool { return p.After[i]+i >= known })
		first, events, p.Rejects = s.tally.Rows, events.Slice(known-rejects, events.Rows), p.Rejects[rejects:]
	}
	if len(p.Rejects) > 0 && !s.skipErrors {
		bad := &p.Rejects[0]
		refusal := problem.Invalid("%v. Nothing was loaded: correct it, or add --on-error skip (on_error=skip) to keep it among the rejects.", bad)
		refusal.Line, refusal.Field = bad.Line, bad.Field
		return refusal
	}
	s.tally.Rows, s.tally.Accepted, s.tally.Rejected = s.next, s.tally.Accepted+int64(events.Rows), s.tally.Rejected+int64(len(p.Rejects))
	if events.Rows > 0 {
		extent := s.tally.Extent().Hull(eventlog.Extent(events.Columns[0]))
		s.tally.FirstEvent, s.tally.LastEvent = new(time.UnixMicro(extent.From).UTC()), new(time.UnixMicro(extent.To-1).UTC())
	}
	if s.dryRun {
		return nil
	}
	rejects := column.NewBlock(eventlog.RejectFields())
	for i := range p.Rejects {
		eventlog.AppendReject(rejects, time.Now(), &p.Rejects[i])
	}
	s.events, s.rejects = s.hold(s.events, events, first), s.hold(s.rejects, rejects, first+int64(events.Rows))
	if s.size < stageBytes {
		return nil
	}
	return s.flush(ctx, false)
}

func (s *stager) hold(held []*column.Block, b *column.Block, first int64) []*column.Block {
	if b.Rows == 0 {
		return held
	}
	offsets := make([]int64, b.Rows)
	for i := range offsets {
		offsets[i] = first + int64(i)
	}
	eventlog.AddPositions(b, master.LoadStream(s.load.Number), offsets)
	s.size += b.Size()
	return append(held, b)
}

// flush starts to write what is held, once what was before it is written.
// The load's record then lists the files, which keeps housekeeping from them.
func (s *stager) flush(ctx context.Context, last bool) error {
	if err := s.writing.Wait(); err != nil {
		return err
	}
	events, rejects, tally := s.events, s.rejects, s.tally
	s.events, s.rejects, s.size = nil, nil, 0
	s.writing.Go(problem.Guard(func() error {
		files, err := s.Master.Stage(ctx, events)
		if err != nil {
			return err
		}
		rejectFiles, err := s.Rejects.Stage(ctx, rejects)
		if err != nil {
			return err
		}
		staged := s.load.Staged
		*staged = staging{Tally: tally, Files: append(staged.Files, files...), Rejects: append(staged.Rejects, rejectFiles...), Whole: last, Written: time.Now().UTC()}
		switch {
		case s.load.committed() && tally.Rows == s.load.Rows:
			s.load.Staged = nil
			return nil
		case s.load.committed():
		case last:
			s.load.State = runs.Staged
		default:
			s.load.State = runs.Staging
		}
		return s.saveLoad(ctx, s.load)
	}))
	return nil
}

// finish writes the rest. An append that has no new rows leaves nothing staged.
func (s *stager) finish(ctx context.Context) error {
	if s.dryRun {
		s.load.Staged.Tally = s.tally
		return nil
	}
	if err := s.flush(ctx, true); err != nil {
		return err
	}
	return s.writing.Wait()
}

// discard forgets what a load has staged. The record goes first, so that it never lists a file that is gone.
func (r *runner) discard(ctx context.Context, l *load) (err error) {
	staged := l.Staged
	if l.dropStaged(); l.committed() {
		err = r.saveLoad(ctx, l)
	} else {
		err = r.Store.Delete(ctx, r.loadKey(l.ID))
	}
	if err == nil && staged != nil {
		abandon(ctx, r.Master, staged.Files)
		abandon(ctx, r.Rejects, staged.Rejects)
	}
	return err
}

// abandon deletes staged files, but for those that another process has committed.
func abandon(ctx context.Context, t *master.Table, files []delta.File) {
	var paths []string
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	paths, _ = t.Discard(ctx, paths) // after a failure, housekeeping deletes them
	for _, path := range paths {
		t.Abandon(ctx, []delta.File{{Path: path}})
	}
}
