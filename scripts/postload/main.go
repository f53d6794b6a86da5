// Command postload posts each line of a file as a request of its own, from
// many connections, and prints the time that took as JSON. It writes prepared
// bytes to sockets, as it shares its cores with the server that it measures.
// It sends the token in MILLRACE_TOKEN.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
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
	var authorization string
	if token := os.Getenv("MILLRACE_TOKEN"); token != "" {
		authorization = "Authorization: Bearer " + token + "\r\n"
	}
	var l load
	for line := range bytes.Lines(events) {
		l.requests = append(l.requests, fmt.Appendf(nil,
			"POST %s HTTP/1.1\r\nHost: %s\r\n%sContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, address, authorization, len(line), line))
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
	slices.Sort(l.latencies)
	return json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"seconds": took.Seconds(), "p99_seconds": l.latencies[len(l.latencies)*99/100].Seconds(),
	})
}

// client sends requests over one connection until none is left.
func (l *load) client(address string, deadline time.Time) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(deadline); err != nil {
		return err
	}
	replies := bufio.NewReader(conn)
	for {
		i := int(l.taken.Add(1)) - 1
		if i >= len(l.requests) {
			return nil
		}
		began := time.Now()
		if _, err = conn.Write(l.requests[i]); err == nil {
			err = readReply(replies)
		}
		if err != nil {
			return fmt.Errorf("cannot post line %d: %w", i+1, err)
		}
		l.latencies[i] = time.Since(began)
	}
}

func readReply(from *bufio.Reader) error {
	reply, err := http.ReadResponse(from, nil)
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		problem, _ := io.ReadAll(reply.Body) // the status is the error; the body only explains it
		return fmt.Errorf("%s: %s", reply.Status, problem)
	}
	return reply.Body.Close() // which reads it to its end
}
