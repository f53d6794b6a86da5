package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/calendar"
)

// AlertKind is what an alert watches.
type AlertKind string

// The kinds of alert.
const (
	WindowAlert  AlertKind = "window"
	QuietAlert   AlertKind = "quiet"
	VolumeAlert  AlertKind = "volume"
	RejectsAlert AlertKind = "rejects"
	RunsAlert    AlertKind = "runs"
)

// Alert is a condition to watch, and whom to tell.
type Alert struct {
	Name, Description string
	At                Position
	Kind              AlertKind
	Notify            []string
	Dataset           string

	// Window is also the silence of a QuietAlert, and how late a run may be for a RunsAlert.
	Window, Lateness time.Duration
	// Threshold is a count of rejects, or a share of last week's volume.
	Threshold float64

	// Of a WindowAlert:
	View        string
	GroupBy     []string
	Where, When Expression
	Step        int64 // microseconds; it divides a day and the window
}

// mostSteps is how finely a window is divided, at most.
const mostSteps = 3600

func readAlerts(n node, c *Config) (alerts []Alert) {
	for _, e := range n.resources("big_orders: {view: sales, when: revenue > 1000, window: 5m}") {
		a := Alert{Name: e.key, At: e.at()}
		keys := map[string]bool{}
		for _, given := range e.entries("view: sales") {
			keys[given.key] = true
		}
		var s section
		common := []string{"notify", "description"}
		switch {
		case keys["view"] || keys["when"]:
			s = e.section(append([]string{"view", "when", "window", "group_by", "where", "lateness", "step"}, common...)...)
			readWindowAlert(s, &a, c.Views)
		case keys["quiet"]:
			s = e.section(append([]string{"dataset", "quiet"}, common...)...)
			a.Kind, a.Window = QuietAlert, parsed(s.get("quiet"), parseDuration, 0)
		case keys["volume"]:
			s = e.section(append([]string{"dataset", "volume", "window", "lateness"}, common...)...)
			a.Kind, a.Threshold = VolumeAlert, parsed(s.get("volume"), parsePercent, 0)
			a.Window, a.Lateness = parsed(s.get("window"), parseDuration, time.Hour), parsed(s.get("lateness"), parseDurationOrZero, time.Minute)
		case keys["rejects"]:
			s = e.section(append([]string{"dataset", "rejects", "window"}, common...)...)
			a.Kind, a.Threshold, a.Window = RejectsAlert, float64(parsed(s.get("rejects"), parseCount, 0)), parsed(s.get("window"), parseDuration, 10*time.Minute)
		case keys["overdue"]:
			s = e.section(append([]string{"dataset", "overdue"}, common...)...)
			a.Kind, a.Window = RunsAlert, parsed(s.get("overdue"), parseDuration, 0)
		default:
			e.fail("it watches nothing; give it `view`, `when` and `window`, or `dataset` and one of `quiet`, `volume`, `rejects` and `overdue`")
			continue
		}
		if a.Kind != WindowAlert {
			a.Dataset = oneOf(s.need("dataset", "dataset: orders"), "dataset", c.Datasets, func(d Dataset) string { return d.Name }).Name
		}
		for _, item := range s.get("notify").items() {
			a.Notify = append(a.Notify, oneOf(item, "name under notify", c.Targets, func(t Target) string { return t.Name }).Name)
		}
		slices.Sort(a.Notify)
		a.Notify, a.Description = slices.Compact(a.Notify), s.get("description").prose()
		alerts = append(alerts, a)
	}
	return alerts
}

func readWindowAlert(s section, a *Alert, views []View) {
	v := oneOf(s.need("view", "view: sales"), "view", views, func(v View) string { return v.Name })
	a.Kind, a.View, a.Dataset = WindowAlert, v.Name, v.Dataset
	a.When = readExpression(entry{"when", s.need("when", "when: orders >= 3")})
	if where := s.get("where"); !where.absent() {
		a.Where = readExpression(entry{"where", where})
	}
	for _, item := range s.get("group_by").items() {
		if v.Name != "" {
			a.GroupBy = append(a.GroupBy, oneOf(item, "dimension", v.Dimensions, func(e Expression) string { return e.Name }).Name)
		}
	}
	window := s.need("window", "window: 60m")
	a.Window, a.Lateness = parsed(window, parseDuration, time.Hour), parsed(s.get("lateness"), parseDurationOrZero, time.Minute)
	width := a.Window.Microseconds()
	a.Step = parsed(s.get("step"), calendar.ParseGrain, finestStep(width))
	if width%a.Step != 0 || width/a.Step > mostSteps || a.Lateness.Microseconds()/a.Step > mostSteps {
		window.fail("the window must be 1 to %d whole steps of %s, and lateness at most as many; change one of them, or set `step`", mostSteps, calendar.GrainName(a.Step))
	}
}

// finestStep returns the least number of seconds that divides a day, and a window into few enough steps.
func finestStep(width int64) int64 {
	for step := calendar.Second; step < calendar.Day; step += calendar.Second {
		if calendar.Day%step == 0 && width%step == 0 && width/step <= mostSteps {
			return step
		}
	}
	return calendar.Second
}

func parsePercent(text string) (float64, error) {
	digits, marked := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil || !marked || !(percent > 0 && percent <= 1e6) {
		return 0, fmt.Errorf("cannot read %.80q as a share: write a positive percentage, as in 50%%", text)
	}
	return percent / 100, nil
}
