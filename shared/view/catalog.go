// Package view compiles the configuration into the datasets and views that
// every layer works from, and decides what a view can answer.
package view

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/secret"
	"github.com/millrace/millrace/shared/spelling"
)

// Catalog is the compiled configuration. It does not change.
type Catalog struct {
	Datasets  []*Dataset
	Views     []*View
	LookupIDs map[string]string // a hash of each lookup's declaration and file, by name
}

// Dataset is a stream of events and its views.
type Dataset struct {
	config.Dataset
	ID      string     // a hash of all that decides what its events mean
	Scope   expr.Scope // of expressions over its events
	Views   []*View
	Alerts  []*Alert
	OnKafka bool // its log is its Topic
	// Variables hides the configuration's variables in SQL that is shown.
	Variables secret.Mask

	lookupIDs map[string]string
}

// Compile checks every expression of a configuration. Errors name file and line.
func Compile(cfg *config.Config) (*Catalog, error) { return CompileWith(cfg, OpenLookup) }

// CompileWith is Compile with another source of the lookups' files. A lookup for which open returns nil has no rows.
func CompileWith(cfg *config.Config, open func(config.Lookup) (io.ReadCloser, error)) (*Catalog, error) {
	c := &Catalog{LookupIDs: map[string]string{}}
	var faults []error
	lookups := map[string]*expr.Lookup{}
	for _, declared := range cfg.Lookups {
		var err error
		if lookups[declared.Name], c.LookupIDs[declared.Name], err = loadLookup(declared, open); err != nil {
			return nil, declared.At.Errorf("lookup %s, in %s: %w", declared.Name, declared.File, err)
		}
	}
	for _, declared := range cfg.Datasets {
		c.Datasets = append(c.Datasets, &Dataset{
			Dataset:   declared,
			ID:        identify(declared.Schema, declared.DedupeBy),
			Scope:     expr.Scope{Columns: append(declared.Schema.Columns(), eventlog.PositionFields()...), Lookups: lookups},
			OnKafka:   cfg.Kafka != nil,
			Variables: cfg.Variables,
			lookupIDs: c.LookupIDs,
		})
	}
	for _, declared := range cfg.Views {
		d, err := c.Dataset(declared.Dataset)
		if err != nil {
			return nil, err
		}
		v, err := compileView(declared, d)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		c.Views, d.Views = append(c.Views, v), append(d.Views, v)
	}
	for i := 0; i < len(cfg.Alerts) && len(faults) == 0; i++ {
		if err := c.addAlert(cfg.Alerts[i]); err != nil {
			return nil, err
		}
	}
	return c, errors.Join(faults...)
}

// Dataset returns a dataset by name, or a problem that lists the names.
func (c *Catalog) Dataset(name string) (*Dataset, error) {
	return find(c.Datasets, func(d *Dataset) string { return d.Name }, "dataset", name)
}

// View returns a view by name, or a problem that lists the names.
func (c *Catalog) View(name string) (*View, error) {
	return find(c.Views, func(v *View) string { return v.Name }, "view", name)
}

func find[T any](all []T, nameOf func(T) string, kind, name string) (found T, err error) {
	names := make([]string, len(all))
	for i, each := range all {
		if names[i] = nameOf(each); names[i] == name {
			return each, nil
		}
	}
	return found, problem.NotFound("%s", Unknown(kind, name, names))
}

// Unknown says that there is no such thing, and what there is instead.
func Unknown(kind, name string, known []string) string {
	message := fmt.Sprintf("there is no %s %q: ", kind, name)
	if len(known) == 0 {
		return message + "none is defined"
	}
	if nearest := spelling.Nearest(name, known); nearest != "" {
		message += fmt.Sprintf("did you mean %q? ", nearest)
	}
	return message + "choose from " + strings.Join(known, ", ")
}

// Distinct returns one view for each identity, since views that mean the same share their files.
func (d *Dataset) Distinct() []*View {
	views := d.AllViews()
	slices.SortStableFunc(views, func(a, b *View) int { // of equal ones, that which reaches furthest comes first
		return cmp.Or(strings.Compare(a.ID, b.ID), cmp.Compare(cmp.Or(b.Reach, math.MaxInt64), cmp.Or(a.Reach, math.MaxInt64)))
	})
	return slices.CompactFunc(views, func(a, b *View) bool { return a.ID == b.ID })
}

// Columns returns the time column and those that the views read.
func (d *Dataset) Columns(views []*View) []string {
	names := []string{d.Schema.Time.Column}
	for _, v := range views {
		names = append(names, v.Rollup.Columns()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// identify hashes the JSON of its arguments, which are plain data.
func identify(meaning ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(meaning)
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
