package batchlayer

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

// mostLive is the largest load that the speed layer indexes, which holds up queries. A run shows a larger one.
const mostLive = 250_000

// commit adds the staged files of some loads to master data in one step, and returns once queries count them.
func (g ledger) commit(ctx context.Context, loads []*load, backfill bool) error {
	err := g.book.Change(ctx, func(all rules.List) (rules.List, error) { return withoutInterrupted(all, loads), nil })
	if err == nil {
		err = g.addFiles(ctx, loads, backfill)
	}
	if err != nil {
		return err
	}
	return g.show(ctx)
}

// withoutInterrupted drops the rule of an earlier attempt to replace events with the loads, which their commit would bring into force.
func withoutInterrupted(all rules.List, loads []*load) rules.List {
	for _, l := range loads {
		if !l.committed() {
			all = all.Without(rulesOf(all, rules.Replace, l.Number)...)
		}
	}
	return all
}

func (g ledger) addFiles(ctx context.Context, loads []*load, backfill bool) error {
	loads = slices.DeleteFunc(slices.Clone(loads), func(l *load) bool { return l.Staged == nil || !l.Staged.Whole })
	var additions []master.Addition
	var events int64
	for _, l := range loads {
		events += l.Staged.Accepted - l.Accepted
		additions = append(additions, master.Addition{Number: l.Number, From: l.Rows, Rows: l.Staged.Rows, Rejected: l.Staged.Rejected - l.Rejected, Files: l.Staged.Files})
	}
	// Which copy of an event counts goes by the order of master data, which the speed layer cannot know.
	if len(g.DedupeBy) > 0 && len(loads) > 0 {
		if _, err := g.archiver.All(ctx); err != nil {
			return err
		}
	}
	backfill = backfill || events > mostLive || len(g.DedupeBy) > 0
	err := g.Master.CommitLoads(ctx, additions, backfill)
	if errors.Is(err, master.ErrDiscarded) {
		return problem.Unavailable("nothing was loaded, as housekeeping or an undo deleted the load's files before their commit: send it again")
	}
	for i := 0; i < len(loads) && err == nil; i++ {
		if err = g.settle(ctx, loads[i]); err == nil {
			loads[i].Backfill, loads[i].LoadedAt = backfill, time.Now().UTC()
			err = g.saveLoad(ctx, loads[i])
		}
	}
	if err != nil {
		g.keeper.resumeSoon() // the commit may have taken effect
	}
	return err
}

// commitParams names held loads, and the events that they take the place of.
type commitParams struct {
	Loads    []string    `json:"loads"`
	Backfill bool        `json:"backfill"`
	Replace  *ruleParams `json:"replace"`
}

func (r *runner) commitHeld(ctx context.Context, p commitParams) (outcome runs.Committed, err error) {
	ids := slices.Compact(slices.Sorted(slices.Values(p.Loads)))
	if len(ids) == 0 {
		return outcome, problem.Invalid("loads is empty: list the ids of loads that were sent with hold=true")
	}
	err = r.withLoads(ctx, ids, func(g ledger) (err error) {
		var loads []*load
		repeated := map[string]bool{}
		for _, id := range p.Loads { // in the order given, which is the order for dedupe_by
			if _, listed := repeated[id]; listed {
				continue
			}
			l, err := g.get(ctx, id)
			if err != nil {
				return err
			}
			if l.State != runs.Loaded && l.State != runs.Staged {
				return problem.New(http.StatusConflict, "the load %s is %s, so nothing was committed: send its file again, with hold=true", id, l.State)
			}
			if err := g.checkStaged(ctx, l); err != nil {
				return err
			}
			loads, repeated[id] = append(loads, l), l.Staged == nil
		}
		if p.Replace == nil {
			err = g.commit(ctx, loads, p.Backfill)
		} else {
			outcome.Rule, err = g.replace(ctx, loads, *p.Replace)
		}
		for _, l := range loads {
			report := l.report()
			report.Repeated = repeated[l.ID]
			outcome.Loads = append(outcome.Loads, report)
		}
		return err
	})
	return outcome, err
}

// checkStaged refuses a held load that lacks a file, as one may in a store that was restored.
func (g ledger) checkStaged(ctx context.Context, l *load) error {
	for i := 0; l.State == runs.Staged && l.Staged != nil && i < len(l.Staged.Files); i++ {
		object, err := g.Store.Open(ctx, g.Master.Key(l.Staged.Files[i]))
		if errors.Is(err, store.ErrNotFound) {
			return problem.New(http.StatusConflict, "a file of the load %s is gone, so nothing was committed: undo it, and send it again", l.ID)
		} else if err != nil {
			return err
		}
		_ = object.Close()
	}
	return nil
}

// replace writes a rule that is in force once master data has the loads, and then commits those. So one snapshot shows both.
func (g ledger) replace(ctx context.Context, loads []*load, p ruleParams) (*rules.Rule, error) {
	var numbers []int64
	for _, l := range loads {
		numbers = append(numbers, l.Number)
	}
	slices.Sort(numbers)
	rule, err := g.draft(ctx, rules.Replace, p, numbers)
	if err != nil || p.DryRun {
		return &rule, err
	}
	err = g.inTurn(ctx, func() error {
		if earlier, done := g.rules.Find(rule.ID); done {
			rule = earlier
			return nil
		}
		err := g.changeRules(ctx, func(all rules.List) (rules.List, error) {
			latest, _ := g.Snapshots.Latest() // a day may have been sealed since an attempt that was interrupted
			return append(withoutInterrupted(all, loads).Without(rule), rule), checkUnsealed(latest, rules.List{rule})
		})
		if err != nil {
			return err
		}
		return g.addFiles(ctx, loads, true)
	})
	if err != nil {
		return nil, err
	}
	for _, l := range loads {
		l.Rule = rule.ID
	}
	return &rule, g.show(ctx)
}
