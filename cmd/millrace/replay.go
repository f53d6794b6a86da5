package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/querylayer"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
)

func replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay DATASET NEW_NAME",
		Short: "Rebuild a dataset under a new name, from the beginning of its Kafka topic",
		Long: `Rebuild a dataset under a new name, from the beginning of its Kafka topic.

First declare NEW_NAME in the server's configuration, with the topic of DATASET and the fields and views that it is
to have. The command reloads the server, waits until the topic is read, and runs a recompute. It is safe to repeat.

` + exitStatuses,
		Example: "  millrace replay orders orders_v2 --dry-run\n  millrace replay orders orders_v2",
		Args:    names(2, 2),
	}
	dryRun := command.Flags().Bool("dry-run", false, "show the plan, and change nothing")
	out := newOutput(command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		ctx, name := command.Context(), args[1]
		reply, err := client.Retry(ctx, c, func() (client.Reply[reload.Plan], error) { return c.Plan(ctx) })
		if err != nil {
			return unreachable(err)
		}
		plan := &reply.Value
		if err := checkReplay(plan, args[0], name); err != nil {
			return err
		}
		plan.Warn("%s gets only what the topic holds: not the files loaded into %s, nor its rules, and also the events that were erased from it", name, args[0])
		if *dryRun && out.format != tableFormat {
			return out.printValue(changesTable(plan.Changes), plan)
		}
		if showPlan(command.ErrOrStderr(), plan); *dryRun {
			return nil
		}
		if _, err := applyPlan(c, progress, plan); err != nil {
			return unreachable(err)
		}
		if err := awaitTopic(ctx, c, progress, name); err != nil {
			return unreachable(err)
		}
		run, err := client.Retry(ctx, c, func() (client.Reply[runs.Run], error) { return c.StartRun(ctx, name, client.Force{}) })
		if err == nil {
			waiter, stop := newWaiter(ctx, c, progress, name, 0)
			defer stop()
			run, err = waiter.await(run.Value.ID)
		}
		progress.stop()
		return reportRun(out, run, err)
	})
	return command
}

// checkReplay fails unless the configuration declares name as a replay of source.
func checkReplay(plan *reload.Plan, source, name string) error {
	find := func(dataset string) (reload.Topic, bool) {
		if at := slices.IndexFunc(plan.Topics, func(t reload.Topic) bool { return t.Dataset == dataset }); at >= 0 {
			return plan.Topics[at], true
		}
		return reload.Topic{}, false
	}
	from, known := find(source)
	to, declared := find(name)
	switch {
	case len(plan.Topics) == 0:
		return errors.New("a replay needs Kafka, and the server uses the embedded log, which keeps no events once they are archived: " +
			"master data has them all, so edit the fields or views and run `millrace reload`")
	case source == name:
		return errors.New("a replay builds a dataset of its own: give it a new name")
	case !known:
		return fmt.Errorf("%s declares no dataset %s: `millrace status` lists them", plan.File, source)
	case !declared:
		return fmt.Errorf("%s does not declare %s yet: add this under `datasets`, give it views, and run the command again\n\n"+
			"  %[2]s:\n    topic: %[3]s\n    start: earliest\n    # time, fields and the rest as in %[4]s, with your corrections", plan.File, name, from.Topic, source)
	case to.Topic != from.Topic || to.Start != reload.Earliest:
		return fmt.Errorf("%s reads the topic %s from %s: in %s, give it `topic: %s` and `start: earliest`", name, to.Topic, to.Start, plan.File, from.Topic)
	}
	return nil
}

// awaitTopic returns once a dataset's speed layer has reached the end of its topic.
func awaitTopic(ctx context.Context, c *client.Client, progress *progress, name string) error {
	for {
		reply, err := client.Retry(ctx, c, func() (client.Reply[querylayer.DatasetInfo], error) { return c.Dataset(ctx, name) })
		info := reply.Value
		switch {
		case err != nil:
			return err
		case info.Lag == 0 || !info.Counted(): // the run reads the topic itself, and says what is wrong
			return nil
		}
		progress.say(fmt.Sprintf("%s events read, %s rejected, %s offsets to go",
			humanize.Comma(info.BatchEvents+info.SpeedEvents), humanize.Comma(info.RejectedEvents), humanize.Comma(info.Lag)))
		if !retry.Sleep(ctx, 200*time.Millisecond) {
			return ctx.Err()
		}
	}
}
