package config

import (
	"go.yaml.in/yaml/v3"

	"github.com/millrace/millrace/shared/schema"
)

const datasetsExample = "datasets: {orders: {time: placed_at}}"

// Dataset is a stream of events with one schema.
type Dataset struct {
	Name      string
	At        Position
	Schema    schema.Schema
	DedupeBy  []string // declared fields, or the time's column
	Schedule  Schedule // its own, else that of batch, else the default
	Topic     string   // with Kafka; by default its name
	Start     Start
	Retention Retention

	About
	FieldDescriptions map[string]string // by name, of the fields that have one
	Sensitive         []string          // the fields that only some tokens may read
}

func readDatasets(n node, schedule Schedule) []Dataset {
	var datasets []Dataset
	for _, e := range n.resources("orders: {time: placed_at}") {
		s := e.section("time", "fields", "dedupe_by", "schedule", "topic", "start", "retention", "description", "owner")
		d := Dataset{Name: e.key, At: e.at(), Schedule: readSchedule(s.get("schedule"), schedule)}
		d.Topic = parsed(s.get("topic"), parseKafkaName, d.Name)
		d.Start = parsed(s.get("start"), parseStart, Start{})
		d.Retention, d.About = readRetention(s.get("retention")), readAbout(s)
		earlierProblems := len(n.r.problems)
		d.Schema.Time = readTime(s.need("time", "time: placed_at"))
		d.readFields(s.get("fields"))
		if len(n.r.problems) == earlierProblems && d.Schema.Time.Column != "" && e.check(d.Schema.Validate()) {
			d.DedupeBy = readDedupeBy(s.get("dedupe_by"), d.Schema)
		}
		datasets = append(datasets, d)
	}
	return datasets
}

// readTime returns the zero Time after a problem.
func readTime(n node) schema.Time {
	field, format, zone := n, node{r: n.r}, node{r: n.r}
	if n.is(yaml.MappingNode) {
		s := n.section("field", "format", "timezone")
		field, format, zone = s.need("field", "field: placed_at"), s.get("format"), s.get("timezone")
	}
	path, ok := field.text()
	formatText, _ := format.text()
	zoneText, _ := zone.text()
	if !ok {
		return schema.Time{}
	}
	// Each part is tried alone, so that its problem is reported on its own line.
	_, formatErr := schema.NewTime(path, formatText, "")
	_, zoneErr := schema.NewTime(path, "", zoneText)
	if formatErr == nil && zoneErr == nil {
		t, err := schema.NewTime(path, formatText, zoneText)
		n.check(err)
		return t
	}
	format.check(formatErr)
	zone.check(zoneErr)
	return schema.Time{}
}

// readFields needs the dataset's time.
func (d *Dataset) readFields(n node) {
	d.FieldDescriptions = map[string]string{}
	taken, t := namespace{}, d.Schema.Time
	for _, e := range n.entries("user_id: string") {
		f, ok := readField(e)
		if !ok || !taken.claim(e) {
			continue
		}
		if f.description != "" {
			d.FieldDescriptions[f.Name] = f.description
		}
		if f.sensitive {
			d.Sensitive = append(d.Sensitive, f.Name)
		}
		if t.Column == "" || e.check(schema.Schema{Time: t, Fields: []schema.Field{f.Field}}.Validate()) {
			d.Schema.Fields = append(d.Schema.Fields, f.Field)
		}
	}
}

type declaredField struct {
	schema.Field
	description string
	sensitive   bool
}

func readField(e entry) (f declaredField, ok bool) {
	typeNode, path, required := e.node, "", false
	if e.is(yaml.MappingNode) {
		s := e.section("type", "path", "required", "sensitive", "description")
		typeNode = s.need("type", "type: string")
		path, _ = s.get("path").text()
		required, f.sensitive = parsed(s.get("required"), parseBool, false), parsed(s.get("sensitive"), parseBool, false)
		f.description = s.get("description").prose()
	}
	typeName, ok := typeNode.text()
	if !ok {
		return f, false
	}
	var err error
	f.Field, err = schema.NewField(e.key, typeName, path, required)
	return f, typeNode.check(err)
}

func readDedupeBy(n node, s schema.Schema) []string {
	columns := []string{s.Time.Column}
	declared := map[string]bool{s.Time.Column: true}
	for _, field := range s.Fields {
		columns = append(columns, field.Name)
		declared[field.Name] = true
	}
	var key []string
	taken := namespace{}
	for _, item := range n.items() {
		switch name, ok := item.text(); {
		case !ok:
		case !declared[name]:
			item.failUnknown("field", name, columns)
		case taken.claim(entry{name, item}):
			key = append(key, name)
		}
	}
	return key
}
