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
}

// Expression is SQL that has not been parsed. That of a bare dimension is its quoted name.
type Expression struct {
	Name string
	SQL  string
	At   Position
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
		s := e.section("dataset", "grain", "where", "dimensions", "metrics")
		v := View{Name: e.key, At: e.at(), Grain: parsed(s.get("grain"), calendar.ParseGrain, calendar.Hour)}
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
			v.Metrics = append(v.Metrics, readExpression(metric))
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
				dimensions = append(dimensions, readExpression(derived))
			}
		} else if name, ok := item.text(); ok {
			claimColumn(entry{name, item}, taken)
			dimensions = append(dimensions, Expression{Name: name, SQL: `"` + name + `"`, At: item.at()})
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

func readExpression(e entry) Expression {
	sql, _ := e.text()
	return Expression{Name: e.key, SQL: strings.TrimSpace(sql), At: e.at()}
}
