package config

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/shared/column"
)

// Lookup is a CSV table that expressions can join on. Its file has not been opened.
type Lookup struct {
	Name    string
	At      Position
	File    string // resolved against the configuration's folder
	Key     string
	Columns []column.Field // the key included
}

func readLookups(n node) []Lookup {
	var lookups []Lookup
	for _, e := range n.resources("plans: {file: plans.csv, key: id, columns: {id: int, tier: string}}") {
		s := e.section("file", "key", "columns")
		l := Lookup{Name: e.key, At: e.at(), File: s.need("file", "file: plans.csv").file()}
		var names []string
		taken := namespace{}
		for _, c := range s.need("columns", "columns: {id: int, tier: string}").entries("tier: string") {
			taken.claim(c)
			names = append(names, c.key)
			l.Columns = append(l.Columns, column.Field{Name: c.key, Type: parsed(c.node, parseCellType, column.Type{})})
		}
		key := s.need("key", "key: id")
		if name, ok := key.text(); ok && len(names) > 0 && !slices.Contains(names, name) {
			key.failUnknown("column", name, names)
		} else {
			l.Key = name
		}
		lookups = append(lookups, l)
	}
	return lookups
}

func parseCellType(name string) (column.Type, error) {
	t, err := column.ParseType(name)
	if err != nil || t.List || t == column.Bytes() || t == column.Date() || t.Precision > column.MaxNarrowDigits {
		return column.Type{}, fmt.Errorf("cannot use type %.80q in a lookup: "+
			"use string, int, float, bool, timestamp, or decimal(digits,scale) with at most 18 digits", name)
	}
	return t, nil
}
