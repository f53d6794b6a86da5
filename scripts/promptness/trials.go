package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

func report(what string, took []time.Duration) {
	slices.Sort(took)
	fmt.Printf("%s: median %s, worst %s\n", what, took[len(took)/2].Round(time.Millisecond), took[len(took)-1].Round(time.Millisecond))
}

// pause keeps the trials from falling into step with the server's own rhythm.
func pause() { time.Sleep(200*time.Millisecond + rand.N(200*time.Millisecond)) }

// timeAlerts sends a third drop 59½ minutes after the first. Every other one is two minutes late.
func (b *bench) timeAlerts(ctx context.Context, trials int) error {
	var took []time.Duration
	time.Sleep(5 * time.Second) // for the alert to catch up with the hour that came at once
	for msisdn := range trials {
		third := time.Now().Add(-time.Duration(msisdn%2) * 2 * time.Minute)
		if err := b.post("events", call(call(nil, third.Add(-119*time.Minute/2), msisdn, 1, true), third.Add(-time.Minute), msisdn, 1, true)); err != nil {
			return err
		}
		pause()
		began := time.Now()
		if err := b.post("events", call(nil, third, msisdn, 1, true)); err != nil {
			return err
		}
		select {
		case fired := <-b.fired:
			if took = append(took, time.Since(began)); fired != msisdn {
				return fmt.Errorf("the alert fired for %d, not for %d", fired, msisdn)
			}
		case <-time.After(time.Minute):
			return fmt.Errorf("the alert did not fire for %d", msisdn)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	report("from sending the third drop to its webhook", took)
	return nil
}

// timeLive follows the calls of each cell. Only the trials call from cell 0, whose row comes first.
func (b *bench) timeLive(ctx context.Context, clients, trials int) error {
	seen := make(chan error, clients)
	for range clients {
		go func() { seen <- b.follow(ctx, seen) }()
	}
	var took []time.Duration
	for range trials + 1 {
		pause()
		began := time.Now()
		err := b.post("events", call(nil, began, planted, 0, false))
		for i := 0; i < clients && err == nil; i++ {
			err = <-seen
		}
		if err != nil {
			return err
		}
		took = append(took, time.Since(began))
	}
	report(fmt.Sprintf("from sending an event until all of %d clients have it", clients), took[1:]) // the first includes connecting
	return nil
}

func (b *bench) follow(ctx context.Context, seen chan<- error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.address+"/v1/live?view=cells&group_by=cell&from=now-1h/m", nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	for lines, calls := bufio.NewScanner(reply.Body), 1; lines.Scan(); {
		if bytes.HasPrefix(lines.Bytes(), fmt.Appendf(nil, `data: {"rows":[{"cell":0,"calls":%d}`, calls)) {
			seen <- nil
			calls++
		}
	}
	return errors.New("a stream has ended")
}
