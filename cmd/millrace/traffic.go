package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/cmd/millrace/demo"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/problem"
)

const (
	highestRate    = 1_000_000
	longestHistory = 3650 * 24 * time.Hour
)

func trafficCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "traffic",
		Short: "Send the demo's events to a running server",
		Long: `Send the demo's events to a running server, until Ctrl-C.

The server needs the demo's dataset, which --print-config shows. While the server is away,
each request is repeated under one Idempotency-Key, so no event is lost or counted twice.`,
		Example: `  millrace traffic --print-config > millrace.yaml
  millrace traffic --server http://127.0.0.1:8080 --history 14d
  millrace traffic --rate 5000`,
		Args: names(0, 0),
	}
	var history time.Duration
	rate := command.Flags().Int("rate", demo.LiveRate, "send `N` live events a second; with 0, stop after the history")
	command.Flags().Func("history", "first send the events of the past `DURATION`, such as 36h or 14d", func(text string) (err error) {
		history, err = parseHistory(text)
		return err
	})
	marker := command.Flags().String("history-marker", "", "skip the history if `FILE` exists, and otherwise create it first")
	printConfig := command.Flags().Bool("print-config", false, "print the demo's configuration, and send nothing")
	withServer(command, func(c *client.Client, _ []string) error {
		if *printConfig {
			_, err := fmt.Fprint(command.OutOrStdout(), demo.Config)
			return err
		}
		if *rate < 0 || *rate > highestRate {
			return fmt.Errorf("--rate is %d: use 0 to %d", *rate, highestRate)
		}
		if *marker != "" && history > 0 {
			file, err := os.OpenFile(*marker, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
			if err == nil {
				err = file.Close()
			}
			if errors.Is(err, fs.ErrExist) {
				history = 0
			} else if err != nil {
				return fmt.Errorf("cannot create --history-marker: %w", err)
			}
		}
		ctx, logger := command.Context(), slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
		traffic := demo.NewTraffic(c, logger)
		logger.Info("sending", "dataset", demo.Dataset, "history", history, "rate", *rate)
		err := traffic.History(ctx, time.Now(), history)
		if err == nil && *rate > 0 {
			err = traffic.Live(ctx, *rate, nil)
		}
		fmt.Fprintln(command.OutOrStdout(), traffic.Sent(), "events acknowledged")
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Ctrl-C is how traffic ends
		}
		if p, ok := errors.AsType[*problem.Problem](err); ok && p.Status == http.StatusNotFound {
			return fmt.Errorf("%w; `millrace traffic --print-config` shows the dataset that the server needs", err)
		}
		return err
	})
	return command
}

func parseHistory(text string) (time.Duration, error) {
	if period, err := calendar.ParsePeriod(text); err == nil {
		if micros, fixed := period.Fixed(); fixed && micros <= longestHistory.Microseconds() {
			return time.Duration(micros) * time.Microsecond, nil
		}
	}
	return 0, errors.New("give a number and one unit, such as 90m, 36h or 14d, of at most 3650d")
}
