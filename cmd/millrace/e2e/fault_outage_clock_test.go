package e2e

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/store/storetest"
)

const aYear = 365 * 24 * time.Hour

// wrongClock is the machine's clock, set off by some time.
type wrongClock struct {
	off   atomic.Int64
	looks atomic.Int64
}

func (c *wrongClock) set(off time.Duration) { c.off.Store(int64(off)) }

func (c *wrongClock) now() time.Time {
	defer c.looks.Add(1)
	return time.Now().Round(0).Add(time.Duration(c.off.Load()))
}

// startWithOptions is restart, with a clock or a logger.
func (s *server) startWithOptions(yaml string, o node.Options) {
	s.t.Helper()
	s.stop()
	cfg, err := config.Parse("millrace.yaml", []byte(yaml), nil)
	must(s.t, err)
	o.Config, o.DataDir, o.Roles, o.Store, o.Logger = cfg, s.dir, s.roles, s.store, cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s.node, err = node.Start(s.t.Context(), o)
	must(s.t, err)
}

func (s *server) runAndTidy() {
	s.t.Helper()
	equal(s.t, "the run", s.run("till").State, "succeeded")
	s.post(tillPath+"/housekeeping", "").expect(http.StatusOK)
}

func TestAClockThatJumpsDeletesNothing(t *testing.T) {
	t.Parallel()
	yaml := strings.Replace(tillConfig, "    schedule:", "    retention: {events: 10d, views: 30d}\n    schedule:", 1)
	s, clock, today := newServer(t), new(wrongClock), time.Now().UTC().Format(time.RFC3339)
	s.store = storetest.NewMemory()
	s.startWithOptions(yaml, node.Options{Now: clock.now})
	s.post(tillPath+"/events?on_error=skip", sale(today, "a", 1)+"\nbad").expect(http.StatusOK)
	s.put("/loads/held?hold=true", sale(today, "b", 100)).expect(http.StatusOK)
	s.runAndTidy()

	sales := 1
	for _, step := range []struct {
		off     time.Duration
		restart bool
	}{{30 * time.Second, false}, {aYear, false}, {aYear, true}, {-aYear, false}, {0, false}, {10 * aYear, true}, {-30 * time.Second, true}} {
		if clock.set(step.off); step.restart {
			s.startWithOptions(yaml, node.Options{Now: clock.now})
		}
		s.ingest("till", sale(today, "a", 1))
		sales++
		s.runAndTidy()
		s.takings(sales, sales)
		s.post("/v1/sql", `{"sql": "select max(price) from till"}`).expect(http.StatusOK) // which needs the raw events
		s.get("/v1/query?view=takings&as_of=1").expect(http.StatusOK)
		equal(t, "the rejects", len(read[rejectsPage](s.get(tillPath+"/rejects"), http.StatusOK).Rejects), 1)
		equal(t, "the years that the metric shows", (time.Duration(s.metric("millrace_clock_offset_seconds")) * time.Second).Round(aYear), step.off.Round(aYear))
	}
	s.post(tillPath+"/loads", `{"loads": ["held"]}`).expect(http.StatusOK)
	s.takings(sales+1, sales+100)

	// The server really was down for a year, and its operator says so.
	clock.set(aYear)
	must(t, s.store.Delete(t.Context(), "clocks/till.json"))
	s.runAndTidy()
	s.takings(0, 0)
}

func TestAProcessWithAWrongClockDeletesNothingOfAnothers(t *testing.T) {
	t.Parallel()
	yaml := strings.Replace(tillConfig, "    schedule:", "    retention: {events: 10d, views: 30d}\n    schedule:", 1)
	right, wrong, clock := newServer(t), newServer(t), new(wrongClock)
	right.store = storetest.NewMemory()
	wrong.store = right.store
	must(t, right.start(yaml))
	right.ingest("till", sale(time.Now().UTC().Format(time.RFC3339), "a", 1))
	right.runAndTidy()
	for _, off := range []time.Duration{aYear, -aYear} {
		clock.set(off)
		wrong.startWithOptions(yaml, node.Options{Now: clock.now})
		for _, s := range []*server{wrong, right} {
			s.runAndTidy()
			s.takings(1, 1)
		}
	}
}

func TestTheScheduleOutlivesAClockThatIsSetBack(t *testing.T) {
	t.Parallel()
	yaml := strings.Replace(tillConfig, "manual", `"@every 1h"`, 1)
	s, clock := newServer(t), new(wrongClock)
	ranBy := func(trigger string) bool {
		return strings.Contains(string(s.get(tillPath+"/runs").body), `"`+trigger+`"`)
	}
	s.startWithOptions(yaml, node.Options{Now: clock.now})
	s.run("till")
	s.stop()
	clock.set(-aYear)
	s.startWithOptions(yaml, node.Options{Now: clock.now})
	eventually(t, "a run, as the last one lies in the future", func() bool { return ranBy("overdue") })
	// Each look at the clock finds it an hour later, and still before the time that was due.
	eventually(t, "a scheduled run", func() bool {
		clock.set(-2*aYear + time.Duration(clock.looks.Load())*time.Hour)
		return ranBy("schedule")
	})
}
