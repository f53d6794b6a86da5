package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
)

func runsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "runs DATASET [RUN]",
		Short: "List a dataset's batch runs, or show or wait for one",
		Long:  "List a dataset's batch runs, newest first. With a RUN, show that one, or wait for it.\n\n" + exitStatuses,
		Example: `  millrace runs shop
  millrace runs shop 0195a1c4-7b1e-7c55-9d52-3f0c8a6e41b7 --wait --timeout 30m`,
		Args: names(1, 2),
	}
	page := addPageFlags(command)
	wait := command.Flags().Bool("wait", false, "return once the run has ended and queries use its result")
	timeout := addTimeoutFlag(command)
	out := newOutput(command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		switch {
		case *wait && len(args) == 1, !*wait && *timeout != 0:
			return usageError(command, errors.New("--wait needs a RUN, and --timeout needs --wait"))
		case len(args) == 1:
			return unreachable(printHistory(out, c, args[0], *page, func(history client.History) table { return runTable(history.Runs...) }))
		case !*wait:
			reply, err := c.Run(command.Context(), args[0], args[1])
			return reportRun(out, reply, err)
		}
		waiter, stop := newWaiter(command.Context(), c, progress, args[0], *timeout)
		defer stop()
		reply, err := waiter.await(args[1])
		progress.stop()
		return reportRun(out, reply, err)
	})
	return command
}

func cancelCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "cancel DATASET RUN",
		Short:   "Stop a batch run",
		Long:    "Stop a batch run that is queued or running. Answers stay as they were.",
		Example: "  millrace cancel shop 0195a1c4-7b1e-7c55-9d52-3f0c8a6e41b7",
		Args:    names(2, 2),
	}
	out := newOutput(command)
	withServer(command, func(c *client.Client, args []string) error {
		reply, err := c.CancelRun(command.Context(), args[0], args[1])
		if err != nil {
			return err
		}
		return out.printRecord(runTable(reply.Value), reply.JSON)
	})
	return command
}

func runTable(list ...runs.Run) table {
	t := table{columns: []string{
		"run", "state", "trigger", "attempt", "started_at", "took", "snapshot", "days_computed", "days_planned", "events_read", "bytes_read", "bytes_written", "error",
	}}
	for _, run := range list {
		var snapshot, took cell
		if run.Snapshot != nil {
			snapshot = number(*run.Snapshot)
		}
		if !run.Started.IsZero() {
			took = text((time.Duration(run.DurationMS) * time.Millisecond).String())
		}
		t.rows = append(t.rows, []cell{
			text(run.ID), text(string(run.State)), text(string(run.Trigger)), number(run.Attempt), instant(&run.Started), took, snapshot,
			number(run.DaysComputed), number(run.DaysPlanned), number(run.EventsRead), number(run.BytesRead), number(run.BytesWritten), optional(run.Error),
		})
	}
	return t
}
