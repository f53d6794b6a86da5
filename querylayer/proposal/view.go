package proposal

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// The bounds of a first view, which should stay small and quick to read.
const (
	mostDimensions   = 4
	mostValues       = 250    // of one dimension: countries fit
	mostCombinations = 20_000 // of all
	longestValue     = 60
	mostMeasures     = 6
	mostDistinct     = 2
	fewRows          = 20 // below this, values that do not repeat prove nothing
)

// summary is a first view.
type summary struct {
	name, grain string
	dimensions  []string
	metrics     []metric
	key         *field // that seems to identify an event, or nil
}

type metric struct{ name, sql string }

func (d *draft) chooseView() summary {
	s := summary{name: d.dataset[:min(len(d.dataset), longestName)] + "_summary", grain: "1h", dimensions: []string{}, key: d.eventKey()}
	if d.time.datesOnly && d.time.Timezone == "" { // a day of another zone straddles two stored ones
		s.grain = "1d"
	}
	taken, combinations := namespace{"time": true}, 1
	for _, f := range d.fields {
		if len(s.dimensions) < mostDimensions && d.groupsWell(f) && combinations*len(f.scalars) <= mostCombinations {
			s.dimensions, combinations = append(s.dimensions, taken.claim(f.name)), combinations*len(f.scalars)
		}
	}
	add := func(name, text string) {
		s.metrics = append(s.metrics, metric{taken.claim(strings.ToLower(name)), text})
	}
	add("events", "count(*)")
	for _, f := range d.measures() {
		if name := sql.QuoteName(f.name); meanWords.in(f.path) {
			add("avg_"+f.name, "avg("+name+")")
		} else {
			add("total_"+strings.TrimPrefix(f.name, "total_"), "sum("+name+")")
		}
	}
	for _, f := range d.entities(s) {
		add("distinct_"+f.name, "count(distinct "+sql.QuoteName(f.name)+")")
	}
	return s
}

func (d *draft) groupsWell(f *field) bool {
	distinct := len(f.scalars)
	switch {
	case f.typ != column.String() && f.typ != column.Bool() && (f.typ != column.Int() || !labelWords.ends(f.path)):
		return false
	case strings.EqualFold(f.name, "time") || f.remark != "" && f.doubt != "" || f.present*4 < d.rows || distinct > mostValues:
		return false
	case slices.ContainsFunc(f.first, func(text string) bool { return len(text) > longestValue || timeOfDay.MatchString(text) }):
		return false
	case d.rows < fewRows:
		return !isEntity(f)
	}
	return distinct > 1 && distinct*2 <= f.present && (!isID(f.path) && !peopleWords.ends(f.path) || distinct <= fewRows)
}

// measures returns the numbers worth adding up or averaging, money first.
func (d *draft) measures() []*field {
	var money, others []*field
	for _, f := range d.fields {
		switch {
		case !f.typ.Numeric() || isID(f.path) || labelWords.ends(f.path) || timeWords.ends(f.path) || placeWords.ends(f.path):
		case f.typ.Kind == column.KindDecimal:
			money = append(money, f)
		default:
			others = append(others, f)
		}
	}
	measures := append(money, others...)
	return measures[:min(len(measures), mostMeasures)]
}

func isEntity(f *field) bool {
	return (f.typ == column.String() || f.typ == column.Int()) && (isID(f.path) || vocabulary("user customer visitor session ip email").ends(f.path))
}

// entities returns the fields whose distinct values are worth counting, people first.
func (d *draft) entities(s summary) []*field {
	var people, others []*field
	for _, f := range d.fields {
		switch {
		case !isEntity(f) || f == s.key:
		case peopleWords.in(f.path):
			people = append(people, f)
		case len(f.scalars) < f.present && !slices.Contains(s.dimensions, f.name):
			others = append(others, f)
		}
	}
	entities := append(people, others...)
	return entities[:min(len(entities), mostDistinct)]
}

// eventKey returns an id that nearly every event has, and hardly any two share.
func (d *draft) eventKey() (key *field) {
	for _, f := range d.fields {
		if !isEntity(f) || peopleWords.in(f.path) || len(f.scalars)*10 < d.rows*9 {
			continue
		}
		if key == nil || vocabulary("event message request").in(f.path) {
			key = f
		}
	}
	return key
}
