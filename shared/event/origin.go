package event

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/csvfile/cells"
	"github.com/millrace/millrace/shared/schema"
)

// OriginKey is the key under which a row of a file says how its values are read, so that a field which
// is declared later gets what it would have got at once. Its dot keeps paths out, and its number is a version.
const OriginKey = "_file.1"

// The formats that have rules of their own.
const (
	FromCSV     = "csv"     // strings are cells, and keys are names of columns
	FromParquet = "parquet" // keys are names of columns
	FromJSON    = "json"
)

// Origin is the object under OriginKey.
type Origin struct {
	Format   string                `json:"format"`
	Timezone string                `json:"timezone,omitempty"` // in place of the dataset's
	Marks    map[string]cells.Mark `json:"decimal,omitempty"`  // by key
}

// Member returns the origin as a member of an object, with its key.
func (o Origin) Member() []byte {
	object, _ := json.Marshal(o) // it is plain data
	return append([]byte(`"`+OriginKey+`":`), object...)
}

// ColumnNames returns what a file may call the column at a path, in order of preference.
func ColumnNames(s schema.Schema, path string) []string {
	names, all := []string{path}, append([]schema.Field{{Name: s.Time.Column, Path: s.Time.Path}}, s.Fields...)
	for _, f := range all {
		if f.Path == path && !f.Retired && !slices.ContainsFunc(all, func(other schema.Field) bool { return Alike(other.Path, f.Name) }) {
			names = append(names, f.Name)
		}
	}
	return names
}

// origins reads the origins of the rows that a scanner meets.
type origins struct {
	Origin // of the last row that had one

	node   *node
	schema schema.Schema
	names  map[string][]string // by path
	text   []byte              // that Origin was read from
	valid  bool
	zone   *time.Location // nil unless the origin has one
	lists  scanner
}

func newOrigins(s *scanner, of schema.Schema) origins {
	return origins{node: s.root.child(OriginKey), schema: of, names: map[string][]string{}}
}

// in reports whether the last scan has an origin. Anything else under its key is a value like any other.
func (o *origins) in(s *scanner) bool { return o.node.seen == s.scans && o.read(s) }

func (o *origins) read(s *scanner) bool {
	text := s.data[o.node.start:o.node.end]
	if bytes.Equal(text, o.text) {
		return o.valid
	}
	zone := o.Timezone
	o.Origin, o.text = Origin{}, append(o.text[:0], text...)
	o.valid = json.Unmarshal(text, &o.Origin) == nil && slices.Contains([]string{FromCSV, FromParquet, FromJSON}, o.Format)
	if o.Timezone != zone {
		if o.zone = nil; o.Timezone != "" {
			o.zone, _ = schema.Time{Timezone: o.Timezone}.Location() // nil if it is unknown
		}
	}
	o.valid = o.valid && (o.Timezone == "" || o.zone != nil)
	return o.valid
}

// found is where a row has a field's value.
type found struct {
	token
	key    string
	node   *node   // if it is at the field's path,
	member *member // or else, if it is at the top of the row
	rival  bool    // another value fits as well
}

func (o *origins) find(f *field, s *scanner) (found, bool) {
	if n := f.locate(s); n != nil {
		return found{token: n.token, key: f.Path, node: n, rival: s.anyRepeat && f.repeatedKey(s) != nil}, true
	}
	if o.Format == FromJSON || f.clock != nil {
		return found{}, false
	}
	if o.names[f.Path] == nil {
		o.names[f.Path] = ColumnNames(o.schema, f.Path)
	}
	for _, name := range o.names[f.Path] {
		if at, ok := s.findColumn(s.members, name, o.Format == FromParquet); ok {
			return at, true
		}
	}
	return found{}, false
}

// take converts the field's value in a row that has an origin, and says what is wrong with it if it does not fit.
// Unless the field is retired, the value is consumed.
func (o *origins) take(f *field, s *scanner) (problem string) {
	at, ok := o.find(f, s)
	switch f.present = false; {
	case at.rival:
		return "more than one of the row's columns could hold it; name the right one with the field's `path`"
	case !ok:
		return ""
	case f.Retired:
	case at.node != nil:
		at.node.consumed = s.scans
	case at.member != nil:
		at.member.taken = true
	}
	if at.kind == tokenNull {
		return ""
	}
	reader := &f.iso
	if f.clock != nil {
		reader = &f.clock.iso
	}
	usual := reader.zone
	reader.zone = cmp.Or(o.zone, usual)
	if o.Format == FromCSV && f.clock == nil && (at.kind == tokenString || at.kind == tokenEscaped) {
		problem = o.convertCell(f, s, &at)
	} else {
		problem = f.convert(s, &at.token)
		f.present = problem == ""
	}
	if reader.zone = usual; problem != "" {
		return excerpt(s.data[at.start:at.end]) + " " + problem
	}
	return ""
}

func (o *origins) convertCell(f *field, s *scanner, at *found) (problem string) {
	text, problem := f.scalarText(s.data, &at.token)
	if problem != "" {
		return problem
	}
	rules := cells.Kept(f.Type, o.Marks[at.key])
	if text, problem = rules.Respell(text, &f.unescaped); text != nil {
		problem = f.convertCell(&o.lists, text)
		f.present = problem == ""
	}
	return problem
}

// stageFromFile is stage for a row that has an origin.
func (d *Decoder) stageFromFile() *Reject {
	for i := range d.fields {
		f := &d.fields[i]
		switch problem := d.origins.take(f, &d.scanner); {
		case f.Retired:
		case problem != "":
			return &Reject{Field: f.Name, Reason: problem}
		case f.Required && !f.present:
			return &Reject{Field: f.Name, Reason: "the row has no value for it; " + f.absenceRemedy()}
		}
		f.stage(uint8(d.staged))
	}
	d.stageRemainder()
	return nil
}
