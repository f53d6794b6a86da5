// Command queryload asks the queries in its arguments in turn, without a pause, from many
// connections. It prints, as JSON, how many were answered, how many got 503, and the latency.
// It sends the token in MILLRACE_TOKEN.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/scripts/rawhttp"
)

// patience is how long a reply may take past the end of the load.
const patience = 2 * time.Minute

type load struct {
	address  string
	requests [][]byte
	end      time.Time
	refused  atomic.Int64
}

func main() {
	address := flag.String("address", "", "the server's host:port")
	clients := flag.Int("clients", 32, "connections, each with one query under way")
	duration := flag.Duration("duration", 10*time.Second, "how long to ask")
	flag.Parse()
	if err := run(*address, flag.Args(), *clients, *duration); err != nil {
		fmt.Fprintln(os.Stderr, "queryload:", err)
		os.Exit(1)
	}
}

func run(address string, queries []string, clients int, duration time.Duration) error {
	if len(queries) == 0 || clients < 1 {
		return fmt.Errorf("cannot ask %d queries from %d clients: give at least one of each", len(queries), clients)
	}
	began := time.Now()
	l := load{address: address, end: began.Add(duration)}
	for _, query := range queries {
		l.requests = append(l.requests, rawhttp.Post(address, "/v1/query", []byte(query)))
	}
	byClient := make([][]time.Duration, clients)
	var group errgroup.Group
	for number := range clients {
		group.Go(func() (err error) {
			byClient[number], err = l.client(number)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	took, latencies, refused := time.Since(began), slices.Concat(byClient...), float64(l.refused.Load())
	return json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"answered": float64(len(latencies)) - refused, "refused": refused,
		"seconds": took.Seconds(), "p99_seconds": rawhttp.P99(latencies).Seconds(),
	})
}

// client asks at least once, beginning with the query of that number, and returns each reply's latency.
func (l *load) client(first int) ([]time.Duration, error) {
	conn, err := rawhttp.Dial(l.address, l.end.Add(patience))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var latencies []time.Duration
	for i := first; i == first || time.Now().Before(l.end); i++ {
		latency, err := conn.Exchange(l.requests[i%len(l.requests)])
		var reply *rawhttp.StatusError
		if errors.As(err, &reply) && reply.Status == http.StatusServiceUnavailable {
			l.refused.Add(1)
		} else if err != nil {
			return nil, fmt.Errorf("cannot ask query %d: %w", i%len(l.requests)+1, err)
		}
		latencies = append(latencies, latency)
	}
	return latencies, nil
}
