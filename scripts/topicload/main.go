// Command topicload writes the lines of files to an empty Kafka topic at a steady rate, while it
// asks a server how many events there are. It prints, as JSON, the delay from when a record was due
// until a reply counted it, so a producer that falls behind adds to the delay and hides none.
// It sends the token in MILLRACE_TOKEN.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/cmd/millrace/client"
)

const (
	linger   = 5 * time.Millisecond // between the producer's batches, as in Kafka's own
	poll     = 10 * time.Millisecond
	largest  = 2000            // records in a batch, which a broker limits to 1 MiB
	patience = 2 * time.Minute // past the time at which the last record is due
)

type load struct {
	broker, topic, server, count string
	partitions, rate             int

	records [][]byte
	began   time.Time
}

func main() {
	var l load
	flag.StringVar(&l.broker, "broker", "", "a broker's host:port")
	flag.StringVar(&l.topic, "topic", "", "the topic")
	flag.IntVar(&l.partitions, "partitions", 1, "how many the topic has")
	flag.IntVar(&l.rate, "rate", 50_000, "records a second")
	flag.StringVar(&l.server, "server", "", "the URL of the query role")
	flag.StringVar(&l.count, "count", "", "a query whose one value is the number of events")
	flag.Parse()
	if err := l.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "topicload:", err)
		os.Exit(1)
	}
}

func (l *load) run(files []string) error {
	for _, file := range files {
		lines, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		l.records = slices.AppendSeq(l.records, bytes.Lines(lines))
	}
	if len(l.records) == 0 || l.rate < 1 || l.partitions < 1 {
		return errors.New("cannot make load: give at least one record, a rate and a partition")
	}
	l.began = time.Now()
	ctx, cancel := context.WithDeadline(context.Background(), l.due(len(l.records)).Add(patience))
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	var delays []time.Duration
	group.Go(func() error { return l.produce(ctx) })
	group.Go(func() (err error) {
		delays, err = l.watch(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	slices.Sort(delays)
	return json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"p50_seconds": delays[len(delays)/2].Seconds(), "p99_seconds": delays[len(delays)*99/100].Seconds(),
	})
}

func (l *load) due(record int) time.Time {
	return l.began.Add(time.Duration(record) * time.Second / time.Duration(l.rate))
}

// produce has one batch under way at a time, so that a count of n means the first n records.
func (l *load) produce(ctx context.Context) error {
	producer := &kafka.Client{Addr: kafka.TCP(l.broker)}
	ticks := time.Tick(linger)
	for sent, turn := 0, 0; sent < len(l.records); turn++ {
		<-ticks
		var batch []kafka.Record
		for now := time.Now(); sent < len(l.records) && len(batch) < largest && !l.due(sent).After(now); sent++ {
			batch = append(batch, kafka.Record{Value: kafka.NewBytes(l.records[sent])})
		}
		if len(batch) == 0 {
			continue
		}
		reply, err := producer.Produce(ctx, &kafka.ProduceRequest{
			Topic: l.topic, Partition: turn % l.partitions, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(batch...),
		})
		if err == nil {
			err = reply.Error
		}
		if err != nil {
			return fmt.Errorf("cannot produce to %s: %w", l.topic, err)
		}
	}
	return nil
}

// watch returns the delay of each record.
func (l *load) watch(ctx context.Context) ([]time.Duration, error) {
	server, err := client.New(l.server, os.Getenv("MILLRACE_TOKEN"))
	if err != nil {
		return nil, err
	}
	delays := make([]time.Duration, 0, len(l.records))
	for ticks := time.Tick(poll); len(delays) < len(l.records); <-ticks {
		counted, err := l.ask(ctx, server)
		if err != nil {
			return nil, fmt.Errorf("cannot count the events: %w", err)
		}
		if counted < len(delays) || counted > len(l.records) {
			return nil, fmt.Errorf("the server counts %d events, after %d and of %d in all", counted, len(delays), len(l.records))
		}
		for now := time.Now(); len(delays) < counted; {
			delays = append(delays, now.Sub(l.due(len(delays))))
		}
	}
	return delays, nil
}

func (l *load) ask(ctx context.Context, server *client.Client) (counted int, err error) {
	reply, err := server.Ask(ctx, "/v1/query", json.RawMessage(l.count))
	if err != nil {
		return 0, err
	}
	answer := reply.Value
	if len(answer.Rows) != 1 || len(answer.Meta.Columns) != 1 {
		return 0, errors.New("the query must give one value")
	}
	err = json.Unmarshal(answer.Rows[0][answer.Meta.Columns[0].Name], &counted)
	return counted, err
}
