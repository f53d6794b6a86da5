// Package proposal writes a first configuration for a sample of events.
//
// It surveys the values at each path, chooses the time, the fields' types and a view, and then
// reads the sample as a load would, under the text that it has written.
package proposal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/view"
)

// DefaultRows is how many of a file's first rows are looked at, unless Options says otherwise.
const DefaultRows = 100_000

// Options holds what the user has said. All is optional.
type Options struct {
	File     eventfile.Options // its TimeFormat becomes the dataset's
	Dataset  string            // by default, from the file's name
	Time     string            // the path of the time
	Timezone string
	Rows     int
}

// Proposal is a configuration, and how the sample fared under it.
type Proposal struct {
	Config     string   `json:"config"` // YAML
	Dataset    string   `json:"dataset"`
	View       string   `json:"view"`
	Dimensions []string `json:"dimensions"`
	Accepted   int64    `json:"accepted"`
	Rejected   int64    `json:"rejected"` // rows that no choice of types would take, such as those without a time
	Notes      []string `json:"notes"`    // choices that the user should confirm
}

// draft is a configuration before it is spelled.
type draft struct {
	dataset string
	rows    int // surveyed
	time    timeChoice
	fields  []*field
	left    []*field // undeclared
	more    bool     // there are keys beyond fields and left
}

// Make proposes a configuration. It calls open for each pass over the sample.
func Make(ctx context.Context, open func() (io.ReadCloser, error), o Options) (*Proposal, error) {
	if o.Rows = cmp.Or(o.Rows, DefaultRows); o.Rows < 0 {
		return nil, problem.Invalid("cannot look at %d rows: give a positive number", o.Rows)
	}
	s, err := surveyFile(ctx, open, o)
	if err != nil {
		return nil, err
	}
	d := &draft{dataset: cmp.Or(o.Dataset, datasetName(o.File.Name)), rows: s.rows}
	if d.time, err = chooseTime(ctx, s, o); err != nil {
		return nil, err
	}
	d.chooseFields(s)
	for {
		summary := d.chooseView()
		p := &Proposal{Config: d.spell(summary), Dataset: d.dataset, View: summary.name, Dimensions: summary.dimensions}
		firsts, err := p.try(ctx, open, o)
		if err != nil {
			return nil, err
		}
		if !d.widen(firsts) {
			p.Notes = d.notes(p.Rejected, firsts)
			return p, nil
		}
	}
}

var errEnough = errors.New("the sample is over")

// try compiles the configuration and reads the sample under it. It returns the first reject of each field.
func (p *Proposal) try(ctx context.Context, open func() (io.ReadCloser, error), o Options) (firsts []event.Reject, err error) {
	cfg, err := config.Parse("millrace.yaml", []byte(p.Config), nil)
	if err == nil {
		_, err = view.Compile(cfg)
	}
	if err != nil {
		return nil, problem.Invalid("cannot propose a configuration: %v", err)
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	o.File.TimeFormat = ""
	_, err = eventfile.Read(ctx, file, cfg.Datasets[0].Schema, o.File, func(piece eventfile.Piece) error {
		p.Accepted, p.Rejected = p.Accepted+int64(piece.Events.Rows), p.Rejected+int64(len(piece.Rejects))
		for _, r := range piece.Rejects {
			if !slices.ContainsFunc(firsts, func(first event.Reject) bool { return first.Field == r.Field }) {
				firsts = append(firsts, r)
			}
		}
		if p.Accepted+p.Rejected > int64(o.Rows) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return firsts, err
}

// widen gives each field that rejected a row a type that takes more, and reports whether there was one.
func (d *draft) widen(rejects []event.Reject) (changed bool) {
	for _, r := range rejects {
		for _, f := range d.fields {
			if f.name == r.Field && f.typ != column.String() && !f.typ.List {
				wider := column.String()
				if f.typ.Kind == column.KindDecimal {
					wider = column.Float()
				}
				f.doubt = fmt.Sprintf("%q is a %s, since %s would reject line %d: %s", f.path, wider, f.typ, r.Line, r.Reason)
				f.typ, f.remark, changed = wider, fmt.Sprintf("line %d does not fit %s", r.Line, f.typ), true
			}
		}
	}
	return changed
}

func (d *draft) notes(rejected int64, firsts []event.Reject) []string {
	notes := append([]string{}, d.time.notes...)
	for _, f := range d.fields {
		if f.doubt != "" {
			notes = append(notes, f.doubt)
		}
	}
	if rejected > 0 {
		notes = append(notes, fmt.Sprintf("%d of the sample's rows would be rejected, the first at line %d: %s", rejected, firsts[0].Line, firsts[0].Reason))
	}
	return notes
}
