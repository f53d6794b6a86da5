package e2e

import (
	"fmt"
	"strings"
	"time"
)

// term is an expression, once in SQL for the product and once in Go for the oracle.
type term struct {
	name, sql string
	of        func(*event) any
}

// metric is an aggregate over the values of a term that are not null.
type metric struct {
	term
	fold fold
}

// simulatedView is a view of the simulated dataset.
type simulatedView struct {
	name       string
	grain      time.Duration
	where      term
	dimensions []term
	metrics    []metric
}

func kindOf(e *event) any    { return e.kind }
func countryOf(e *event) any { return e.country }
func visitorOf(e *event) any { return e.visitor }
func nOf(e *event) any       { return e.n }
func amountOf(e *event) any  { return e.amount }
func scoreOf(e *event) any   { return e.score }
func flagOf(e *event) any    { return e.flag }
func tierOf(e *event) any    { return e.tier }
func always(*event) any      { return true }

func conditions() []term {
	return []term{
		{"", "", always},
		{"", "kind is distinct from 'test'", func(e *event) any { return e.kind != "test" }},
		{"", "kind <> 'test'", func(e *event) any { return e.kind != nil && e.kind != "test" }},
		{"", "n > 0 or flag", func(e *event) any { return e.n != nil && e.n.(int64) > 0 || e.flag == true }},
	}
}

func dimensions() []term {
	return []term{
		{"kind", "", kindOf}, {"country", "", countryOf}, {"visitor", "", visitorOf}, {"flag", "", flagOf}, {"n", "", nOf},
		{"size", "case when amount > 100 then 'large' else 'small' end", func(e *event) any {
			if e.amount != nil && e.amount.(cents) > 10000 {
				return "large"
			}
			return "small"
		}},
	}
}

func metrics() []metric {
	salesAmount := func(e *event) any {
		if e.kind == "sale" {
			return e.amount
		}
		return nil
	}
	return []metric{
		{term{"events", "count(*)", always}, count},
		{term{"scored", "count(score)", scoreOf}, count},
		{term{"n_sum", "sum(n)", nOf}, sum},
		{term{"revenue", "sum(amount)", amountOf}, sum},
		{term{"sales", "sum(amount) filter (where kind = 'sale')", salesAmount}, sum},
		{term{"score_sum", "sum(score)", scoreOf}, sum},
		{term{"n_min", "min(n)", nOf}, least},
		{term{"n_max", "max(n)", nOf}, greatest},
		{term{"amount_max", "max(amount)", amountOf}, greatest},
		{term{"score_min", "min(score)", scoreOf}, least},
		{term{"last_visitor", "max(visitor)", visitorOf}, greatest},
		{term{"n_avg", "avg(n)", nOf}, average},
		{term{"amount_avg", "avg(amount)", amountOf}, average},
		{term{"score_avg", "avg(score)", scoreOf}, average},
		{term{"visitors", "approx_count_distinct(visitor)", visitorOf}, distinct},
		{term{"n_kinds", "approx_count_distinct(n)", nOf}, distinct},
		{term{"score_median", "approx_quantile(score, 0.5)", scoreOf}, quantile(1, 2)},
		{term{"amount_p75", "approx_quantile(amount, 0.75)", amountOf}, quantile(3, 4)},
	}
}

// view makes up a view, which uses tier if that is declared.
func (d dice) view(name string, tier bool) simulatedView {
	v := simulatedView{
		name: name, grain: pick(d, time.Second, time.Minute, 15*time.Minute, time.Hour, time.Hour, 24*time.Hour),
		where: pick(d, conditions()...), dimensions: some(d, dimensions(), 0, 4), metrics: some(d, metrics(), 1, 24),
	}
	if tier {
		v.dimensions = append(v.dimensions, term{"tier", "", tierOf})
		v.metrics = append(v.metrics, metric{term{"tier_sum", "sum(tier)", tierOf}, sum})
	}
	return v
}

func (v simulatedView) yaml() string {
	var dimensions, metrics []string
	for _, d := range v.dimensions {
		if d.sql == "" {
			dimensions = append(dimensions, d.name)
		} else {
			dimensions = append(dimensions, fmt.Sprintf("{%s: %q}", d.name, d.sql))
		}
	}
	for _, m := range v.metrics {
		metrics = append(metrics, fmt.Sprintf("%s: %q", m.name, m.sql))
	}
	text := fmt.Sprintf("  %s:\n    dataset: events\n    grain: %ds\n    dimensions: [%s]\n    metrics: {%s}\n",
		v.name, v.grain/time.Second, strings.Join(dimensions, ", "), strings.Join(metrics, ", "))
	if v.where.sql != "" {
		text += fmt.Sprintf("    where: %q\n", v.where.sql)
	}
	return text
}
