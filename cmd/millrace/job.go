package main

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

func jobCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "job DATASET...",
		Short: "Do a batch run in this process, with no server",
		Long: `Do a batch run in this process, with no server.

It needs the servers' configuration and their store. With Kafka it first archives the topic; with the
embedded log it covers what the server has archived. Running servers hand off to the snapshot that it publishes.
With batch.executor: spark, it submits the tasks to Spark, as a server does.

The exit status is 0 if every run succeeded, 3 if one failed, 4 if the job was interrupted, 6 if the
store cannot be reached, and 1 for any other error.`,
		Example: "  millrace job shop --config millrace.yaml --full\n  millrace job shop clicks --from now-7d --format json",
		Args:    names(1, math.MaxInt),
	}
	var job node.Job
	flags := command.Flags()
	configFile, dataDir := addStoreFlags(flags)
	full := flags.Bool("full", false, "compute every day")
	from := flags.String("from", "", "also compute the days from this `TIME`: a UTC date, RFC 3339, or such as now-7d")
	to := flags.String("to", "", "also compute the days before this `TIME`")
	flags.BoolVar(&job.MasterOnly, "master-only", false, "do not contact Kafka, and cover only what is archived")
	out := newOutput(command)
	flags.SortFlags = false
	command.RunE = func(_ *cobra.Command, args []string) (err error) {
		job.DataDir = *dataDir
		if job.Force, err = forcedDays(*full, *from, *to); err != nil {
			return err
		}
		if job.Config, err = config.Load(*configFile); err != nil {
			return err
		}
		if job.Logger, err = newLogger(command.ErrOrStderr(), "warn", "text"); err != nil {
			return err
		}
		progress := startProgress(out)
		job.Progress = func(run runs.Run) {
			progress.say(fmt.Sprintf("%s: %d of %d days, %s events read", run.Dataset, run.DaysComputed, run.DaysPlanned, humanize.Comma(run.EventsRead)))
		}
		done, err := job.Run(command.Context(), args)
		progress.stop()
		switch {
		case err != nil && command.Context().Err() != nil:
			err = exitError{errors.New("the job was interrupted"), exitCanceled}
		case errors.Is(err, store.ErrUnavailable):
			err = exitError{err, exitUnreachable}
		}
		return errors.Join(err, reportJob(out, done))
	}
	return command
}

func forcedDays(full bool, from, to string) (calendar.Span, error) {
	switch ranged := from != "" || to != ""; {
	case ranged && full:
		return calendar.Span{}, errors.New("--full forces every day, and --from and --to only some: give one or the other")
	case !ranged && !full:
		return calendar.Span{}, nil
	}
	return params.Range(params.Instant(from), params.Instant(to), time.Now())
}

// reportJob prints the runs, and returns an error for each that did not succeed.
func reportJob(out *output, done []node.JobRun) (err error) {
	if len(done) == 0 {
		return nil
	}
	var t table
	for _, run := range done {
		one := runTable(run.Run)
		t.columns, t.rows = append([]string{"dataset"}, one.columns...), append(t.rows, append([]cell{text(run.Dataset)}, one.rows[0]...))
		switch run.State {
		case runs.Failed:
			err = errors.Join(err, exitError{fmt.Errorf("the run of %s failed, and answers are as they were: %s", run.Dataset, run.Error), exitFailed})
		case runs.Canceled:
			err = errors.Join(err, exitError{fmt.Errorf("the run of %s was interrupted", run.Dataset), exitCanceled})
		default:
		}
	}
	if len(done) == 1 && out.format == tableFormat {
		t = t.transposed()
	}
	return errors.Join(err, out.printValue(t, map[string]any{"runs": done}))
}
