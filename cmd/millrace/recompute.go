package main

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
)

const (
	progressInterval = 200 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

func recomputeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "recompute DATASET",
		Short: "Start a batch run, and wait until queries use its result",
		Long: `Start a batch run, and wait until queries use its result.

A run computes the days whose events or views changed; --full, --from and --to add more.
The exit status is 0 only if the run succeeded. Ctrl-C ends the wait, not the run.`,
		Example: `  millrace recompute shop
  millrace recompute shop --from 2026-03-01 --to 2026-04-01
  millrace recompute shop --full --no-wait`,
		Args: names(1, 1),
	}
	var force client.Force
	flags := command.Flags()
	flags.BoolVar(&force.Full, "full", false, "compute every day")
	flags.StringVar(&force.From, "from", "", "also compute the days from this `TIME`: a UTC date, RFC 3339, or such as now-7d")
	flags.StringVar(&force.To, "to", "", "also compute the days before this `TIME`")
	noWait := flags.Bool("no-wait", false, "return once the run is queued")
	out := newOutput(command)
	withServer(command, func(c *client.Client, args []string) error {
		reply, err := c.StartRun(command.Context(), args[0], force)
		if err == nil && !*noWait {
			reply, err = awaitRun(command.Context(), c, reply.Value, command.ErrOrStderr())
		}
		if err != nil {
			return err
		}
		return out.printRecord(runTable(reply.Value), reply.JSON)
	})
	return command
}

func awaitRun(ctx context.Context, c *client.Client, run runs.Run, stderr io.Writer) (client.Reply[runs.Run], error) {
	waiting, stop := context.WithCancel(ctx)
	var progress sync.WaitGroup
	defer progress.Wait()
	defer stop()
	if isTerminal(stderr) {
		progress.Go(func() { showProgress(waiting, c, run, stderr) })
	}
	reply, err := c.AwaitRun(ctx, run.Dataset, run.ID)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("stopped waiting, but the run %s goes on: `millrace status %s` shows how it ends", run.ID, run.Dataset)
	}
	return reply, err
}

// showProgress keeps one line of a terminal up to date until ctx ends.
func showProgress(ctx context.Context, c *client.Client, run runs.Run, terminal io.Writer) {
	defer fmt.Fprint(terminal, eraseLine)
	for {
		line := "queued"
		if run.State != runs.Queued {
			line = fmt.Sprintf("%d of %d days, %s events read", run.DaysComputed, run.DaysPlanned, humanize.Comma(run.EventsRead))
		}
		if run.State == runs.Succeeded {
			line += "; handing off"
		}
		fmt.Fprint(terminal, eraseLine, line)
		if !retry.Sleep(ctx, progressInterval) {
			return
		}
		if reply, err := c.Run(ctx, run.Dataset, run.ID); err == nil { // the wait reports what goes wrong
			run = reply.Value
		}
	}
}

func runTable(run runs.Run) table {
	var snapshot, took cell
	if run.Snapshot != nil {
		snapshot = number(*run.Snapshot)
	}
	if !run.Started.IsZero() && !run.Finished.IsZero() {
		took = text(run.Finished.Sub(run.Started).Round(time.Millisecond).String())
	}
	return table{
		columns: []string{"run", "state", "snapshot", "days_computed", "events_read", "took"},
		rows:    [][]cell{{text(run.ID), text(string(run.State)), snapshot, number(run.DaysComputed), number(run.EventsRead), took}},
	}
}
