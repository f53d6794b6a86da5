// Command postload posts each line of a file as a request of its own, from
// many connections, and prints the time that took as JSON.
// It sends the token in MILLRACE_TOKEN.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/scripts/rawhttp"
)

// patience bounds the whole load, so that a stuck server ends it.
const patience = 5 * time.Minute

type load struct {
	requests  [][]byte
	latencies []time.Duration // of each request
	taken     atomic.Int64    // requests handed to a client
}

func main() {
	address := flag.String("address", "", "the server's host:port")
	path := flag.String("path", "", "the path to post to")
	file := flag.String("file", "", "an NDJSON file")
	clients := flag.Int("clients", 64, "connections, each with one request under way")
	flag.Parse()
	if err := run(*address, *path, *file, *clients); err != nil {
		fmt.Fprintln(os.Stderr, "postload:", err)
		os.Exit(1)
	}
}

func run(address, path, file string, clients int) error {
	events, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var l load
	for line := range bytes.Lines(events) {
		l.requests = append(l.requests, rawhttp.Post(address, path, line))
	}
	if len(l.requests) == 0 || clients < 1 {
		return fmt.Errorf("cannot post %d events from %d clients: give at least one of each", len(l.requests), clients)
	}
	l.latencies = make([]time.Duration, len(l.requests))
	var group errgroup.Group
	began := time.Now()
	for range clients {
		group.Go(func() error { return l.client(address, began.Add(patience)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	took := time.Since(began)
	return json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"seconds": took.Seconds(), "p99_seconds": rawhttp.P99(l.latencies).Seconds(),
	})
}

// client sends requests over one connection until none is left.
func (l *load) client(address string, deadline time.Time) error {
	conn, err := rawhttp.Dial(address, deadline)
	if err != nil {
		return err
	}
	defer conn.Close()
	for {
		i := int(l.taken.Add(1)) - 1
		if i >= len(l.requests) {
			return nil
		}
		if l.latencies[i], err = conn.Exchange(l.requests[i]); err != nil {
			return fmt.Errorf("cannot post line %d: %w", i+1, err)
		}
	}
}
