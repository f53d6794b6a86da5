// Command promptness measures how soon alerts fire and live clients see an event, on a
// server in this process that holds an hour of calls and takes more at a steady rate.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
)

const (
	subscribers = 1_000_000
	planted     = 100 // the first subscribers, who make only the calls that the trials send

	settings = `
datasets: {calls: {time: {field: at, format: epoch_ms}, schedule: manual, fields: {msisdn: int, cell: int, dropped: bool}}}
lookups: {tiers: {file: %q, key: msisdn, columns: {msisdn: int, tier: string}}}
views:
  sessions:
    dataset: calls
    dimensions: [msisdn, {tier: "lookup('tiers', msisdn, 'tier')"}]
    metrics: {drops: count(*) filter (where dropped)}
  cells: {dataset: calls, grain: 1m, dimensions: [cell], metrics: {calls: count(*)}}
alerts: {vip: {view: sessions, group_by: [msisdn], where: tier = 'VIP', when: drops >= 3, window: 60m, lateness: 5m, notify: hook}}
notify: {hook: {webhook: %q, secret: 0123456789abcdef}}
`
)

type bench struct {
	address string
	fired   chan int
	rate    int
}

func main() {
	b := bench{fired: make(chan int, planted)}
	flag.IntVar(&b.rate, "rate", 6000, "events a second")
	vips := flag.Int("vips", 10_000, "how many of a million subscribers the alert watches")
	clients := flag.Int("clients", 1000, "clients of one live query")
	trials := flag.Int("trials", 40, "events that are timed, for each of the two; at most 100")
	flag.Parse()
	if err := b.run(*vips, *clients, min(*trials, planted)); err != nil {
		fmt.Fprintln(os.Stderr, "promptness:", err)
		os.Exit(1)
	}
}

func (b *bench) run(vips, clients, trials int) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	dir, err := os.MkdirTemp("", "promptness-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	hook := httptest.NewServer(http.HandlerFunc(b.receive))
	defer hook.Close()
	server, err := start(ctx, dir, hook.URL, vips)
	if err != nil {
		return err
	}
	defer server.Close()
	front := httptest.NewServer(server)
	defer front.Close()
	defer stop()
	b.address = front.URL
	for ago := time.Hour; ago > 0 && err == nil; ago -= 10 * time.Second {
		if err = b.sendCalls(time.Now().Add(-ago), 10*time.Second); err == nil && ago == 10*time.Minute {
			err = b.post("runs?wait=true", nil)
		}
	}
	if err != nil {
		return err
	}
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() (err error) {
		const every = 50 * time.Millisecond
		for ticks := time.Tick(every); ctx.Err() == nil && err == nil; {
			err = b.sendCalls((<-ticks).Add(-every), every)
		}
		return err
	})
	work.Go(func() error {
		defer stop()
		return errors.Join(b.timeAlerts(ctx, trials), b.timeLive(ctx, clients, trials))
	})
	return work.Wait()
}

func start(ctx context.Context, dir, hook string, vips int) (*node.Node, error) {
	tiers, file := []byte("msisdn,tier\n"), filepath.Join(dir, "tiers.csv")
	for msisdn := range vips {
		tiers = fmt.Appendf(tiers, "%d,VIP\n", msisdn)
	}
	if err := os.WriteFile(file, tiers, 0o600); err != nil {
		return nil, err
	}
	cfg, err := config.Parse("millrace.yaml", fmt.Appendf(nil, settings, file, hook), nil)
	if err != nil {
		return nil, err
	}
	return node.Start(ctx, node.Options{Config: cfg, DataDir: dir, Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))})
}

func (b *bench) receive(_ http.ResponseWriter, r *http.Request) {
	var m struct {
		State string
		Group struct{ Msisdn int }
	}
	if json.NewDecoder(r.Body).Decode(&m) == nil && m.State == "firing" && m.Group.Msisdn < planted {
		b.fired <- m.Group.Msisdn
	}
}

func (b *bench) post(path string, body []byte) error {
	reply, err := http.Post(b.address+"/v1/datasets/calls/"+path, "application/x-ndjson", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s gave %s", path, text)
	}
	return err
}

func call(lines []byte, at time.Time, msisdn, cell int, dropped bool) []byte {
	return fmt.Appendf(lines, `{"at":%d,"msisdn":%d,"cell":%d,"dropped":%t}`+"\n", at.UnixMilli(), msisdn, cell, dropped)
}

// sendCalls sends those of a stretch of time. One in a hundred is dropped.
func (b *bench) sendCalls(from time.Time, length time.Duration) error {
	var lines []byte
	for range int(float64(b.rate) * length.Seconds()) {
		lines = call(lines, from.Add(rand.N(length)), planted+rand.N(subscribers-planted), 1+rand.N(50), rand.N(100) == 0)
	}
	return b.post("events", lines)
}
