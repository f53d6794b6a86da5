package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

const ordersRuns = "/v1/datasets/orders/runs"

type runsPage struct {
	Runs []batchRun
	Next string
}

func TestARunIsFollowedAtItsLocation(t *testing.T) {
	s := startServer(t, shop("manual"))
	s.ingest("orders", order(1, "1"), order(2, "1"), order(2, "1"))
	started := s.post(ordersRuns, "")
	id, location := read[batchRun](started, http.StatusAccepted).ID, started.header.Get("Location")
	equal(t, "the Location", location, ordersRuns+"/"+id)
	want := batchRun{ID: id, State: "succeeded", Trigger: "request", Snapshot: 1, DaysComputed: 2, EventsRead: 3}
	eventually(t, "the run", func() bool { return read[batchRun](s.get(location), http.StatusOK) == want })
	eventually(t, "the handoff", func() bool { return s.dataset("orders").Batch == 3 })
	s.call(http.MethodDelete, location, nil).problem(http.StatusConflict, "succeeded")

	s.restart(shop("manual"))
	equal(t, "the run after a restart", read[batchRun](s.get(location), http.StatusOK), want)
	equal(t, "last_run", toJSON(s.dataset("orders").LastRun), toJSON(want))
}

func TestOnlyChangedDaysAreComputedAndLoaded(t *testing.T) {
	s := startServer(t, shop("manual"))
	sent := 0
	for _, c := range []struct {
		name, option string
		events       []string
		days, read   int
	}{
		{"the first run", "", []string{order(1, "1"), order(2, "1"), order(2, "1"), order(3, "1"), order(4, "1")}, 4, 5},
		{"no change", "", nil, 0, 0},
		{"a late event", "", []string{order(2, "1")}, 1, 3},
		{"a new day", "", []string{order(9, "1")}, 1, 1},
		{"a range and a change outside it", "from=2024-05-02&to=2024-05-04", []string{order(9, "1")}, 3, 6},
		{"a full run", "full=true", nil, 5, 8},
	} {
		if sent += len(c.events); len(c.events) > 0 {
			s.ingest("orders", c.events...)
		}
		before := s.metric("millrace_serving_files_loaded_total")
		run := s.run("orders", c.option)
		equal(t, c.name+": days computed and events read", [2]int{run.DaysComputed, run.EventsRead}, [2]int{c.days, c.read})
		equal(t, c.name+": the batch layer's answer", s.rows(`{"view": "sales", "metrics": ["orders"], "layer": "batch"}`), fmt.Sprintf(`[{"orders":%d}]`, sent))
		equal(t, c.name+": files loaded", int(s.metric("millrace_serving_files_loaded_total")-before), c.days)
	}
}

func TestHistoryIsPagedNewestFirst(t *testing.T) {
	s := startServer(t, shop("manual"))
	var want, got []batchRun
	for day := 1; day <= 5; day++ {
		s.ingest("orders", order(day, "1"))
		if want = append([]batchRun{s.run("orders")}, want...); day == 2 {
			s.restart(shop("manual"))
		}
	}
	for path := ordersRuns + "?limit=2"; path != "" && len(got) <= len(want); {
		page := read[runsPage](s.get(path), http.StatusOK)
		equal(t, "runs on a page", len(page.Runs), min(2, len(want)-len(got)))
		got, path = append(got, page.Runs...), page.Next
	}
	equal(t, "the runs", toJSON(got), toJSON(want))

	type snapshotsPage struct {
		Snapshots []struct{ Number, Events int }
		Next      string
	}
	first := read[snapshotsPage](s.get("/v1/datasets/orders/snapshots?limit=3"), http.StatusOK)
	equal(t, "the first snapshots", fmt.Sprint(first.Snapshots), "[{5 5} {4 4} {3 3}]")
	equal(t, "the others", fmt.Sprint(read[snapshotsPage](s.get(first.Next), http.StatusOK)), "{[{2 2} {1 1}] }")
}

func TestARunStartsOnSchedule(t *testing.T) {
	t.Parallel()
	s := startServer(t, shop("* * * * * *"))
	s.ingest("orders", order(1, "1"))
	var entry datasetEntry
	eventually(t, "a scheduled run", func() bool {
		entry = s.dataset("orders")
		return entry.Batch == 1 && entry.LastRun != nil && entry.LastRun.Trigger == "schedule"
	})
	if entry.Speed != 0 || entry.NextRun == nil {
		t.Errorf("got %+v, want no speed events and a next run", entry)
	}
}

func TestAnOverdueRunHappensAtStart(t *testing.T) {
	t.Parallel()
	s := startServer(t, shop("manual"))
	s.run("orders")
	s.ingest("orders", order(1, "1"))
	s.stop()
	due := time.Now().UTC().Truncate(time.Second).Add(time.Second)
	eventually(t, "the run to fall due", func() bool { return time.Now().After(due) })
	onceAYear := shop(due.Format("5 4 15 2 1 *"))
	s.restart(onceAYear)
	eventually(t, "the overdue run", func() bool {
		entry := s.dataset("orders")
		return entry.Batch == 1 && entry.LastRun.Trigger == "overdue"
	})

	s.restart(onceAYear)
	s.run("orders")
	equal(t, "runs after a start with none due", len(read[runsPage](s.get(ordersRuns), http.StatusOK).Runs), 3)
}
