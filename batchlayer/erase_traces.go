package batchlayer

import (
	"context"
	"net/http"
	"slices"

	"github.com/millrace/millrace/batchlayer/mention"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rules"
)

// otherRejects returns a filter that drops the person's rejects.
func (e *erasure) otherRejects() func(*column.Block) *column.Block {
	person := mention.Of(e.Values)
	return func(rejects *column.Block) *column.Block {
		var kept []uint32
		for row, raw := 0, rejects.Column(eventlog.RejectRaw); row < rejects.Rows; row++ {
			if !person.InEvent(raw.Bytes(row)) {
				kept = append(kept, uint32(row))
			}
		}
		return rejects.Take(kept)
	}
}

// withheld replaces a text that names a person who was erased.
const withheld = "(erased)"

// searchRejects finds the person among some files of rejects.
func (r *runner) searchRejects(ctx context.Context, e *erasure, files []delta.File) (found matches, err error) {
	others := e.otherRejects()
	for i := 0; err == nil && i < len(files); i++ {
		earlier := found.events
		err = r.Rejects.ReadFile(ctx, files[i], eventlog.Selection{Columns: []string{eventlog.RejectRaw}}, func(b *column.Block) error {
			found.events += int64(b.Rows - others(b).Rows)
			return nil
		})
		if found.events > earlier {
			found.files = append(found.files, files[i])
		}
	}
	return found, err
}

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

// holding is what a table holds of a person.
type holding struct {
	*master.Table
	matches
	others func(*column.Block) *column.Block
	erased *int64 // the erasure's count for the table
}

// findPerson searches files of master data and of rejects, and returns those two tables. If strict, it fails on an event that the condition fails on.
func (r *runner) findPerson(ctx context.Context, e *erasure, events, rejects []delta.File, strict bool) ([]holding, error) {
	filter, err := rules.List{e.rule()}.Compile(r.Master.Schema())
	if err != nil {
		return nil, err
	}
	inEvents, err := r.search(ctx, events, e.rule(), nil, strict)
	if err != nil {
		return nil, err
	}
	inRejects, err := r.searchRejects(ctx, e, rejects)
	return []holding{{r.Master, inEvents, filter.Drop, &e.Events}, {r.Rejects, inRejects, e.otherRejects(), &e.Rejects}}, err
}

// forgetQuotes blanks the records that may quote events.
func (r *runner) forgetQuotes(ctx context.Context) error {
	if err := r.queue.ForgetErrors(ctx); err != nil || r.forget == nil {
		return err
	}
	return r.forget(ctx, r.Name)
}
