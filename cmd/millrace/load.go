package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/cmd/millrace/loader"
	"github.com/millrace/millrace/shared/runs"
)

// loadFlags are the flags of millrace load.
type loadFlags struct {
	loader.Loader
	replace, follow bool
	replaced        client.Selection
	interval        time.Duration
	s3Endpoint      string
}

func loadCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "load DATASET FILE...",
		Short: "Load files of events: NDJSON, JSON, CSV, TSV or Parquet",
		Long: `Load files of events: NDJSON, JSON arrays, CSV, TSV or Parquet, plain or with gzip or zstd.

A FILE may be a folder, a pattern, - for standard input, or s3://bucket/key. All the files count
together, or none does. An interrupted load resumes when the command is run again, and a file
that is loaded adds nothing, under any name. "millrace undo" takes a load back.`,
		Example: `  millrace load orders march.csv
  millrace load orders march.csv --map placed_at='Order Date' --time-format '%d.%m.%Y %H:%M' --dry-run
  millrace load orders 'exports/**/*.parquet' --backfill
  millrace load orders s3://exports/orders/2026/
  produce-orders | millrace load orders -
  millrace load orders fixed.csv --replace --from 2026-03-02 --to 2026-03-03 --where "shop = 'berlin'"
  millrace load orders /var/log/shop/orders.ndjson --follow --on-error skip`,
		Args: names(2, math.MaxInt),
	}
	f := addLoadFlags(command)
	out := newOutputBy("output", command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		if err := f.check(command, args[0], args[1:]); err != nil {
			return usageError(command, err)
		}
		f.Client, f.Dataset, f.Progress, f.Warn = c, args[0], progress.advance, progress.warn
		result, err := f.run(command, args[1:])
		progress.stop()
		switch {
		case errors.Is(err, context.Canceled):
			return errors.New("the load was interrupted: run the same command to finish it")
		case err != nil:
			return withReloadHint(command.Context(), c, err)
		}
		return printLoaded(out, result)
	})
	return command
}

func addLoadFlags(command *cobra.Command) *loadFlags {
	f, flags := &loadFlags{}, command.Flags()
	addReadingFlags(flags, &f.Options)
	flags.StringVar(&f.OnError, "on-error", "fail", "the `ACTION` for a bad row: fail loads nothing, skip makes it a reject")
	flags.BoolVar(&f.DryRun, "dry-run", false, "read everything, and store nothing")
	flags.BoolVar(&f.Backfill, "backfill", false, "show the events through a batch run, however few they are")
	flags.StringVar(&f.ID, "id", "", "the load's `ID`, in place of a hash of the file")

	flags.BoolVar(&f.replace, "replace", false, "in the same step, exclude the events so far that --from, --to and --where pick")
	addSelectionFlags(flags, &f.replaced)
	flags.BoolVar(&f.follow, "follow", false, "keep loading a growing, rotating file until Ctrl-C")
	flags.DurationVar(&f.interval, "interval", time.Second, "the `DURATION` between looks at a followed file")
	flags.StringVar(&f.s3Endpoint, "s3-endpoint", "", "the `URL` of an S3 server (default $AWS_ENDPOINT_URL, or AWS)")
	return f
}

func (f *loadFlags) check(command *cobra.Command, dataset string, files []string) error {
	switch {
	case strings.ContainsAny(dataset, `./\`) || dataset == "-":
		return fmt.Errorf("%s is no dataset's name: give the dataset first, and then the files", dataset)
	case f.Format == string(tableFormat):
		return errors.New("--format is that of the files: choose how the result is printed with --output")
	case f.replace && f.replaced == client.Selection{Reason: f.replaced.Reason}:
		return errors.New("--replace needs --from, --to or --where, to say which events it replaces")
	case !f.replace && f.replaced != client.Selection{}:
		return errors.New("--from, --to, --where and --reason belong to --replace, and do not filter a file")
	case f.follow && (len(files) > 1 || files[0] == "-"):
		return errors.New("--follow takes one file, by its name")
	case f.follow && (f.replace || f.DryRun || f.Backfill || f.ID != ""):
		return errors.New("--follow does not go with --replace, --dry-run, --backfill or --id")
	case f.interval <= 0, !f.follow && command.Flags().Changed("interval"):
		return errors.New("--interval belongs to --follow, and must be above 0")
	}
	return nil
}

func (f *loadFlags) run(command *cobra.Command, files []string) (result runs.Committed, err error) {
	ctx := command.Context()
	if f.follow {
		if !command.Flags().Changed("retry-for") {
			f.Client.Patience = client.Forever
		}
		result.Loads, err = f.Follow(ctx, files[0], f.interval)
		return result, err
	}
	if f.replace {
		f.Replace = &f.replaced
	}
	finder := loader.Finder{Stdin: command.InOrStdin(), S3Endpoint: cmp.Or(f.s3Endpoint, os.Getenv("AWS_ENDPOINT_URL")), Getenv: os.Getenv}
	sources, err := finder.Find(ctx, files)
	if err != nil {
		return result, err
	}
	return f.Load(ctx, sources)
}

func printLoaded(out *output, result runs.Committed) error {
	t := table{columns: []string{"load", "state", "accepted", "rejected", "file"}}
	var notes []string
	for _, load := range result.Loads {
		state := string(load.State)
		if load.Repeated {
			state = "repeated"
		}
		t.rows = append(t.rows, []cell{text(load.ID), text(state), number(load.Accepted), number(load.Rejected), text(load.File)})
		for _, note := range load.Notes {
			notes = append(notes, load.File+": "+note)
		}
		if load.ResumedAt > 0 && !load.Repeated {
			notes = append(notes, fmt.Sprintf("%s: resumed after %d rows", load.File, load.ResumedAt))
		}
	}
	if err := out.printValue(t, result); err != nil {
		return err
	}
	if rule := result.Rule; rule != nil {
		notes = slices.Insert(notes, 0, fmt.Sprintf("earlier events that this replaces: %d", rule.Events))
	}
	out.list("notes", notes)
	return nil
}
