package querylayer

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/view"
)

// DatasetDefinition is what the configuration says of a dataset.
type DatasetDefinition struct {
	Name        string        `json:"name"`
	Description string        `json:"description,omitempty"`
	Owner       string        `json:"owner,omitempty"`
	Sources     []Source      `json:"sources"`
	Time        schema.Time   `json:"time"`
	Fields      []FieldInfo   `json:"fields"`
	DedupeBy    []string      `json:"dedupe_by,omitempty"`
	Views       []string      `json:"views"`
	Schedule    string        `json:"schedule"`
	Retention   RetentionInfo `json:"retention"`
}

// Columns returns the columns of the dataset's events.
func (d DatasetDefinition) Columns() []column.Field {
	s := schema.Schema{Time: d.Time}
	for _, f := range d.Fields {
		s.Fields = append(s.Fields, f.Field)
	}
	return s.Columns()
}

// Source is a way by which events enter a dataset.
type Source struct {
	Kind  string `json:"kind"` // kafka or http
	Topic string `json:"topic,omitempty"`
	Path  string `json:"path,omitempty"`
}

// FieldInfo describes a field.
type FieldInfo struct {
	schema.Field
	Description string   `json:"description,omitempty"`
	Sensitive   bool     `json:"sensitive,omitempty"`
	Views       []string `json:"views"` // that read it
}

// RetentionInfo spells a retention as the configuration does.
type RetentionInfo struct {
	Events string `json:"events"`
	Views  string `json:"views"`
}

// ViewDefinition is what the configuration says of a view.
type ViewDefinition struct {
	Name        string     `json:"name"`
	ID          string     `json:"id"`
	Description string     `json:"description,omitempty"`
	Owner       string     `json:"owner,omitempty"`
	Dataset     string     `json:"dataset"`
	Sources     []Source   `json:"sources"`
	Grain       string     `json:"grain"`
	Where       string     `json:"where,omitempty"`
	Dimensions  []TermInfo `json:"dimensions"`
	Metrics     []TermInfo `json:"metrics"`
	view.Inputs
	Retention string `json:"retention"`
}

// TermInfo describes a dimension or a metric.
type TermInfo struct {
	column.Field
	SQL         string `json:"sql"`
	Description string `json:"description,omitempty"`
	view.Inputs
}

func defineDataset(d *view.Dataset) DatasetDefinition {
	definition := DatasetDefinition{
		Name: d.Name, Description: d.Description, Owner: d.Owner, Sources: sourcesOf(d),
		Time: d.Schema.Time, Fields: []FieldInfo{}, DedupeBy: d.DedupeBy, Views: []string{}, Schedule: d.Schedule.Text,
		Retention: RetentionInfo{Events: spellLifetime(d.Retention.Events), Views: spellLifetime(d.Retention.Views)},
	}
	readers := map[string][]string{}
	for _, v := range d.Views {
		definition.Views = append(definition.Views, v.Name)
		for _, field := range v.Reads().Fields {
			readers[field] = append(readers[field], v.Name)
		}
	}
	for _, f := range d.Schema.Fields {
		definition.Fields = append(definition.Fields, FieldInfo{
			Field: f, Description: d.FieldDescriptions[f.Name], Sensitive: slices.Contains(d.Sensitive, f.Name), Views: append([]string{}, readers[f.Name]...),
		})
	}
	return definition
}

func defineView(v *view.View) ViewDefinition {
	terms := func(terms []view.Term) []TermInfo {
		infos := make([]TermInfo, len(terms))
		for i, t := range terms {
			infos[i] = TermInfo{Field: t.Field, SQL: v.Dataset.Variables.Text(t.Expr.String()), Description: t.Description, Inputs: v.Dataset.Reads(t.Expr)}
		}
		return infos
	}
	return ViewDefinition{
		Name: v.Name, ID: v.ID, Description: v.Description, Owner: v.Owner, Dataset: v.Dataset.Name, Sources: sourcesOf(v.Dataset),
		Grain: calendar.GrainName(v.Grain), Where: v.Dataset.Variables.Text(v.Spec.Where), Dimensions: terms(v.Dimensions), Metrics: terms(v.Metrics),
		Inputs: v.Reads(), Retention: spellLifetime(v.Dataset.Retention.Views),
	}
}

func sourcesOf(d *view.Dataset) (sources []Source) {
	if d.OnKafka {
		sources = append(sources, Source{Kind: "kafka", Topic: d.Topic})
	}
	return append(sources, Source{Kind: "http", Path: "/v1/datasets/" + d.Name + "/events"})
}

func spellLifetime(lifetime time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case lifetime == 0:
		return "forever"
	case lifetime%day == 0:
		return fmt.Sprintf("%dd", lifetime/day)
	}
	return lifetime.String()
}
