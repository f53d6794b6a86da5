package admission_test

import (
	"net/http"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/shared/admission"
	"github.com/millrace/millrace/shared/problem"
)

const limit = 1 << 30

func admit(t *testing.T, d *admission.Desk) *admission.Ticket {
	t.Helper()
	ticket, err := d.Admit(t.Context(), limit, "")
	expect(t, err, http.StatusOK)
	return ticket
}

func expect(t *testing.T, err error, status int) {
	t.Helper()
	if (err == nil) != (status == http.StatusOK) || err != nil && problem.From(err).Status != status {
		t.Fatalf("got %v, want status %d", err, status)
	}
}

func TestQueriesShareTheirMemory(t *testing.T) {
	d := admission.NewDesk(nil)
	large, rival, small := admit(t, d), admit(t, d), admit(t, d)
	expect(t, large.Keep(limit), http.StatusOK)
	expect(t, rival.Keep(limit/4), http.StatusServiceUnavailable)
	expect(t, small.Keep(limit/100), http.StatusOK)
	for range 3 {
		_ = admit(t, d).Keep(limit / 40)
	}
	expect(t, small.Keep(1), http.StatusServiceUnavailable)
	expect(t, admit(t, d).Keep(limit/1000), http.StatusOK)
	rival.Close()
	expect(t, large.Keep(1), http.StatusBadRequest)
	large.Close()
	expect(t, admit(t, d).Keep(limit), http.StatusOK)
}

func TestTheNumberOfQueriesIsLimited(t *testing.T) {
	d := admission.NewDesk(nil)
	first := admit(t, d)
	for range 1023 {
		admit(t, d)
	}
	_, err := d.Admit(t.Context(), limit, "")
	expect(t, err, http.StatusServiceUnavailable)
	first.Close()
	admit(t, d)
}

// The clock is synctest's, and a sleep stands for work.
func TestLongScansTakeTurnsAndShortQueriesPassThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := admission.NewDesk(nil)
		var working, refused atomic.Int64
		for range 40 {
			ticket := admit(t, d)
			go func() {
				defer ticket.Close()
				w := ticket.NewWorker()
				defer w.Rest()
				for t.Context().Err() == nil {
					if w.Begin(t.Context(), true) != nil {
						refused.Add(1)
						return
					}
					working.Add(1)
					time.Sleep(20 * time.Millisecond)
					working.Add(-1)
				}
			}()
		}
		time.Sleep(9*time.Second + time.Millisecond)
		synctest.Wait()
		if want := int64(min(runtime.GOMAXPROCS(0), 4)); working.Load() != want || refused.Load() != 8 {
			t.Errorf("%d scans work, want %d; %d were refused, want 8", working.Load(), want, refused.Load())
		}
		for _, scans := range []bool{false, true} {
			w, began := admit(t, d).NewWorker(), time.Now()
			expect(t, w.Begin(t.Context(), scans), http.StatusOK)
			if w.Rest(); time.Since(began) > 0 {
				t.Errorf("a new query waited %s", time.Since(began))
			}
		}
		t.Cleanup(func() { time.Sleep(time.Second) }) // for the workers to see the end
	})
}

func TestOneCustomerLeavesPlacesForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := admission.NewDesk(nil)
		var placed, refused atomic.Int64
		scan := func(customer string) {
			ticket, _ := d.Admit(t.Context(), limit, customer)
			defer ticket.Close()
			w := ticket.NewWorker()
			defer w.Rest()
			_ = w.Begin(t.Context(), true)
			time.Sleep(time.Second)
			if err := w.Begin(t.Context(), true); err == nil {
				placed.Add(1)
				<-t.Context().Done()
			} else if problem.From(err).Status == http.StatusTooManyRequests {
				refused.Add(1)
			}
		}
		for range 10 {
			go scan("greedy")
		}
		time.Sleep(5 * time.Second)
		go scan("modest")
		if time.Sleep(5 * time.Second); placed.Load() != 2 || refused.Load() != 2 {
			t.Errorf("%d scans have places and %d were refused, want 2 of each", placed.Load(), refused.Load())
		}
	})
}
