package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestTwoBatchProcessesSendAnAlertOnce(t *testing.T) {
	t.Parallel()
	hook, topic, shared := newReceiver(t), kafkatest.New(t, 1), storetest.NewMemory()
	reply := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hook.Config.Handler.ServeHTTP(w, r)
		<-reply
	}))
	defer slow.Close()
	release := sync.OnceFunc(func() { close(reply) })
	defer release()
	both := []*server{newServer(t), newServer(t)}
	for _, s := range both {
		s.store = shared
		must(t, s.start(shopOn(topic.Name)+kafkaSection(topic)+fmt.Sprintf(`
alerts: {any: {view: sales, when: orders > 0, window: 1h, notify: oncall}}
notify: {oncall: {webhook: %q, secret: %s}}`, slow.URL, hookSecret)))
		s.awaitReady()
	}
	topic.Producer().Send(0, order(1, "1"))
	for _, s := range both {
		s.alertOnce("any", func(a alertStatus) bool { return a.Undelivered == 1 && hook.all() != "" })
	}
	release()
	for _, s := range both {
		s.stop() // which ends what it is sending
	}
	equal(t, "the messages", hook.all(), `firing{}{"orders":1}`)
}

func TestAnAlertOutlivesAClockThatWasAhead(t *testing.T) {
	t.Parallel()
	type remembered struct {
		Watermark, Newest int64
		Since, Checked    time.Time
	}
	ahead, old := time.Now().AddDate(1, 0, 0), time.Date(2024, 5, 1, 10, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		memory remembered
		event  time.Time
	}{
		"with events meanwhile": {remembered{ahead.UnixMicro(), ahead.UnixMicro(), ahead, ahead}, time.Now().Add(-time.Minute)},
		"with none":             {remembered{old.AddDate(1, 0, 0).UnixMicro(), old.UnixMicro(), time.Now(), ahead}, old.Add(time.Minute)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.store = storetest.NewMemory()
			must(t, store.PutJSON(t.Context(), s.store, "alerts/any/00000000000000000001.json", 1,
				object{"of": object{"kind": "window", "dataset": "till"}, "memory": c.memory}))
			must(t, s.start(tillConfig+"alerts: {any: {view: takings, when: sales > 0, window: 1h}}"))
			s.ingest("till", sale(c.event.Format(time.RFC3339), "a", 1))
			s.alertIs("any", "firing")
		})
	}
}
