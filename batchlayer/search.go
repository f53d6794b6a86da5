package batchlayer

import (
	"context"
	"slices"

	"github.com/millrace/millrace/batchlayer/mention"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rules"
)

// matches is the events in master data that a rule matches.
type matches struct {
	events int64
	hidden int64 // of those, by other rules
	files  []delta.File
	before eventlog.Cut // the least that covers them
}

// search passes over the rule's own loads. If strict, it fails on an event that the condition fails on.
func (r *runner) search(ctx context.Context, files []delta.File, rule rules.Rule, others rules.List, strict bool) (matches, error) {
	found := matches{before: eventlog.Cut{}}
	filter, err := rules.List{rule}.Compile(r.Master.Schema())
	if err != nil {
		return found, err
	}
	hiding, err := others.Within(rule.Span()).Compile(r.Master.Schema())
	if err != nil {
		return found, err
	}
	want := hiding.Select(filter.Select(eventlog.Selection{Columns: eventlog.PositionColumns(), Spans: []calendar.Span{rule.Span()}}))
	for _, f := range files {
		earlier := found.events
		err := r.Master.ReadFile(ctx, f, want, func(events *column.Block) error {
			rows, err := filter.Match(events)
			if err != nil && strict {
				return problem.Invalid("the condition fails on an event, so nothing was changed: %v", err)
			}
			hidden, _ := hiding.Match(events)
			for _, row := range rows {
				if stream, offset := eventlog.PositionAt(events, int(row)); stream.Epoch != 0 || !slices.Contains(rule.Loads, stream.Partition) {
					found.events, found.before[stream] = found.events+1, max(found.before[stream], offset+1)
					if _, already := slices.BinarySearch(hidden, row); already {
						found.hidden++
					}
				}
			}
			return nil
		})
		if err != nil {
			return found, err
		}
		if found.events > earlier {
			found.files = append(found.files, f)
		}
	}
	return found, nil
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
