package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	smtp "github.com/emersion/go-smtp"

	"github.com/millrace/millrace/shared/store/storetest"
)

const hookSecret = "0123456789abcdef"

type alertStatus struct {
	State, Error  string
	Undelivered   int
	DeliveryError string    `json:"delivery_error"`
	Checked       time.Time `json:"checked_at"`
	Firing        []struct{ Group, Values object }
	History       []struct{ State string }
}

// alertOnce returns an alert's status once a check that began after the call has left it as wanted.
func (s *server) alertOnce(name string, wanted func(alertStatus) bool) (status alertStatus) {
	s.t.Helper()
	since, checks := time.Now(), 0
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the alert %s was last %+v", name, status)
		}
	}()
	eventually(s.t, "the alert "+name, func() bool {
		if status = read[alertStatus](s.get("/v1/alerts/"+name), http.StatusOK); status.Checked.After(since) {
			since, checks = status.Checked, checks+1
		}
		return checks >= 2 && wanted(status)
	})
	return status
}

func (s *server) alertIs(name, state string) alertStatus {
	s.t.Helper()
	return s.alertOnce(name, func(a alertStatus) bool { return a.State == state && a.Undelivered == 0 })
}

// receiver is a webhook that checks signatures.
type receiver struct {
	*httptest.Server
	refuse atomic.Bool
	mu     sync.Mutex
	got    []string
}

func newReceiver(t *testing.T) *receiver {
	r := new(receiver)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		mac := hmac.New(sha256.New, []byte(hookSecret))
		mac.Write([]byte(request.Header.Get("webhook-id") + "." + request.Header.Get("webhook-timestamp") + "." + string(body)))
		var m struct {
			ID, State     string
			Group, Values object
		}
		if err := decodeJSON(body, &m); err != nil || m.ID != request.Header.Get("webhook-id") ||
			request.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			t.Errorf("the webhook got %s with %v", body, request.Header)
		}
		if r.refuse.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.got = append(r.got, m.State+toJSON(m.Group)+toJSON(m.Values))
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) all() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.got, " ")
}

func TestThreeDroppedSessionsOfAVIP(t *testing.T) {
	t.Parallel()
	hook, tiers := newReceiver(t), filepath.Join(t.TempDir(), "tiers.csv")
	must(t, os.WriteFile(tiers, []byte("msisdn,tier\nnear,VIP\nfar,VIP\nlate,VIP\nplain,basic\n"), 0o600))
	config := fmt.Sprintf(`
datasets: {calls: {time: at, schedule: manual, fields: {msisdn: string, dropped: bool}}}
lookups: {tiers: {file: %q, key: msisdn, columns: {msisdn: string, tier: string}}}
views:
  sessions:
    dataset: calls
    grain: 1h
    dimensions: [msisdn, {tier: "lookup('tiers', msisdn, 'tier')"}]
    metrics: {drops: count(*) filter (where dropped), calls: count(*)}
alerts: {vip: {view: sessions, group_by: [msisdn], where: tier = 'VIP', when: drops >= 3, window: 60m, lateness: 10m, notify: oncall}}
notify: {oncall: {webhook: %q, secret: %s}}
`, tiers, hook.URL, hookSecret)
	s := startServer(t, config)
	drop := func(who string, times ...string) {
		for _, at := range times {
			s.ingest("calls", toJSON(object{"at": "2024-05-01T" + at + "Z", "msisdn": who, "dropped": true}))
		}
	}
	drop("near", "10:20:30")
	s.alertIs("vip", "ok")
	s.ingest("calls", `{"at": "2150-01-01T00:00:00Z"}`) // which must not move the watermark
	drop("far", "10:19:30")
	drop("plain", "10:30:00", "10:31:00", "10:32:00")
	drop("late", "10:40:00", "10:41:00")
	s.run("calls")
	drop("near", "10:50:00")
	drop("far", "10:50:00", "11:20:00") // 60½ minutes
	s.alertIs("vip", "ok")

	hook.refuse.Store(true)
	drop("near", "11:20:00") // 59½ minutes
	s.alertOnce("vip", func(a alertStatus) bool { return strings.Contains(a.DeliveryError, "502") })
	s.stop()
	hook.refuse.Store(false)
	must(t, s.start(config))
	s.alertIs("vip", "firing")
	s.run("calls")
	drop("late", "11:14:00")
	s.alertOnce("vip", func(a alertStatus) bool { return len(a.Firing) == 2 && a.Undelivered == 0 })
	s.restart(config)
	drop("plain", "13:00:00")
	s.alertIs("vip", "ok")
	s.restart(config)
	s.alertIs("vip", "ok")
	equal(t, "the messages", hook.all(), `firing{"msisdn":"near"}{"drops":3} firing{"msisdn":"late"}{"drops":3} `+
		`resolved{"msisdn":"near"}{"drops":3} resolved{"msisdn":"late"}{"drops":3}`)
}

// Steps of an hour keep the watermark, which goes on by the clock, in the newest event's step.
func TestSlidingWindowsAgainstEveryWindow(t *testing.T) {
	t.Parallel()
	const window, lateness = 6, 3
	conditions := map[string]func(sales, total int) bool{
		"sales >= 4": func(sales, _ int) bool { return sales >= 4 }, "total / sales > 6": func(sales, total int) bool { return total > 6*sales },
	}
	config := tillConfig + "alerts:\n"
	texts := slices.Sorted(maps.Keys(conditions))
	for i, when := range texts {
		config += fmt.Sprintf("  a%d: {view: takings, group_by: [who], when: %s, window: %dh, lateness: %dh, step: 1h}\n", i, when, window, lateness)
	}
	config += fmt.Sprintf("  few: {view: takings, when: sales < 9, window: %dh, lateness: %dh, step: 1h}\n", window, lateness)
	s, d := startServer(t, config), dice{rand.New(rand.NewPCG(uint64(setting(t, "MILLRACE_SEED", 3)), 0))}
	type sold struct {
		hour, price int
		who         any
	}
	var all []sold
	meets := func(newest int, test func(sales, total int) bool, of func(sold) bool, ifEmpty bool) bool {
		for end := newest - lateness; end <= newest; end++ {
			sales, total := 0, 0
			for _, e := range all {
				if of(e) && e.hour > end-window && e.hour <= end {
					sales, total = sales+1, total+e.price
				}
			}
			if (sales > 0 || ifEmpty) && test(sales, total) {
				return true
			}
		}
		return false
	}
	people := []any{"a", "b", "it's", nil}
	for round, newest := 0, 10; round < 10; round, newest = round+1, newest+d.IntN(4) {
		var lines []string
		for i := range 1 + d.IntN(8) {
			e := sold{hour: newest - min(i, 1)*d.IntN(lateness+1), price: d.IntN(11), who: pick(d, people...)}
			all, lines = append(all, e), append(lines, toJSON(object{"at": time.Date(2024, 5, 1, e.hour, 0, 0, 0, time.UTC), "who": e.who, "price": e.price}))
		}
		if s.ingest("till", lines...); d.oneIn(4) {
			s.run("till")
		}
		for i, when := range texts {
			want := []string{}
			for _, who := range people {
				if meets(newest, conditions[when], func(e sold) bool { return e.who == who }, false) {
					want = append(want, toJSON(who))
				}
			}
			t.Logf("%s at hour %d: want %v", when, newest, want)
			s.alertOnce(fmt.Sprint("a", i), func(a alertStatus) bool {
				return len(a.Firing) == len(want) && !slices.ContainsFunc(a.Firing, func(f struct{ Group, Values object }) bool { return !slices.Contains(want, toJSON(f.Group["who"])) })
			})
		}
		few := meets(newest, func(sales, _ int) bool { return sales < 9 }, func(sold) bool { return true }, true)
		eventually(t, "the alert few", func() bool {
			return (read[alertStatus](s.get("/v1/alerts/few"), http.StatusOK).State == "firing") == few
		})
	}
}

// mailbox is an SMTP session that keeps what it is sent.
type mailbox struct{ letters chan string }

func (mailbox) Reset()                               {}
func (mailbox) Logout() error                        { return nil }
func (mailbox) Mail(string, *smtp.MailOptions) error { return nil }
func (mailbox) Rcpt(string, *smtp.RcptOptions) error { return nil }

func (m mailbox) Data(r io.Reader) error {
	letter, err := mail.ReadMessage(r)
	if err == nil {
		m.letters <- letter.Header.Get("To") + " " + letter.Header.Get("Subject")
	}
	return err
}

func TestBuiltInAlerts(t *testing.T) {
	t.Parallel()
	box := mailbox{make(chan string, 10)}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	post := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return box, nil }))
	go post.Serve(listener) //nolint:errcheck // it ends when it is closed
	defer post.Close()

	s := newServer(t)
	var broken atomic.Bool
	s.store = storetest.Faulty(storetest.NewMemory(), func(_, key string) storetest.Fault {
		if broken.Load() && strings.HasPrefix(key, "views/") {
			return storetest.FailBefore
		}
		return storetest.Pass
	})
	config := tillConfig + fmt.Sprintf(`
alerts:
  silence: {dataset: till, quiet: 200ms}
  patient: {dataset: till, quiet: 1h}
  bad: {dataset: till, rejects: 3, window: 1h, notify: team}
  brief: {dataset: till, rejects: 1, window: 300ms}
  traffic: {dataset: till, volume: 50%%, window: 1h}
  batch: {dataset: till, overdue: 1s}
notify: {team: {email: [team@example.com], from: millrace@example.com, smtp: %q}}
`, listener.Addr())
	must(t, s.start(config))
	changes := func(name string, n int) {
		t.Helper()
		eventually(t, name, func() bool { return len(read[alertStatus](s.get("/v1/alerts/"+name), http.StatusOK).History) >= n })
	}
	state := func(name string) (got string) { // as of the check at a start
		s.restart(config)
		eventually(t, name, func() bool {
			status := read[alertStatus](s.get("/v1/alerts/"+name), http.StatusOK)
			got = status.State
			return !status.Checked.IsZero()
		})
		return got
	}
	changes("silence", 1)
	equal(t, "with no rejects", state("bad"), "ok")
	s.alertIs("brief", "ok")
	ago := func(d time.Duration, n int) []string {
		return slices.Repeat([]string{sale(time.Now().Add(-d).Format(time.RFC3339), "a", 1)}, n)
	}
	s.ingest("till", slices.Concat(ago(180*time.Hour, 1), ago(168*time.Hour+30*time.Minute, 200), ago(30*time.Minute, 99))...)
	changes("silence", 2)
	s.post(tillPath+"/events?on_error=skip", "{}\n{}\n{}").expect(http.StatusOK)
	changes("brief", 2)
	equal(t, "with under half of last week's events", state("traffic"), "firing")
	eventually(t, "a letter", func() bool { return len(box.letters) > 0 })
	equal(t, "the letter", <-box.letters, "<team@example.com> [firing] bad")
	s.ingest("till", ago(30*time.Minute, 1)...)
	equal(t, "with half", state("traffic"), "ok")
	equal(t, "after a restart", state("bad"), "firing")
	equal(t, "within the hour", state("patient"), "ok")

	broken.Store(true)
	s.post(tillPath+"/runs?wait=true", "").problem(http.StatusInternalServerError)
	s.alertIs("batch", "firing")
	broken.Store(false)
	s.run("till")
	s.alertIs("batch", "ok")
	equal(t, "further letters", len(box.letters), 0)
}

func TestAlertsThatCannotWorkAreRefused(t *testing.T) {
	for alert, words := range map[string]string{
		"{view: takings, when: sale > 1, window: 1h}":                     "sales",
		"{view: takings, when: sales, window: 1h}":                        "true or false",
		"{view: takings, when: who = 'a', window: 1h}":                    "group_by",
		"{view: takings, when: sales > 1, window: 1h, group_by: [whom]}":  `did you mean "who"`,
		"{view: takings, when: sales > 1, window: 90s, step: 1m}":         "whole steps",
		"{view: takings, when: sales > 1, window: 1h, notify: [someone]}": "none is declared",
		"{dataset: till, volume: 0.5}":                                    "50%",
		"{dataset: till}":                                                 "watches nothing",
	} {
		if err := newServer(t).start(tillConfig + "alerts:\n  a: " + alert); err == nil || !strings.Contains(err.Error(), words) || !strings.Contains(err.Error(), "millrace.yaml:10") {
			t.Errorf("%s gave %v, want the line and %q", alert, err, words)
		}
	}
}

func TestARemovedAlertResolves(t *testing.T) {
	hook := newReceiver(t)
	targets := fmt.Sprintf("notify: {oncall: {webhook: %q, secret: %s}}\n", hook.URL, hookSecret)
	s := newServer(t).serveFile(tillConfig + targets + "alerts: {any: {view: takings, when: sales > 0, window: 1h, notify: oncall}}")
	s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1))
	s.alertIs("any", "firing")
	s.reloadWith(tillConfig + targets)
	eventually(t, "the alert to resolve", func() bool { return hook.all() == `firing{}{"sales":1} resolved{}{"sales":1}` })
}
