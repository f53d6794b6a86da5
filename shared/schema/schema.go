// Package schema describes a dataset's events: where the time is, and which
// fields have a type. It also keeps the versions of that description in the store.
package schema

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/shared/column"
)

// Extra names the column that keeps, as a JSON object, what no field consumed.
const Extra = "_extra"

// Field is a typed value of an event.
type Field struct {
	Name     string      `json:"name"`
	Type     column.Type `json:"type"`
	Path     string      `json:"path"` // a key as it stands or, failing that, a dotted path
	Required bool        `json:"required,omitempty"`
	// Retired marks a field that was declared once and is no longer. It rejects
	// no event: its values stay in Extra, and those that fit also fill its column.
	Retired bool `json:"retired,omitempty"`
}

// Schema is the time and the fields of a dataset's events.
type Schema struct {
	Time   Time    `json:"time"`
	Fields []Field `json:"fields"`
}

var identifier = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)

// IsName reports whether text can name a field.
func IsName(text string) bool { return identifier.MatchString(text) }

const typeChoice = "use string, int, float, bool, timestamp, string[], or decimal(digits,scale) with at most 18 digits"

// NewField returns a valid field. An empty path stands for the name.
func NewField(name, typ, path string, required bool) (Field, error) {
	t, err := column.ParseType(typ)
	if err != nil {
		return Field{}, fmt.Errorf("cannot declare field %q: %w; %s", name, err, typeChoice)
	}
	if path == "" {
		path = name
	}
	f := Field{Name: name, Type: t, Path: path, Required: required}
	if err := f.validate(); err != nil {
		return Field{}, err
	}
	return f, nil
}

func (f Field) validate() error {
	var cause error
	switch {
	case !identifier.MatchString(f.Name):
		cause = fmt.Errorf("a name is a letter followed by letters, digits and underscores; choose such a name and give it `path: %q`", f.Path)
	case !declarable(f.Type):
		cause = fmt.Errorf("a field cannot have type %s; %s", f.Type, typeChoice)
	case f.Path == "" || !utf8.ValidString(f.Path):
		cause = errors.New("its path is empty or not UTF-8; name the key that holds it")
	default:
		return nil
	}
	return fmt.Errorf("cannot declare field %q: %w", f.Name, cause)
}

func declarable(t column.Type) bool {
	switch t {
	case column.String(), column.Int(), column.Float(), column.Bool(), column.Timestamp(), column.ListOf(column.String()):
		return true
	}
	return t == column.Decimal(t.Precision, t.Scale) &&
		t.Precision > 0 && t.Precision <= column.MaxNarrowDigits && t.Scale <= t.Precision
}

// Validate checks the time and every field, and that no two columns have
// names that SQL and Delta Lake, which ignore letter case, would confuse.
func (s Schema) Validate() error {
	if err := s.Time.validate(); err != nil {
		return err
	}
	taken := make(map[string]string, len(s.Fields))
	for _, f := range s.Fields {
		if err := f.validate(); err != nil {
			return err
		}
		if strings.EqualFold(f.Name, s.Time.Column) {
			return fmt.Errorf("cannot declare field %q: the time's column is named %q; remove the field, or rename it and give it `path: %q`",
				f.Name, s.Time.Column, f.Path)
		}
		if other, ok := taken[strings.ToLower(f.Name)]; ok {
			return fmt.Errorf("cannot declare field %q: there is already a field %q, and letter case does not tell names apart; rename it and give it `path: %q`",
				f.Name, other, f.Path)
		}
		taken[strings.ToLower(f.Name)] = f.Name
	}
	return nil
}

// Columns returns the columns of a block of events: the time, the fields, and Extra.
func (s Schema) Columns() []column.Field {
	columns := make([]column.Field, 0, len(s.Fields)+2)
	columns = append(columns, column.Field{Name: s.Time.Column, Type: column.Timestamp()})
	for _, f := range s.Fields {
		columns = append(columns, column.Field{Name: f.Name, Type: f.Type})
	}
	return append(columns, column.Field{Name: Extra, Type: column.String()})
}
