package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func recompute(t *testing.T, flags string) (run runs.Run) {
	t.Helper()
	if err := json.Unmarshal([]byte(succeed(t, "recompute orders --format json "+flags)), &run); err != nil {
		t.Fatal(err)
	}
	return run
}

func TestRecomputeWaitsForTheHandoff(t *testing.T) {
	useOrders(t, orders, nil)
	expectOutput(t, "status", `
dataset  batch_events  speed_events  rejected_events  lag  snapshot  last_run  next_run
orders              0             5                0    0         0  null      null
`)
	if run := recompute(t, ""); run.State != runs.Succeeded || run.DaysComputed != 3 {
		t.Errorf("the first run is %+v", run)
	}
	expectOutput(t, "status --format csv", `
dataset,batch_events,speed_events,rejected_events,lag,snapshot,last_run,next_run
orders,5,0,0,0,1,succeeded,
`)
	if got := succeed(t, "status orders"); !strings.Contains(got, "\nfirst_event_at    2024-03-01T10:00:00Z\n") {
		t.Errorf("status orders printed\n%s", got)
	}
	for flags, days := range map[string]int{"": 0, "--full": 3, "--from 2024-03-02": 2, "--from 2024-03-02 --to 2024-03-03": 1} {
		if run := recompute(t, flags); run.DaysComputed != days {
			t.Errorf("%q computed %d days, want %d", flags, run.DaysComputed, days)
		}
	}
}

// viewWrites returns a store that asks inject about each write of a view file.
func viewWrites(inject func() storetest.Fault) store.Store {
	return storetest.Faulty(storetest.NewMemory(), func(op, key string) storetest.Fault {
		if (op == storetest.OpPut || op == storetest.OpCreate) && strings.HasPrefix(key, "views/") {
			return inject()
		}
		return storetest.Pass
	})
}

func TestRecomputeNeedNotWait(t *testing.T) {
	useOrders(t, orders, viewWrites(func() storetest.Fault {
		<-t.Context().Done()
		return storetest.Pass
	}))
	if run := recompute(t, "--no-wait"); run.ID == "" || run.State.Ended() {
		t.Errorf("the run is %+v", run)
	}
	queued := "orders " + succeed(t, "recompute orders --full --no-wait")
	expectExit(t, "runs "+queued, exitRunning, "still queued")
	expectExit(t, "runs --wait --timeout 1ms "+queued, exitRunning, "the run goes on")
	succeed(t, "cancel "+queued)
	expectExit(t, "runs --wait "+queued, exitCanceled, "was canceled")
	expectFailure(t, "runs orders none --wait", "has no run")
	useServer(t, http.NotFoundHandler()).Close()
	expectExit(t, "runs --wait "+queued, exitUnreachable, "no server answers")
	expectExit(t, "recompute orders", exitUnreachable, "no server answers")
}

func TestRecomputeOutlastsARestart(t *testing.T) {
	before := startNode(t, ordersConfig, nil)
	after := startNode(t, ordersConfig, nil) // it knows nothing of the run
	var restarted atomic.Bool
	useServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case restarted.Load():
			after.ServeHTTP(w, r)
		case r.URL.Query().Has("wait"):
			restarted.Store(true)
			panic(http.ErrAbortHandler)
		default:
			before.ServeHTTP(w, r)
		}
	}))
	stdout, stderr, status := millrace(t, "recompute orders")
	if status != 0 || !strings.Contains(stdout, "succeeded") || !strings.Contains(stderr, "starting another") {
		t.Errorf("status %d:\n%s%s", status, stdout, stderr)
	}
}

func TestRecomputeFailsWithItsRun(t *testing.T) {
	useOrders(t, orders, viewWrites(func() storetest.Fault { return storetest.FailBefore }))
	expectExit(t, "recompute orders", exitFailed, storetest.ErrInjected.Error())
	if got := succeed(t, "runs orders"); !strings.Contains(got, "failed") || !strings.Contains(got, storetest.ErrInjected.Error()) {
		t.Errorf("runs orders printed\n%s", got)
	}
	if got := succeed(t, "status orders"); !strings.Contains(got, storetest.ErrInjected.Error()) {
		t.Errorf("status orders printed\n%s", got)
	}
}
