package clock_test

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/batchlayer/clock"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

const (
	day       = 24 * time.Hour
	retention = 10 * day
)

// machine has a wall clock that is off by some time. Its true time is simulated.
type machine struct {
	t     *testing.T
	store store.Store
	off   time.Duration
	clock *clock.Clock
}

func (m *machine) restart() {
	m.clock = &clock.Clock{
		Store: m.store, Dataset: "d", Wall: func() time.Time { return time.Now().Add(m.off) }, Longest: retention,
		Logger: slog.New(slog.DiscardHandler), Offset: prometheus.NewGauge(prometheus.GaugeOpts{}),
	}
}

// lateBy demands that things outlive the retention, in true time, by so much.
func (m *machine) lateBy(want time.Duration) {
	m.t.Helper()
	now, err := m.clock.Read(m.t.Context())
	if got := time.Since(now.Ago(retention)) - retention; got != want || err != nil {
		m.t.Fatalf("with the clock off by %v, things are deleted %v late, want %v: %v", m.off, got, want, err)
	}
}

func simulate(t *testing.T, test func(*machine)) {
	synctest.Test(t, func(t *testing.T) {
		m := &machine{t: t, store: storetest.NewMemory()}
		m.restart()
		m.lateBy(0)
		test(m)
	})
}

func TestStepsForwardDeleteNothingEarly(t *testing.T) {
	simulate(t, func(m *machine) {
		for _, m.off = range []time.Duration{5 * time.Minute, 20 * time.Hour, 40 * time.Hour, 400 * day, 40 * time.Hour, 20 * time.Hour, 0} {
			time.Sleep(time.Hour)
			m.lateBy(0)
		}
	})
}

func TestAStepDuringARestartCountsOnceItHasLasted(t *testing.T) {
	simulate(t, func(m *machine) {
		m.off = 20 * time.Hour
		for range 2 {
			m.restart()
			m.lateBy(0)
		}
		time.Sleep(retention - time.Second)
		m.lateBy(0)
		time.Sleep(time.Second)
		m.lateBy(-m.off) // by now all that is kept was dated by this clock
	})
}

func TestJobsDeleteAtMostADayLate(t *testing.T) {
	simulate(t, func(m *machine) {
		for passed := 6 * time.Hour; passed < 15*day; passed += 6 * time.Hour {
			time.Sleep(6 * time.Hour)
			m.restart()
			m.lateBy(min(passed, day))
		}
	})
}

func TestAProcessThatIsAheadKeepsItsDoubt(t *testing.T) {
	simulate(t, func(right *machine) {
		ahead := &machine{t: right.t, store: right.store, off: 20 * time.Hour}
		ahead.restart()
		for range 3 {
			ahead.lateBy(0)
			right.lateBy(0)
			time.Sleep(time.Hour)
		}
	})
}
