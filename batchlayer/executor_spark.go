package batchlayer

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"

	"github.com/millrace/millrace/batchlayer/spark"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/snapshot"
)

// Spark has runs done by Apache Spark.
type Spark struct {
	config.Spark
	Access   StoreAccess
	IsSecret func(string) bool
}

// sparkExecutor does the tasks of a run in one Spark application.
type sparkExecutor struct {
	*Spark
	memory int // of each task
	logger *slog.Logger
}

// piece is an order, and what to do with its outcome.
type piece struct {
	order
	of   *task
	take func(outcome)
}

func (s sparkExecutor) compute(ctx context.Context, tasks []*task, p progress) error {
	definition := define(tasks, s.memory)
	app, err := spark.Start(ctx, spark.Options{
		Spark: s.Spark.Spark, Name: fmt.Sprintf("millrace %s %s", definition.Dataset, p.run), Logger: s.logger.With("run", p.run),
		Secret: s.Access, Common: definition, Withhold: s.IsSecret,
	})
	if err != nil {
		return err
	}
	defer app.Close()
	days := make([]*dayOnSpark, len(tasks))
	for i, t := range tasks {
		days[i] = newDayOnSpark(t, s.SplitAbove, p)
	}
	for _, stage := range []struct {
		name   string
		pieces func(*dayOnSpark) []piece
	}{{"keys", (*dayOnSpark).keys}, {"map", (*dayOnSpark).maps}, {"reduce", (*dayOnSpark).reduces}} {
		var pieces []piece
		for _, day := range days {
			pieces = append(pieces, stage.pieces(day)...)
		}
		if err := runStage(app, stage.name, pieces, p); err != nil {
			return err
		}
	}
	return nil
}

func runStage(app *spark.Application, name string, pieces []piece, p progress) error {
	orders := make([]any, len(pieces))
	for i := range pieces {
		orders[i] = pieces[i].order
	}
	return app.Run(name, orders, func(i int, result []byte) error {
		var o outcome
		if err := json.Unmarshal(result, &o); err != nil {
			return fmt.Errorf("cannot read the result of a task: %w", err)
		}
		p.read(o.Events)
		pieces[i].of.written.Add(o.Written)
		pieces[i].take(o)
		return nil
	})
}

// dayOnSpark is a task on its way through the stages. One that is not split is a single map.
type dayOnSpark struct {
	*task
	progress progress
	shares   [][]delta.File
	mapped   []snapshot.Day // by share
	waiting  int            // pieces of this stage
}

func newDayOnSpark(t *task, splitAbove int64, p progress) *dayOnSpark {
	d := &dayOnSpark{task: t, progress: p, shares: [][]delta.File{t.files}}
	// The late events of a sealed day are sifted one after another, against keys that each adds to.
	if t.sealed == nil && (len(t.views) > 0 || len(t.rules) > 0) {
		d.shares = share(t.files, splitAbove)
	}
	return d
}

// share divides files, in their order, into lists of at most limit bytes or of one file.
func share(files []delta.File, limit int64) (shares [][]delta.File) {
	first, size := 0, int64(0)
	for i, f := range files {
		if size += f.Size; size > limit && i > first {
			shares, first, size = append(shares, files[first:i]), i, f.Size
		}
	}
	return append(shares, files[first:])
}

func (d *dayOnSpark) split() bool { return len(d.shares) > 1 }

// keys finds the repeats of a split day, as no map sees the events that those of its share repeat.
func (d *dayOnSpark) keys() []piece {
	if !d.split() || len(d.DedupeBy) == 0 || len(d.day.Keys) > 0 {
		return nil
	}
	return []piece{{d.order(findRepeats, d.files, nil), d.task, func(o outcome) {
		d.day.Keys, d.day.Duplicates = o.Day.Keys, o.Day.Duplicates
	}}}
}

func (d *dayOnSpark) maps() (pieces []piece) {
	d.mapped, d.waiting = make([]snapshot.Day, len(d.shares)), len(d.shares)
	for i, files := range d.shares {
		pieces = append(pieces, piece{d.order(computeViews, files, d.views), d.task, func(o outcome) {
			d.mapped[i] = o.Day
			if d.waiting--; d.waiting == 0 {
				d.gather()
			}
		}})
	}
	return pieces
}

// gather joins what the maps made, in the order of their files, so that a failure is the one that a single task meets.
func (d *dayOnSpark) gather() {
	*d.day = d.mapped[0]
	for _, other := range d.mapped[1:] {
		d.day.Excluded += other.Excluded
		d.day.Sealed = d.day.Sealed && other.Sealed
		for _, v := range d.views {
			switch so, more := d.day.Views[v.ID], other.Views[v.ID]; {
			case so.Failure != "":
			case more.Failure != "":
				d.day.Views[v.ID] = more
			default:
				d.day.Views[v.ID] = snapshot.Output{Files: append(so.Files, more.Files...)}
			}
		}
	}
	for _, v := range d.views {
		if d.needsReduce(v.ID) {
			d.waiting++
		}
	}
	d.reportIfDone()
}

func (d *dayOnSpark) needsReduce(view string) bool {
	return d.split() && len(d.day.Views[view].Files) > 1
}

// reduces merges the partial rows of each view.
func (d *dayOnSpark) reduces() (pieces []piece) {
	for i, v := range d.views {
		if !d.needsReduce(v.ID) {
			continue
		}
		own := d.order(mergeRows, nil, d.views[i:i+1])
		own.Day.Views = map[string]snapshot.Output{v.ID: d.day.Views[v.ID]}
		pieces = append(pieces, piece{own, d.task, func(o outcome) {
			maps.Copy(d.day.Views, o.Day.Views)
			d.day.Sealed = d.day.Sealed && o.Day.Sealed
			d.waiting--
			d.reportIfDone()
		}})
	}
	return pieces
}

func (d *dayOnSpark) reportIfDone() {
	if d.waiting == 0 {
		d.progress.done(d.task)
	}
}
