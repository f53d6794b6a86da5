// Package demo runs Millrace on a made-up web shop. It uses the HTTP API, as any other client would.
package demo

import (
	"context"
	_ "embed" // for Config
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
)

// Config is the demo's millrace.yaml, without its alerts.
//
//go:embed millrace.yaml
var Config string

// Dataset is the dataset of Config that takes the events.
const Dataset = "shop"

const historyDays = 14

// Options configures Run.
type Options struct {
	Out           io.Writer
	Logger        *slog.Logger
	DefaultServer string // the URL that commands call without --server
	Token         string // that the server asks for, or empty
}

// Run serves the demo on listener, which it closes, from a temporary folder until ctx ends.
func Run(ctx context.Context, listener net.Listener, o Options) (err error) {
	defer listener.Close()
	folder, err := os.MkdirTemp("", "millrace-demo-")
	if err != nil {
		return fmt.Errorf("cannot create the demo's folder: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	n, err := startNode(context.WithoutCancel(ctx), folder, o)
	if err != nil {
		return err
	}
	// The server outlives the traffic, so that no request meets a closed port.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	playing, stopPlaying := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer stopPlaying()
		served <- n.Serve(serving, listener)
	}()
	if err = play(playing, urlOf(listener), folder, o); playing.Err() != nil {
		err = nil
	}
	stopServing()
	return errors.Join(err, <-served)
}

func configFile(folder string) string { return filepath.Join(folder, "millrace.yaml") }

func startNode(ctx context.Context, folder string, o Options) (*node.Node, error) {
	if err := os.WriteFile(configFile(folder), []byte(Config+alertsConfig), 0o600); err != nil {
		return nil, fmt.Errorf("cannot write the demo's configuration: %w", err)
	}
	cfg, err := config.Load(configFile(folder))
	if err != nil {
		return nil, err
	}
	cfg.Token = o.Token
	return node.Start(ctx, node.Options{Config: cfg, DataDir: filepath.Join(folder, "data"), Logger: o.Logger})
}

func urlOf(listener net.Listener) string {
	address := listener.Addr()
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: tcp.Port}
	}
	return "http://" + address.String()
}

// play sends the history, says what to try, starts the first run, and keeps the traffic coming.
func play(ctx context.Context, server, folder string, o Options) error {
	c, err := client.New(server, o.Token)
	if err != nil {
		return err
	}
	fmt.Fprintf(o.Out, "Open the Millrace console at %s\n\nCtrl-C stops the demo and removes its data.\nConfiguration: %s\n", server, configFile(folder))
	traffic := NewTraffic(c, o.Logger)
	if err := traffic.History(ctx, time.Now(), historyDays*24*time.Hour); err != nil {
		return err
	}
	fmt.Fprintf(o.Out, "A web shop: %s events from the last %d days, and now a flash sale of %d a second.\n\nTry, in another terminal:\n\n",
		humanize.Comma(traffic.Sent()), historyDays, LiveRate)
	for _, command := range suggestions(program(folder), server, o) {
		fmt.Fprintln(o.Out, " ", command)
	}
	fmt.Fprint(o.Out, "\nEvery minute a batch run takes over what the speed layer holds:\n\n")
	runs := &runWatcher{client: c, out: o.Out, logger: o.Logger}
	runs.observe(ctx)
	if _, err := c.StartRun(ctx, Dataset, client.Force{}); err != nil {
		return err
	}
	trouble := &incidents{shop: newShop(2), began: time.Now()}
	return traffic.Live(ctx, LiveRate, func() {
		runs.observe(ctx)
		if events := trouble.due(time.Now()); len(events) > 0 {
			if err := c.SendSkipping(ctx, Dataset, events); err != nil && ctx.Err() == nil {
				o.Logger.Warn("cannot send an incident's events", "error", err)
			}
			runs.observe(ctx)
		}
	})
}
