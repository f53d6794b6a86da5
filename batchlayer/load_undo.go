package batchlayer

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/runs"
)

// undo excludes a load's events. With a replacement it undoes all its loads, and withdraws its rule.
func (r *runner) undo(ctx context.Context, id string) (report runs.Load, err error) {
	err = r.withLoads(ctx, []string{id}, func(g ledger) error {
		l, err := g.get(ctx, id)
		if err != nil {
			return err
		}
		report = l.report()
		switch report.State = runs.Undone; l.State {
		case runs.Loaded:
			return g.excludeLoad(ctx, l)
		case runs.Undone:
			return r.show(ctx)
		default:
			return r.discardUncommitted(ctx, l)
		}
	})
	return report, err
}

func (g ledger) excludeLoad(ctx context.Context, l *load) (err error) {
	loads, replacing := []*load{l}, rulesOf(g.rules, rules.Replace, l.Number)
	if len(replacing) > 0 {
		if loads, err = g.list(ctx, ""); err != nil {
			return err
		}
		loads = slices.DeleteFunc(loads, func(other *load) bool {
			return other.State != runs.Loaded || len(rulesOf(replacing, rules.Replace, other.Number)) == 0
		})
	}
	replays, err := g.list(ctx, replayPrefix)
	if err != nil {
		return err
	}
	var undoing rules.List
	for _, l := range loads {
		for _, replay := range replays {
			if replay.State == runs.Loaded && len(replay.Replayed[master.LoadStream(l.Number)]) > 0 {
				return problem.New(http.StatusConflict, "rejects of the load %s count as the load %s: undo that first, and replay the other rejects again afterwards", l.ID, replay.ID)
			}
		}
		rule := rules.New(rules.Undo, l.Extent(), "", []int64{l.Number})
		rule.Reason, rule.Events, rule.Among = "the load "+l.ID+" is undone", l.Accepted, eventlog.Cut{master.LoadStream(l.Number): l.Rows}
		undoing = append(undoing, rule)
	}
	return g.applyRules(ctx, func(all rules.List) (rules.List, error) {
		return append(all.Without(replacing...).Without(undoing...), undoing...), nil
	})
}

// discardUncommitted is discard for a load that another process may be committing. If that wins, the record is put back.
func (r *runner) discardUncommitted(ctx context.Context, l *load) error {
	record := *l
	if err := r.discard(ctx, l); err != nil {
		return err
	}
	version, err := r.Master.Latest(ctx)
	if err != nil {
		return err
	}
	if _, committed := version.LoadRows(l.Number); committed {
		return cmp.Or(r.saveLoad(ctx, &record), error(problem.New(http.StatusConflict, "another process committed the load %s meanwhile: undo it again", l.ID)))
	}
	return nil
}
