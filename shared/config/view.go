package config

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/millrace/millrace/shared/calendar"
)

// View is a rollup of a dataset.
type View struct {
	Name       string
	Dataset    string
	At         Position
	Grain      int64      // microseconds; it divides a day
	Where      Expression // the zero value if there is none
	Dimensions []Expression
	Metrics    []Expression // at least one
	About
}

// Expression is SQL that has not been parsed. That of a bare dimension is its quoted name.
type Expression struct {
	Name        string
	SQL         string
	At          Position
	Description string
}

func readViews(n node, datasets []Dataset) []View {
	var datasetNames []string
	declared := map[string]bool{}
	for _, d := range datasets {
		datasetNames = append(datasetNames, d.Name)
		declared[d.Name] = true
	}
	var views []View
	for _, e := range n.resources("sales: {dataset: orders, metrics: {orders: count(*)}}") {
		s := e.section("dataset", "grain", "where", "dimensions", "metrics", "description", "owner")
		v := View{Name: e.key, At: e.at(), Grain: parsed(s.get("grain"), calendar.ParseGrain, calendar.Hour), About: readAbout(s)}
		dataset := s.need("dataset", "dataset: orders")
		if name, ok := dataset.text(); ok && len(datasets) > 0 && !declared[name] {
			dataset.failUnknown("dataset", name, datasetNames)
		} else {
			v.Dataset = name
		}
		if where := s.get("where"); !where.absent() {
			v.Where = readExpression(entry{"where", where})
		}
		taken := namespace{}
		v.Dimensions = readDimensions(s.get("dimensions"), taken)
		for _, metric := range s.need("metrics", "metrics: {events: count(*)}").entries("events: count(*)") {
			claimColumn(metric, taken)
			v.Metrics = append(v.Metrics, readColumn(metric, ""))
		}
		views = append(views, v)
	}
	return views
}

func readDimensions(n node, taken namespace) []Expression {
	var dimensions []Expression
	for _, item := range n.items() {
		if item.is(yaml.MappingNode) {
			for _, derived := range item.entries("host: lower(host)") {
				claimColumn(derived, taken)
				dimensions = append(dimensions, readColumn(derived, bareSQL(derived.key)))
			}
		} else if name, ok := item.text(); ok {
			claimColumn(entry{name, item}, taken)
			dimensions = append(dimensions, Expression{Name: name, SQL: bareSQL(name), At: item.at()})
		}
	}
	return dimensions
}

// claimColumn checks the name of a dimension or metric.
func claimColumn(e entry, taken namespace) {
	if strings.EqualFold(e.key, "time") {
		e.fail("%q cannot name a dimension or metric, because it names each row's bucket in a reply; choose another name", e.key)
	} else if columnNames.admits(e) {
		taken.claim(e)
	}
}

// bareSQL is the SQL of a dimension that is the field of its name.
func bareSQL(name string) string { return `"` + name + `"` }

// readColumn reads SQL, or {sql, description}. With a default, sql may be left out.
func readColumn(e entry, defaultSQL string) Expression {
	if !e.is(yaml.MappingNode) {
		return readExpression(e)
	}
	s := e.section("sql", "description")
	column := Expression{Name: e.key, SQL: defaultSQL, At: e.at()}
	if defaultSQL == "" || !s.get("sql").absent() {
		column = readExpression(entry{e.key, s.need("sql", "sql: count(*)")})
	}
	column.Description = s.get("description").prose()
	return column
}

func readExpression(e entry) Expression {
	sql, _ := e.text()
	return Expression{Name: e.key, SQL: strings.TrimSpace(sql), At: e.at()}
}
