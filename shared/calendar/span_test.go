package calendar_test

import (
	"testing"

	"github.com/millrace/millrace/shared/calendar"
)

func TestSpansActAsSets(t *testing.T) {
	sets := map[calendar.Span]uint{}
	for from := range int64(5) {
		for to := range int64(5) {
			var members uint
			for i := from; i < to; i++ {
				members |= 1 << i
			}
			sets[calendar.Span{From: from, To: to}] = members
		}
	}
	for a, inA := range sets {
		for b, inB := range sets {
			if a.Empty() != (inA == 0) || a.Contains(b.From) != (inA>>b.From&1 == 1) || sets[a.Intersect(b)] != inA&inB ||
				a.Covers(b) != (inB&^inA == 0) || a.Overlaps(b) != (inA&inB != 0) {
				t.Errorf("%v and %v differ from their sets", a, b)
			}
		}
	}
}

func TestFloorAndDaysBefore1970(t *testing.T) {
	for instant, want := range map[int64]string{-calendar.Day - 1: "1969-12-30", -calendar.Day: "1969-12-31", -1: "1969-12-31", 0: "1970-01-01",
		calendar.AllTime().From: "1000-01-01", calendar.AllTime().To: "9000-01-01"} {
		midnight := at(t, want+"T00:00:00Z")
		day, err := calendar.ParseDay(calendar.DayName(instant))
		if err != nil || day != midnight || calendar.Floor(instant, calendar.Day) != midnight {
			t.Errorf("%d: got %s, %v; want %s", instant, calendar.DayName(instant), err, want)
		}
	}
	if _, err := calendar.ParseDay("2025-02-30"); err == nil {
		t.Error("30 February was accepted")
	}
}
