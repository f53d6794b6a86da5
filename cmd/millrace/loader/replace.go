package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/runs"
)

// checkReplacement refuses files that have no events, or are loaded already, unless by this very replacement.
// For a dry run, it adds the rule that would be made.
func (l *Loader) checkReplacement(ctx context.Context, result *runs.Committed) error {
	if l.Replace == nil {
		return nil
	}
	span, err := params.Range(params.Instant(l.Replace.From), params.Instant(l.Replace.To), time.Now())
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(result.Loads, func(load runs.Load) bool { return load.Accepted > 0 }) {
		return errors.New("cannot replace events with none: check the files, or use `millrace exclude`")
	}
	for _, load := range result.Loads {
		if events := load.Extent(); !events.Empty() && (events.From < span.From || events.To > span.To) {
			l.Warn("%s has events outside the range (%s to %s); they are added, and replace nothing",
				load.File, load.FirstEvent.Format(time.RFC3339), load.LastEvent.Format(time.RFC3339))
		}
	}
	at := slices.IndexFunc(result.Loads, func(load runs.Load) bool { return load.State == runs.Loaded })
	if at < 0 {
		if !l.DryRun {
			return nil
		}
		reply, err := l.Client.Exclude(ctx, l.Dataset, *l.Replace, true)
		reply.Value.ID, reply.Value.Kind, result.Rule = "", rules.Replace, &reply.Value
		return err
	}
	loaded := result.Loads[at]
	rule, where, err := l.ruleAndCondition(ctx, loaded.Rule)
	if err != nil {
		return err
	}
	if rule.ID == "" || rule.Span() != span || rule.Where != where ||
		slices.ContainsFunc(result.Loads, func(load runs.Load) bool { return load.State != runs.Loaded || load.Rule != rule.ID }) {
		return fmt.Errorf("cannot replace events with %s: it is loaded already, and not by this replacement; first run `millrace undo %s %s`",
			loaded.File, l.Dataset, loaded.ID)
	}
	result.Rule = &rule
	return nil
}

// ruleAndCondition returns a rule, if it is in force, and the replacement's condition as a rule would spell it.
func (l *Loader) ruleAndCondition(ctx context.Context, id string) (rule rules.Rule, where string, err error) {
	list, err := l.Client.Rules(ctx, l.Dataset)
	if err != nil {
		return rule, "", err
	}
	dataset, err := l.Client.Dataset(ctx, l.Dataset)
	if err != nil {
		return rule, "", err
	}
	rule, _ = rules.List(list.Value.Rules).Find(id)
	where, err = rules.Condition(l.Replace.Where, dataset.Value.Columns())
	return rule, where, err
}
