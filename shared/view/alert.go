package view

import (
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/sql"
)

// CatchUp is the most event time that an alert goes through after it was down, or after a burst.
const CatchUp = 24 * time.Hour

// Two metrics of an alert's view that change whenever a group's events do.
const (
	EventsMetric = "_events"
	TimesMetric  = "_times"
)

// Alert is a condition that is watched.
type Alert struct {
	config.Alert
	Source *Dataset
	// Steps, of an alert on a view, is that view narrowed to what the alert reads, in rows of one step.
	// The layers keep it like any other, so it is exact across handoffs and restarts.
	Steps *View
}

// AllViews returns the dataset's views, and those of its alerts.
func (d *Dataset) AllViews() []*View {
	views := slices.Clone(d.Views)
	for _, a := range d.Alerts {
		if a.Steps != nil {
			views = append(views, a.Steps)
		}
	}
	return views
}

func (c *Catalog) addAlert(declared config.Alert) error {
	d, err := c.Dataset(declared.Dataset)
	if err != nil {
		return err
	}
	a := &Alert{Alert: declared, Source: d}
	if a.Kind == config.WindowAlert {
		watched, err := c.View(a.View)
		if err != nil {
			return err
		}
		if a.Steps, err = a.narrow(watched); err != nil {
			return err
		}
		a.Steps.Reach = a.Window + a.Lateness + CatchUp
	}
	d.Alerts = append(d.Alerts, a)
	return nil
}

func (a *Alert) narrow(v *View) (*View, error) {
	spell := func(name, text string) config.Expression { return config.Expression{Name: name, SQL: text, At: a.At} }
	steps := config.View{Name: "alert:" + a.Name, At: a.At, Grain: a.Step, Metrics: []config.Expression{
		spell(EventsMetric, "count(*)"), spell(TimesMetric, "sum(epoch_us("+sql.QuoteName(v.Dataset.Schema.Time.Column)+"))"),
	}}
	var grouped []Term
	for _, t := range v.Dimensions {
		if slices.Contains(a.GroupBy, t.Name) {
			grouped, steps.Dimensions = append(grouped, t), append(steps.Dimensions, spell(t.Name, t.Expr.String()))
		}
	}
	scope := v.Dataset.Scope
	scope.Columns = Fields(slices.Concat(grouped, v.Metrics))
	when, err := Parse(a.When.SQL, scope.Columns)
	if err == nil {
		err = CheckCondition(when, scope)
	}
	if err != nil {
		return nil, a.When.At.Errorf("alert %s, when, which reads the metrics of %s and the dimensions in group_by: %w", a.Name, v.Name, err)
	}
	for _, t := range v.Metrics {
		if slices.Contains(ColumnsIn(when), t.Name) {
			steps.Metrics = append(steps.Metrics, spell(t.Name, t.Expr.String()))
		}
	}
	conditions := sql.Conjuncts(v.Where)
	if a.Where.SQL != "" {
		// A dimension hides a field of its name.
		fields := slices.DeleteFunc(slices.Clone(v.Dataset.Scope.Columns), func(f column.Field) bool {
			return slices.ContainsFunc(v.Dimensions, func(t Term) bool { return strings.EqualFold(t.Name, f.Name) })
		})
		where, err := Parse(a.Where.SQL, append(Fields(v.Dimensions), fields...))
		if err != nil {
			return nil, a.Where.At.Errorf("alert %s, where: %w", a.Name, err)
		}
		conditions = append(conditions, Substitute(where, v.Dimensions))
	}
	steps.Where = spell("", sql.Text(sql.And(conditions...)))
	return compileView(steps, v.Dataset)
}
