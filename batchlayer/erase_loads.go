package batchlayer

import (
	"context"
	"net/http"
	"slices"

	"github.com/millrace/millrace/batchlayer/mention"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
)

// eraseFromLoads takes the person out of the names of loads' files, and out of what they have staged, which a commit would bring back.
func (r *runner) eraseFromLoads(ctx context.Context, e *erasure) error {
	loads, err := r.listLoads(ctx, "")
	person := mention.Of(e.Values)
	for i := 0; i < len(loads) && err == nil; i++ {
		id := loads[i].ID
		if loads[i].Staged == nil && !person.InText(loads[i].File) {
			continue
		}
		err = r.withLoads(ctx, []string{id}, func(g ledger) error { return g.eraseFromLoad(ctx, e, id) })
		if err != nil && problem.From(err).Status == http.StatusConflict { // it is being sent, so its events are later ones
			e.busyLoads, err = append(e.busyLoads, id), nil
		}
	}
	return err
}

func (g ledger) eraseFromLoad(ctx context.Context, e *erasure, id string) error {
	l, err := g.find(ctx, id)
	if l == nil || err != nil {
		return err
	}
	if mention.Of(e.Values).InText(l.File) {
		l.File = withheld
	}
	if l.Staged == nil {
		return g.saveLoad(ctx, l)
	}
	tables, err := g.findPerson(ctx, e, l.Staged.Files, l.Staged.Rejects, false)
	if err != nil {
		return err
	}
	for i, staged := range []*[]delta.File{&l.Staged.Files, &l.Staged.Rejects} {
		for _, f := range tables[i].files {
			rest, err := restage(ctx, tables[i], f)
			if err != nil {
				return err
			}
			at := slices.IndexFunc(*staged, func(other delta.File) bool { return other.Path == f.Path })
			*staged = slices.Replace(*staged, at, at+1, rest...)
		}
	}
	if err := g.checkPending(ctx, e); err != nil { // a load that came after the erasure is left alone
		return err
	}
	if err := g.saveLoad(ctx, l); err != nil {
		return err
	}
	for _, t := range tables {
		abandon(ctx, t.Table, t.files)
		*t.erased, e.FilesRewritten = *t.erased+t.events, e.FilesRewritten+int64(len(t.files))
	}
	return nil
}

// restage writes what a staged file has of other people.
func restage(ctx context.Context, t holding, f delta.File) ([]delta.File, error) {
	var kept []*column.Block
	err := t.ReadFile(ctx, f, eventlog.Selection{}, func(b *column.Block) error {
		if b = t.others(b); b.Rows > 0 {
			kept = append(kept, b.Compact()) // which also rids dictionaries of the values that are gone
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t.Stage(ctx, kept)
}
