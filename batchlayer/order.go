package batchlayer

import (
	"context"
	"fmt"
	"io"

	"github.com/millrace/millrace/batchlayer/spark"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// The types of this file are all that reaches another machine. They need no version, as the program travels with them.

// StoreAccess is how a task on another machine reaches the store.
type StoreAccess struct {
	Store     config.Store
	Variables map[string]string // the keys, and what else the store takes from the environment
}

// definition is what the tasks of a run have in common.
type definition struct {
	Dataset        string
	Schema, Master schema.Schema
	DedupeBy       []string
	Views          map[string]sentView   // by id
	Lookups        map[string]sentLookup // by hash
	Snapshot       int64
	Memory         int
}

// sentView has a scope of its own, since during a reload two views may know different things by one name.
type sentView struct {
	Name    string
	Spec    rollup.Spec
	Schema  schema.Schema
	Lookups map[string]string // hashes, by name
}

// sentLookup is a table as it was compiled, which its file may no longer hold.
type sentLookup struct {
	Key  string
	Rows []byte // a column block
}

type work string

const (
	computeViews work = "compute"
	findRepeats  work = "keys"
	mergeRows    work = "merge" // of the files that Day has for one view
)

// order is a task, or a part of one, for another process.
type order struct {
	Work   work
	Day    snapshot.Day
	Files  []delta.File
	Rules  rules.List
	Views  []string // ids
	Sealed *snapshot.Day
}

// outcome is the day of an order once it is done, and what that took.
type outcome struct {
	Day     snapshot.Day
	Events  int
	Written int64
}

func define(tasks []*task, memory int) definition {
	source := tasks[0].Handle
	d := definition{
		Dataset: source.Name, Schema: source.Schema, Master: source.Master.Schema(), DedupeBy: source.DedupeBy,
		Views: map[string]sentView{}, Lookups: map[string]sentLookup{}, Snapshot: tasks[0].snapshot, Memory: memory,
	}
	for _, t := range tasks {
		for _, v := range t.views {
			if _, known := d.Views[v.ID]; known {
				continue
			}
			d.Views[v.ID] = sentView{v.Name, v.Spec, v.Dataset.Schema, v.Dataset.LookupsIn(v.Spec)}
			for name, hash := range d.Views[v.ID].Lookups {
				if _, known := d.Lookups[hash]; !known {
					rows, key := v.Dataset.Scope.Lookups[name].Source()
					d.Lookups[hash] = sentLookup{key, column.AppendBlock(nil, rows)}
				}
			}
		}
	}
	return d
}

func (t *task) order(w work, files []delta.File, views []*view.View) order {
	o := order{Work: w, Day: *t.day, Files: files, Rules: t.rules, Sealed: t.sealed}
	for _, v := range views {
		o.Views = append(o.Views, v.ID)
	}
	return o
}

// ServeTask does the one task that a Spark executor pipes to this process. It gives up when in ends.
func ServeTask(ctx context.Context, in io.Reader, out io.Writer, open func(StoreAccess) (store.Store, error)) error {
	return spark.Serve(ctx, in, out, func(ctx context.Context, access StoreAccess, d definition, o order) (outcome, error) {
		s, err := open(access)
		if err != nil {
			return outcome{}, err
		}
		t, err := d.task(s, o)
		if err != nil {
			return outcome{}, err
		}
		events := 0
		switch o.Work {
		case computeViews:
			err = t.compute(ctx, d.Memory, func(more int) { events += more })
		case findRepeats:
			_, err = t.findRepeats(ctx, d.Memory)
		case mergeRows:
			err = t.merge(ctx, d.Memory)
		}
		return outcome{*t.day, events, t.written.Load()}, err
	})
}

// task rebuilds what order took apart. It reads nothing of the store, where snapshots and the schema may have moved on.
func (d definition) task(s store.Store, o order) (*task, error) {
	source := &view.Dataset{Dataset: config.Dataset{Name: d.Dataset, Schema: d.Schema, DedupeBy: d.DedupeBy}}
	t := &task{
		Handle:   &dataset.Handle{Dataset: source, Store: s, Master: master.Events(s, d.Dataset, d.Master)},
		snapshot: d.Snapshot, day: &o.Day, files: o.Files, rules: o.Rules, sealed: o.Sealed,
	}
	tables := map[string]*expr.Lookup{}
	for _, id := range o.Views {
		sent := d.Views[id]
		scope := expr.Scope{Columns: append(sent.Schema.Columns(), eventlog.PositionFields()...), Lookups: map[string]*expr.Lookup{}}
		for name, hash := range sent.Lookups {
			if tables[hash] == nil {
				table, err := d.Lookups[hash].compile()
				if err != nil {
					return nil, fmt.Errorf("cannot read the lookup %s: %w", name, err)
				}
				tables[hash] = table
			}
			scope.Lookups[name] = tables[hash]
		}
		compiled, err := rollup.Compile(sent.Spec, d.Schema.Time.Column, scope)
		if err != nil {
			return nil, fmt.Errorf("cannot compile the view %s: %w", sent.Name, err)
		}
		t.views = append(t.views, &view.View{Name: sent.Name, ID: id, Spec: sent.Spec, Rollup: compiled})
	}
	return t, nil
}

func (l sentLookup) compile() (*expr.Lookup, error) {
	rows, err := column.DecodeBlock(l.Rows)
	if err != nil {
		return nil, err
	}
	return expr.NewLookup(rows, l.Key)
}
