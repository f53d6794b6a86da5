package alerts_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/querylayer/alerts"
	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
	"github.com/millrace/millrace/shared/view"
)

const (
	withoutAlert = `
datasets: {till: {time: at, fields: {who: string}}}
notify: {oncall: {webhook: "http://127.0.0.1/hook", secret: 0123456789abcdef}}
`
	withAlert = withoutAlert + "alerts: {silence: {dataset: till, quiet: 2s, notify: oncall}}"
)

// world is the speed layer, the store and the webhook of some processes. Its time is simulated.
type world struct {
	engine.Speed
	t       *testing.T
	store   store.Store
	events  atomic.Int64
	refuses atomic.Bool
	delay   time.Duration // of the webhook's reply

	mu       sync.Mutex
	received []alerts.Change
}

func simulate(t *testing.T, delay time.Duration, test func(*world)) {
	network := http.DefaultTransport
	defer func() { http.DefaultTransport = network }()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, store: storetest.NewMemory(), delay: delay}
		http.DefaultTransport = w
		test(w)
	})
}

func (w *world) Status(context.Context, string, bool) (status partial.Status, _ error) {
	status.Total.Events = w.events.Load()
	return status, nil
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	if w.refuses.Load() {
		return &http.Response{StatusCode: http.StatusBadGateway, Body: http.NoBody}, nil
	}
	var c alerts.Change
	err := json.NewDecoder(r.Body).Decode(&c)
	w.mu.Lock()
	w.received = append(w.received, c)
	w.mu.Unlock()
	time.Sleep(w.delay)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func (w *world) start(owner, yaml string) (stop func()) {
	cfg, err := config.Parse("millrace.yaml", []byte(yaml), nil)
	if err != nil {
		w.t.Fatal(err)
	}
	catalog, err := view.Compile(cfg)
	if err != nil {
		w.t.Fatal(err)
	}
	service := alerts.New(alerts.Options{
		Engine: &engine.Engine{Catalog: catalog, Speed: w}, Store: w.store, Owner: owner, Targets: cfg.Targets,
		Logger: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry(),
	})
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() { service.Run(ctx) })
	w.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

// expectAfter lets time pass. The webhook must then have that many messages, which fire and resolve in turn.
func (w *world) expectAfter(d time.Duration, messages int) {
	w.t.Helper()
	time.Sleep(d)
	w.mu.Lock()
	defer w.mu.Unlock()
	var got, want []string
	for _, c := range w.received {
		got = append(got, c.State)
	}
	for i := range messages {
		want = append(want, []string{"firing", "resolved"}[i%2])
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the webhook got %v, want %v", got, want)
	}
}

func TestThreeProcessesSendEachMessageOnceToASlowWebhook(t *testing.T) {
	simulate(t, 9*time.Second, func(w *world) {
		for _, owner := range []string{"a", "b", "c"} {
			w.start(owner, withAlert)
		}
		for range 5 { // the messages take three times as long as a takeover
			time.Sleep(3 * time.Second)
			w.events.Add(1)
		}
		w.expectAfter(2*time.Minute, 11)
	})
}

// leaveAMessage runs a process that stops before the webhook has taken its message.
func (w *world) leaveAMessage(owner string) {
	w.refuses.Store(true)
	stop := w.start(owner, withAlert)
	w.expectAfter(3*time.Second, 0)
	stop()
	w.refuses.Store(false)
}

func TestAnotherProcessTakesOverFromASenderThatIsGone(t *testing.T) {
	simulate(t, time.Second, func(w *world) {
		w.leaveAMessage("a")
		w.start("b", withAlert)
		w.start("c", withAlert)
		w.expectAfter(29*time.Second, 0)
		w.expectAfter(4*time.Second, 1)
		w.expectAfter(time.Minute, 1)
	})
}

func TestASenderThatRestartsResumesAtOnce(t *testing.T) {
	simulate(t, 0, func(w *world) {
		w.leaveAMessage("a")
		w.start("a", withAlert)
		w.expectAfter(time.Millisecond, 1)
	})
}

func TestAFormerSenderLeavesTheMessagesToTheNewOne(t *testing.T) {
	simulate(t, 9*time.Second, func(w *world) {
		w.refuses.Store(true)
		w.start("a", withAlert)
		time.Sleep(3 * time.Second)
		w.start("b", withAlert)
		time.Sleep(70 * time.Second) // as a's pauses grow, b takes over
		w.refuses.Store(false)
		w.events.Add(1)
		w.expectAfter(100*time.Second, 3)
	})
}

func TestARemovedAlertResolvesOnce(t *testing.T) {
	simulate(t, 9*time.Second, func(w *world) {
		w.leaveAMessage("a")
		w.start("b", withoutAlert)
		w.start("c", withoutAlert)
		w.expectAfter(2*time.Minute, 2)
	})
}
