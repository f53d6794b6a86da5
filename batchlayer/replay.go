package batchlayer

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/schema"
)

// replayPrefix starts the id of a load of replayed rejects.
const replayPrefix = "replay-"

type replayParams struct {
	TimeFormat string `json:"time_format"`
	DryRun     bool   `json:"dry_run"`
}

// replayed returns the positions of the rejects that count as events by now, and the id for the next replay.
func (g ledger) replayed(ctx context.Context) (positions dedupe.Repeats, nextID string, err error) {
	loads, err := g.list(ctx, replayPrefix)
	positions, next := dedupe.Repeats{}, 1
	for _, l := range loads {
		if l.committed() {
			next++
		}
		for stream, offsets := range l.Replayed {
			if l.State == runs.Loaded {
				positions[stream] = slices.Sorted(slices.Values(slices.Concat(positions[stream], offsets)))
			}
		}
	}
	return positions, replayPrefix + strconv.Itoa(next), err
}

// replay reads the rejects again, and loads those that now fit.
func (r *runner) replay(ctx context.Context, p replayParams) (outcome runs.Replayed, err error) {
	reading := r.Schema
	if p.TimeFormat != "" {
		if reading.Time, err = schema.NewTime(reading.Time.Path, p.TimeFormat, reading.Time.Timezone); err != nil {
			return outcome, problem.Invalid("time_format: %v", err)
		}
	}
	decoder, err := event.NewDecoder(reading)
	if err == nil {
		err = r.archiver.Rejects(ctx)
	}
	if err != nil {
		return outcome, err
	}
	err = r.withLoads(ctx, []string{replayPrefix}, func(g ledger) error {
		done, id, err := g.replayed(ctx)
		if err != nil {
			return err
		}
		l := g.newLoad(id, "rejects")
		s := r.newStager(l, 0)
		s.dryRun = p.DryRun
		fitting := dedupe.Repeats{}
		outcome.StillRejected, err = g.decodeRejects(ctx, done, fitting, decoder, s)
		if err = cmp.Or(s.writing.Wait(), err); err != nil {
			return err
		}
		if outcome.Replayed = s.tally.Accepted; p.DryRun {
			return nil
		} else if outcome.Replayed == 0 {
			return r.show(ctx) // an earlier call may have been cut short
		}
		l.Replayed = fitting
		if err = s.finish(ctx); err == nil {
			err = g.commit(ctx, []*load{l}, false)
		}
		outcome.Load = new(l.report())
		return err
	})
	return outcome, err
}

// decodeRejects stages the rejects that fit, but for those done and those of undone loads, and counts the rest.
// It adds their positions to fitting.
func (g ledger) decodeRejects(ctx context.Context, done, fitting dedupe.Repeats, decoder *event.Decoder, into *stager) (still int64, err error) {
	version, err := g.Rejects.Latest(ctx)
	if err != nil {
		return 0, err
	}
	for _, f := range version.Files {
		err := g.Rejects.ReadFile(ctx, f, eventlog.Selection{}, func(rejects *column.Block) error {
			defer decoder.Reset()
			rejects = done.Drop(rejects)
			var decoded []uint32
			for row := range rejects.Rows {
				switch stream, _ := eventlog.PositionAt(rejects, row); {
				case stream.Epoch == 0 && len(rulesOf(g.rules, rules.Undo, stream.Partition)) > 0:
				case decoder.Decode(rejects.Column(eventlog.RejectRaw).Bytes(row)) != nil:
					still++
				default:
					decoded = append(decoded, uint32(row))
				}
			}
			rejects = rejects.Take(decoded)
			rows, err := g.notReplaced(decoder.Block(), rejects)
			if err != nil {
				return err
			}
			still += int64(rejects.Rows - len(rows))
			for _, row := range rows {
				stream, offset := eventlog.PositionAt(rejects, int(row))
				fitting[stream] = append(fitting[stream], offset)
			}
			return into.take(ctx, eventfile.Piece{Events: decoder.Block().Take(rows).Compact()})
		})
		if err != nil {
			return 0, err
		}
	}
	return still, nil
}

// notReplaced returns the rows of decoded rejects that no replacement would have taken out, had they been accepted when they came.
func (g ledger) notReplaced(events, rejects *column.Block) (rows []uint32, err error) {
	if events, err = g.Master.Conform(events, nil); err != nil {
		return nil, err
	}
	for _, name := range eventlog.PositionColumns() {
		events.Add(name, rejects.Column(name))
	}
	replaced := make([]bool, events.Rows)
	for _, rule := range g.rules.Keep(func(rule rules.Rule) bool { return rule.Kind == rules.Replace }) {
		filter, err := rules.List{rules.New(rules.Exclude, rule.Span(), rule.Where, nil)}.Compile(g.Master.Schema())
		if err != nil {
			return nil, err
		}
		matched, _ := filter.Match(events)
		for _, row := range matched {
			stream, _ := eventlog.PositionAt(rejects, int(row))
			earlier := rejects.Column(eventlog.RejectTime).Int(int(row)) < rule.Created.UnixMicro()
			replaced[row] = replaced[row] || earlier && (stream.Epoch != 0 || !slices.Contains(rule.Loads, stream.Partition))
		}
	}
	for row, gone := range replaced {
		if !gone {
			rows = append(rows, uint32(row))
		}
	}
	return rows, nil
}
