// Package params reads the parameters of API requests, from URLs and from JSON
// bodies, with errors that name the key at fault.
package params

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/view"
)

// Filter lists values by dimension: nil, strings, bools and json.Numbers.
type Filter map[string][]any

// Texts is a list whose items a URL gives one by one, since they may hold commas and spaces.
type Texts []string

// Instant is a time as text, which JSON may also give as a number.
type Instant string

// UnmarshalJSON keeps any value's text, for calendar.ParseInstant to judge.
func (t *Instant) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = Instant(data)
	return nil
}

// fieldNamed returns the field with a JSON name, of the struct that into points to.
func fieldNamed(into any, name string) (reflect.Value, error) {
	all := reflect.ValueOf(into).Elem()
	var names []string
	for i := range all.NumField() {
		if names = append(names, all.Type().Field(i).Tag.Get("json")); names[i] == name {
			return all.Field(i), nil
		}
	}
	return reflect.Value{}, problem.Invalid("%s", view.Unknown("key", name, slices.Sorted(slices.Values(names))))
}

// DecodeJSON reads a request's body into a struct, and refuses keys that it lacks.
func DecodeJSON(body []byte, into any) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(body, &members); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return problem.Invalid("the body is not valid JSON: %v, at byte %d", syntax, syntax.Offset)
		}
		return problem.Invalid("the body must be one JSON object")
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		field, err := fieldNamed(into, key)
		if err == nil {
			err = decodeValue(key, members[key], field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func decodeValue(key string, text []byte, field reflect.Value) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(field.Addr().Interface())
	if filter, ok := field.Interface().(Filter); ok {
		for _, values := range filter {
			if values == nil {
				err = errors.New("null in place of a list")
			}
		}
	}
	if err == nil && !decoder.More() {
		return nil
	}
	var wanted string
	switch field.Interface().(type) {
	case bool, *bool:
		wanted = "true or false"
	case int64, *int64:
		wanted = "a whole number"
	case []string, Texts:
		wanted = `a list of names, such as ["a", "b"]`
	case Filter:
		wanted = `lists of values by dimension, such as {"country": ["DE", null]}`
	default:
		wanted = "a string"
	}
	return problem.Invalid("%s must be %s, not %.80s", key, wanted, text)
}

// DecodeURL reads a query string into a struct, and refuses keys that it lacks.
func DecodeURL(query string, into any) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return problem.Invalid("cannot read the URL's parameters: %v; percent-encode them", err)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) { // filter comes before filter.x
		name, dimension, dotted := strings.Cut(key, ".")
		field, err := fieldNamed(into, name)
		if dotted && (err != nil || field.Type() != reflect.TypeFor[Filter]()) {
			field, err = fieldNamed(into, key)
		}
		if err != nil {
			return err
		}
		switch given := values[key]; {
		case dotted:
			addToFilter(field.Addr().Interface().(*Filter), dimension, given)
		case field.Type() == reflect.TypeFor[Texts]():
			field.Set(reflect.ValueOf(Texts(given)))
		case field.Kind() == reflect.Slice:
			field.Set(reflect.ValueOf(strings.FieldsFunc(strings.Join(given, ","), func(r rune) bool { return r == ',' || r == ' ' })))
		case len(given) > 1:
			return problem.Invalid("%s is given %d times: give it once", key, len(given))
		case field.Kind() == reflect.String:
			field.SetString(given[0])
		default:
			if err := decodeValue(key, []byte(given[0]), field); err != nil {
				return err
			}
		}
	}
	return nil
}

func addToFilter(f *Filter, dimension string, values []string) {
	if *f == nil {
		*f = Filter{}
	}
	for _, value := range values {
		(*f)[dimension] = append((*f)[dimension], value)
	}
}
