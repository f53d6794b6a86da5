package batchlayer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
)

func (r *runner) erase(ctx context.Context, p erasureParams) (runs.Erasure, error) {
	e, err := r.newErasure(p)
	if err != nil {
		return runs.Erasure{}, err
	}
	// This also finds a condition that fails, while that can still be refused.
	events, rejects, err := r.countErasable(ctx, e)
	if err != nil || p.DryRun {
		e.State, e.Events, e.Rejects = runs.ErasureChecked, events, rejects
		return e.Erasure, err
	}
	err = r.keeper.alone(ctx, func() error {
		finished, err := r.finishErasures(ctx, e)
		if finished != nil || err != nil { // this call repeats one that was cut short
			e = cmp.Or(finished, e)
			return err
		}
		return r.carryOut(ctx, e)
	})
	if err != nil {
		r.keeper.resumeSoon()
		return e.Erasure, problem.Unavailable("the erasure %s is not done; if GET /v1/datasets/%s/erasures lists it, it goes on by itself: %v", e.ID, r.Name, err)
	}
	return e.Erasure, nil
}

func (r *runner) countErasable(ctx context.Context, e *erasure) (events, rejects int64, err error) {
	version, err := r.archiver.All(ctx)
	if err != nil {
		return 0, 0, err
	}
	rejected, err := r.Rejects.Latest(ctx)
	if err != nil {
		return 0, 0, err
	}
	tables, err := r.findPerson(ctx, e, version.Files, rejected.Files, true)
	if err != nil {
		return 0, 0, err
	}
	return tables[0].events, tables[1].events, nil
}

// finishErasures carries out the pending ones. It returns the erasure that asked repeats, if there is one.
func (r *runner) finishErasures(ctx context.Context, asked *erasure) (same *erasure, err error) {
	all, err := r.listErasures(ctx)
	for i := 0; i < len(all) && err == nil; i++ {
		if asked != nil && (all[i].ID == asked.ID || all[i].Where == asked.Where) {
			same = all[i]
		}
		if all[i].State == runs.ErasurePending {
			err = r.carryOut(ctx, all[i])
		}
	}
	return same, err
}

// carryOut may be repeated from the start after any failure.
func (r *runner) carryOut(ctx context.Context, e *erasure) error {
	if err := r.eraseAll(ctx, e); !errors.Is(err, errErased) {
		return err
	}
	return nil
}

func (r *runner) eraseAll(ctx context.Context, e *erasure) error {
	if err := r.saveErasure(ctx, e); err != nil {
		return err
	}
	r.erasing.Store(new(e.rule()))
	defer r.erasing.Store(nil)
	logKeeps, err := r.Log.Release()
	if err != nil {
		return err
	}
	if err := r.eraseFromLoads(ctx, e); err != nil {
		return err
	}
	// From here on, the log and the speed layer hold only later events.
	before, err := r.runAndHandOff(ctx)
	if err == nil {
		err = r.checkPending(ctx, e)
	}
	if err != nil {
		return err
	}
	if err := r.inTurn(ctx, func() error { return r.rewriteWithout(ctx, e, before) }); err != nil {
		return err
	}
	r.erasures.Store(before.Erasures + 1)
	after, err := r.runAndHandOff(ctx)
	if err != nil {
		return err
	}
	var swept runs.Tidied
	if err := r.inTurn(ctx, func() error { return r.sweep(ctx, after.Number, 0, &swept) }); err != nil {
		return err
	}
	e.SnapshotsDeleted, e.FilesDeleted = e.SnapshotsDeleted+swept.SnapshotsDeleted, e.FilesDeleted+swept.FilesDeleted
	if err := r.forgetQuotes(ctx); err != nil {
		return err
	}
	if err := r.account(ctx, e, after, logKeeps); err != nil {
		return err
	}
	e.State, e.Finished, e.Where, e.Values = runs.ErasureDone, time.Now().UTC(), "", nil
	return r.saveErasure(ctx, e)
}

// rewriteWithout replaces the files that have the person's events or rejects.
func (r *runner) rewriteWithout(ctx context.Context, e *erasure, settled *snapshot.Manifest) error {
	if _, err := r.listLoads(ctx, ""); err != nil { // which commits any rejects that a crash left staged
		return err
	}
	version, err := r.Master.Latest(ctx)
	if err != nil {
		return err
	}
	rejected, err := r.Rejects.Latest(ctx)
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(slices.Clone(version.Files), func(f delta.File) bool { return !master.Covered(f, settled.Cut, settled.Loads) })
	tables, err := r.findPerson(ctx, e, files, rejected.Files, false)
	if err != nil {
		return err
	}
	for _, t := range tables {
		for _, f := range t.files {
			rows, err := t.Rewrite(ctx, f, t.others)
			if err != nil {
				return err
			}
			*t.erased, e.FilesRewritten = *t.erased+f.Rows-rows, e.FilesRewritten+1
			if err := r.saveErasure(ctx, e); err != nil {
				return err
			}
		}
	}
	return nil
}

// forgetQuotes blanks the records that may quote events.
func (r *runner) forgetQuotes(ctx context.Context) error {
	if err := r.queue.ForgetErrors(ctx); err != nil || r.forget == nil {
		return err
	}
	return r.forget(ctx, r.Name)
}

// followErasures forgets the errors of this process's runs when a snapshot tells of an erasure, which may be another's.
func (r *runner) followErasures(ctx context.Context) {
	for seen, newer := r.Snapshots.Latest(); ; {
		select {
		case <-newer:
		case <-ctx.Done():
			return
		}
		earlier := seen.Erasures
		if seen, newer = r.Snapshots.Latest(); seen.Erasures > earlier {
			r.queue.ForgetKnownErrors()
		}
	}
}
