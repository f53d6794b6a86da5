package eventfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/spelling"
)

// plan is the reading of one file into one dataset.
type plan struct {
	*settings
	dataset schema.Schema
	file    schema.Schema  // the same columns, at the paths and in the time format of the file's rows as JSON
	fields  []schema.Field // of the dataset, the time first
	inputs  []*input
	notes   []string
	origin  []byte // the member that is added to rows, unless they come with it
}

// input is one of the dataset's paths, and where the file has its values.
type input struct {
	schema.Field        // the one whose type says how cells are spelled
	takers       []int  // of plan.fields: all that have the path
	mapped       string // the column or path that the user named
	optional     bool   // the user has said that the file may lack it
}

func newPlan(s schema.Schema, o *settings) (*plan, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	p := &plan{settings: o, dataset: s, file: schema.Schema{Time: s.Time, Fields: slices.Clone(s.Fields)}}
	if o.TimeFormat != "" || o.Timezone != "" {
		var err error
		if p.file.Time, err = schema.NewTime(s.Time.Path, cmp.Or(o.TimeFormat, s.Time.Format), cmp.Or(o.Timezone, s.Time.Timezone)); err != nil {
			return nil, o.refuse("%v", err)
		}
		p.file.Time.Column = s.Time.Column
	}
	p.fields = append([]schema.Field{{Name: s.Time.Column, Type: column.Timestamp(), Path: s.Time.Path, Required: true}}, s.Fields...)
	for i, f := range p.fields {
		in := p.inputAt(f.Path)
		if in == nil {
			in = &input{Field: f}
			p.inputs = append(p.inputs, in)
		} else if !f.Retired && (in.Retired || in.Type == column.String()) {
			in.Field = f
		}
		in.takers = append(in.takers, i)
	}
	return p, p.applyOptions()
}

func (p *plan) inputAt(path string) *input {
	if i := slices.IndexFunc(p.inputs, func(in *input) bool { return in.Path == path }); i >= 0 {
		return p.inputs[i]
	}
	return nil
}

func (p *plan) applyOptions() error {
	for _, name := range slices.Sorted(maps.Keys(p.Map)) {
		in, err := p.inputOf(name, "map")
		switch to := p.Map[name]; {
		case err != nil:
			return err
		case to == "":
			return p.refuse("field %s is mapped to nothing; write %sFIELD=COLUMN", name, p.option("map"))
		case in.mapped != "" && in.mapped != to:
			return p.refuse("the fields at the path %q are mapped to both %q and %q; map only one of them", in.Path, in.mapped, to)
		default:
			in.mapped = to
		}
	}
	for _, name := range p.Missing {
		in, err := p.inputOf(name, "missing")
		if err != nil {
			return err
		}
		if p.required(in) {
			return p.refuse("every event needs %s, so it cannot be missing; name its column with %s%[1]s=COLUMN", name, p.option("map"))
		}
		in.optional = true
	}
	return nil
}

func (p *plan) required(in *input) bool {
	return slices.ContainsFunc(in.takers, func(i int) bool { return p.fields[i].Required && !p.fields[i].Retired })
}

// inputOf returns the input of the field that an option names.
func (p *plan) inputOf(name, option string) (*input, error) {
	var known []string
	for _, f := range p.fields {
		if f.Retired {
			continue
		}
		if known = append(known, f.Name); f.Name == name {
			return p.inputAt(f.Path), nil
		}
	}
	if name == p.dataset.Time.Path {
		return p.inputs[0], nil
	}
	remedy := "the fields are " + strings.Join(known, ", ")
	if nearest := spelling.Nearest(name, known); nearest != "" {
		remedy = "did you mean " + nearest + "?"
	}
	return nil, p.refuse("%s%s names no field of the dataset; %s", p.option(option), name, remedy)
}

// locate says where the file's rows, as JSON, have an input.
func (p *plan) locate(in *input, path string) {
	for _, i := range in.takers {
		if i == 0 {
			p.file.Time.Path = path
		} else {
			p.file.Fields[i-1].Path = path
		}
	}
}

// names returns what the column of an input may be called, in order of preference.
func (p *plan) names(in *input) []string {
	if in.mapped != "" {
		return []string{in.mapped}
	}
	return slices.DeleteFunc(event.ColumnNames(p.dataset, in.Path), func(name string) bool {
		return name != in.Path && slices.ContainsFunc(p.inputs, func(other *input) bool { return event.Alike(other.mapped, name) })
	})
}

// checkAbsent refuses a file that has no column for inputs that need one. unused are the columns that no input has.
func (p *plan) checkAbsent(absent []*input, columns, unused []string) error {
	absent = slices.DeleteFunc(absent, func(in *input) bool { return in.Retired || in.optional })
	if len(absent) == 0 {
		return nil
	}
	var sought []string
	for _, in := range absent {
		sought = append(sought, strconv.Quote(p.names(in)[0]))
	}
	first, suggestion := absent[0], "COLUMN"
	if nearest := spelling.Nearest(p.names(first)[0], unused); nearest != "" {
		suggestion = csvfile.Quote(nearest)
	}
	remedy := fmt.Sprintf("name the one that holds %s with %s%[1]s=%[3]s", first.Name, p.option("map"), suggestion) + p.orMissing(first, "the file has none")
	if len(absent) > 1 {
		remedy += ", and likewise for the others"
	}
	var shown []string
	for _, name := range columns {
		shown = append(shown, csvfile.Quote(name))
	}
	return p.refuseField(first, "it has no column %s; its columns are %s; %s", some(sought), some(shown), remedy)
}

func some(items []string) string {
	const most = 20
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// checkSightings reports on the fields that events lacked or misspelled, as far as workers decoded them from JSON.
func (p *plan) checkSightings(workers []*worker, inputs []*input) error {
	for _, in := range inputs {
		at := in.takers[slices.IndexFunc(in.takers, func(i int) bool { return p.fields[i].Name == in.Name })]
		var seen, anyRow bool
		var lookalike string
		for _, w := range workers {
			seen, lookalike, anyRow = seen || w.sightings[at].Seen, max(lookalike, w.sightings[at].Lookalike), anyRow || w.anyRow
		}
		switch path := p.names(in)[0]; {
		case !anyRow || in.Retired || in.optional || seen && lookalike == "":
		case seen:
			if p.required(in) { // such events were rejected, with this cause
				continue
			}
			return p.refuseField(in, "some events have the key %q and others %q, and keys match exactly; "+
				"spell it one way, or give %s%s if %[2]q is something else", path, lookalike, p.option("missing"), in.Name)
		case lookalike != "":
			return p.refuseField(in, "no event has the key %q, but some have %q, and keys match exactly; give %s%s=%[2]q%[5]s",
				path, lookalike, p.option("map"), in.Name, p.orMissing(in, "that is something else"))
		case in.mapped != "" && p.Part == nil: // another part may have it
			return p.refuseField(in, "no event has the key %q; name the one that holds %s with %s%[2]s=KEY%[4]s",
				path, in.Name, p.option("map"), p.orMissing(in, "the file has none"))
		default:
			p.note("no event has the key %q, so %s has no value in this file; if another key holds it, give %s%[2]s=KEY", path, in.Name, p.option("map"))
		}
	}
	return nil
}

func (p *plan) refuseField(in *input, format string, args ...any) error {
	refusal := p.refuse(format, args...)
	refusal.Field = in.Name
	return refusal
}

// orMissing continues a remedy, unless every event needs the input.
func (p *plan) orMissing(in *input, condition string) string {
	if p.required(in) {
		return ""
	}
	return fmt.Sprintf(", or give %s%s if %s", p.option("missing"), in.Name, condition)
}

func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}
