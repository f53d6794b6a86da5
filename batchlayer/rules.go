package batchlayer

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/snapshot"
)

// ruleParams is a rule as its client wrote it.
type ruleParams struct {
	From   params.Instant `json:"from"`
	To     params.Instant `json:"to"`
	Where  string         `json:"where"`
	Reason string         `json:"reason"`
	DryRun bool           `json:"dry_run"`

	KeepSealed bool `json:"keep_sealed"`
}

// inForce leaves out the rules of replacements that were never committed.
func inForce(all rules.List, version *master.Version) rules.List {
	return all.Keep(func(rule rules.Rule) bool {
		return !slices.ContainsFunc(rule.Loads, func(number int64) bool {
			_, committed := version.LoadRows(number)
			return !committed
		})
	})
}

// draft checks a rule, and finds the events that it matches now.
func (r *runner) draft(ctx context.Context, kind rules.Kind, given ruleParams, loads []int64) (rule rules.Rule, err error) {
	span, err := params.Range(given.From, given.To, time.Now())
	if err != nil {
		return rule, err
	}
	where, err := rules.Condition(given.Where, r.Master.Fields())
	switch {
	case err != nil:
		return rule, problem.Invalid("where: %v", err)
	case span.Empty():
		return rule, problem.Invalid("the range is empty, as to is not part of it: for one day, give the next day as to")
	case where == "" && span == calendar.AllTime():
		return rule, problem.Invalid("this would match every event: give from and to, or where")
	}
	rule = rules.New(rules.Exclude, span, where, loads) // that kind matches wherever an event sits
	version, err := r.archiver.All(ctx)
	if err != nil {
		return rule, err
	}
	all, err := r.book.Read(ctx)
	if err != nil {
		return rule, err
	}
	// An exclusion is left out of account, since a replacement often follows one for the same events.
	others := inForce(all, version).Keep(func(other rules.Rule) bool { return other.Kind != rules.Exclude })
	found, err := r.search(ctx, version.Files, rule, others, true)
	if err != nil {
		return rule, err
	}
	rule = rules.New(kind, span, where, loads)
	rule.Reason, rule.Events, rule.KeepSealed = given.Reason, found.events-found.hidden, given.KeepSealed && kind == rules.Exclude
	if kind == rules.Replace {
		rule.Among = found.before
	}
	return rule, nil
}

// changeRules edits the rules, unless that would alter a day that cannot be computed again. The caller has the turn.
func (r *runner) changeRules(ctx context.Context, edit func(rules.List) (rules.List, error)) error {
	latest, err := r.Snapshots.Refresh(ctx)
	if err != nil {
		return err
	}
	if _, _, err := r.book.ReadSince(ctx, latest.RulesVersion); err != nil {
		return err
	}
	return r.book.Change(ctx, func(before rules.List) (rules.List, error) {
		after, err := edit(before)
		if err != nil {
			return nil, err
		}
		withdrawn := before.Without(after...).Keep(func(rule rules.Rule) bool {
			_, applied := latest.Rules.Find(rule.ID)
			return applied
		})
		return after, checkUnsealed(latest, append(withdrawn, after.Without(before...)...))
	})
}

func checkUnsealed(m *snapshot.Manifest, changed rules.List) error {
	changed = changed.Keep(func(rule rules.Rule) bool { return !rule.KeepSealed })
	for _, day := range slices.Backward(m.Days) {
		if day.Sealed && len(changed.Within(day.Extent)) > 0 {
			return problem.New(http.StatusConflict, "the raw events of %s have expired, so its views cannot be computed again and nothing was changed: "+
				"change only later days or, for a new rule, add keep_sealed (--keep-sealed) to leave those views as they are", calendar.DayName(day.Start))
		}
	}
	return nil
}

func (r *runner) exclude(ctx context.Context, given ruleParams) (rules.Rule, error) {
	rule, err := r.draft(ctx, rules.Exclude, given, nil)
	if err != nil || given.DryRun {
		return rule, err
	}
	err = r.applyRules(ctx, func(all rules.List) (rules.List, error) {
		if earlier, found := all.Find(rule.ID); found {
			rule = earlier
			return all, nil
		}
		return append(slices.Clip(all), rule), nil
	})
	return rule, err
}

func (r *runner) withdraw(ctx context.Context, id string) (rule rules.Rule, err error) {
	err = r.applyRules(ctx, func(all rules.List) (rules.List, error) {
		var found bool
		if rule, found = all.Find(id); !found {
			return nil, problem.NotFound("the dataset %s has no rule %.80q: `millrace rules %[1]s` lists them", r.Name, id)
		}
		if rule.Kind != rules.Exclude {
			return nil, problem.New(http.StatusConflict, "the rule %s belongs to a load: undo a replacement's load, or load an undone file again", id)
		}
		return all.Without(rule), nil
	})
	if err != nil && problem.From(err).Status == http.StatusNotFound { // an earlier call may have withdrawn it, and been cut short
		err = cmp.Or(r.show(ctx), err)
	}
	return rule, err
}

func (r *runner) applyRules(ctx context.Context, edit func(rules.List) (rules.List, error)) error {
	err := r.inTurn(ctx, func() error { return r.changeRules(ctx, edit) })
	if err == nil {
		_, err = r.runAndHandOff(ctx)
	}
	return err
}
