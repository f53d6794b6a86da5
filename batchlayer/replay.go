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
		err = r.archiver.archiveRejects(ctx)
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
			for row := range rejects.Rows {
				switch stream, offset := eventlog.PositionAt(rejects, row); {
				case stream.Epoch == 0 && len(rulesOf(g.rules, rules.Undo, stream.Partition)) > 0:
				case decoder.Decode(rejects.Column(eventlog.RejectRaw).Bytes(row)) != nil:
					still++
				default:
					fitting[stream] = append(fitting[stream], offset)
				}
			}
			return into.take(ctx, eventfile.Piece{Events: decoder.Block().Compact()})
		})
		if err != nil {
			return 0, err
		}
	}
	return still, nil
}
