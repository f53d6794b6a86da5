package main

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
)

// mostStarts keeps a run that brings the server down from being started for ever.
const mostStarts = 3

func recomputeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "recompute DATASET",
		Short: "Start a batch run, and wait until queries use its result",
		Long: `Start a batch run, and wait until queries use its result.

A run computes the days whose events or views changed; --full, --from and --to add more.
If a restart of the server ends the run, another is started. Ctrl-C ends the wait, not the run.

` + exitStatuses,
		Example: `  millrace recompute shop
  millrace recompute shop --from 2026-03-01 --to 2026-04-01 --timeout 1h
  run=$(millrace recompute shop --full --no-wait) && millrace runs shop "$run" --wait`,
		Args: names(1, 1),
	}
	var force client.Force
	flags := command.Flags()
	flags.BoolVar(&force.Full, "full", false, "compute every day")
	flags.StringVar(&force.From, "from", "", "also compute the days from this `TIME`: a UTC date, RFC 3339, or such as now-7d")
	flags.StringVar(&force.To, "to", "", "also compute the days before this `TIME`")
	noWait := flags.Bool("no-wait", false, "print the run's id, and return once it is queued")
	timeout := addTimeoutFlag(command)
	out := newOutput(command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		ctx := command.Context()
		waiter, stop := newWaiter(ctx, c, progress, args[0], *timeout)
		defer stop()
		for starts := 1; ; starts++ {
			reply, err := client.Retry(ctx, c, func() (client.Reply[runs.Run], error) { return c.StartRun(ctx, args[0], force) })
			switch {
			case err != nil:
				return unreachable(err)
			case *noWait && out.format == tableFormat:
				_, err = fmt.Fprintln(command.OutOrStdout(), reply.Value.ID)
				return err
			case *noWait:
				return out.print(runTable(reply.Value), reply.JSON)
			}
			id := reply.Value.ID
			reply, err = waiter.await(id)
			// A restart forgets a queued run, and ends one under way.
			lost := client.HasStatus(err, http.StatusNotFound) || err == nil && waiter.wasCutOff && reply.Value.State != runs.Succeeded
			if !lost || starts == mostStarts {
				progress.stop()
				return reportRun(out, reply, err)
			}
			progress.warn("the run %s did not outlast the server's absence; starting another", id)
		}
	})
	return command
}
