package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/cmd/millrace/shell"
	"github.com/millrace/millrace/querylayer/trial"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/view"
)

// checkFlags are the flags of millrace check.
type checkFlags struct {
	trial.Options
	config string
	file   eventfile.Options
}

func checkCommand() *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check [SAMPLE...]",
		Short: "Validate a configuration, and show what its views make of a sample",
		Long: `Validate a configuration, with no server and no store.

With SAMPLE files, or - for standard input, also show the rows that the views would give, the
rejects, the fields that are always null and the keys that are not declared. The command fails
if the configuration is invalid, a row is rejected, or a view cannot be computed.`,
		Example: `  millrace check
  millrace check orders.ndjson
  millrace check --config prod.yaml --dataset orders export.csv --map placed_at='Order Date' --time-format '%d/%m/%Y'`,
		Args: names(0, math.MaxInt),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.config, "config", defaultConfig, "the configuration `FILE`")
	flags.StringVar(&f.Dataset, "dataset", "", "the `NAME` of the samples' dataset, if there are several")
	flags.Int64Var(&f.Limit, "limit", trial.DefaultLimit, "show at most `N` rows of each view, and as many rejects")
	addReadingFlags(flags, &f.file)
	out := &output{command: command, format: tableFormat}
	flags.Var(&out.format, "output", "table or json")
	command.RunE = func(_ *cobra.Command, samples []string) error { return f.run(out, samples) }
	return command
}

func openSample(command *cobra.Command, name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(command.InOrStdin()), nil
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, fmt.Errorf("cannot read the sample %s: it is a folder; name a file in it", name)
	}
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, usageError(command, fmt.Errorf("cannot read the sample %s: there is no such file", name))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the sample: %w", err)
	}
	return file, nil
}

func (f *checkFlags) run(out *output, samples []string) error {
	if out.format == csvFormat {
		return usageError(out.command, errors.New("a check has several tables, which CSV cannot hold: use --output table or json"))
	}
	for _, sample := range samples {
		if strings.HasSuffix(sample, ".yaml") || strings.HasSuffix(sample, ".yml") {
			return usageError(out.command, fmt.Errorf("a SAMPLE holds events: to check a configuration, write --config %s", shell.Word(sample)))
		}
	}
	cfg, err := config.Load(f.config)
	if err != nil {
		return err
	}
	definition, err := reload.Compile(cfg)
	if err != nil {
		return err
	}
	catalog := definition.Catalog
	report := trial.Describe(catalog)
	if len(samples) > 0 {
		f.Query, f.Memory = cfg.Query, cfg.Memory.Query
		if report.Sample, err = f.try(out.command, catalog, samples); err != nil {
			return err
		}
	}
	if out.format == jsonFormat {
		err = out.printValue(table{}, report)
	} else {
		err = printCheck(out, f.config, report)
	}
	if err != nil || report.Sample == nil {
		return err
	}
	return verdict(report.Sample)
}

func (f *checkFlags) try(command *cobra.Command, catalog *view.Catalog, samples []string) (*trial.Outcome, error) {
	t, err := trial.New(catalog, f.Options)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	for _, f.file.Name = range samples {
		file, err := openSample(command, f.file.Name)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(t.Add(command.Context(), file, f.file), file.Close()); err != nil {
			return nil, err
		}
	}
	return t.Finish(command.Context())
}

func verdict(o *trial.Outcome) error {
	var faults []error
	if o.Rejected > 0 {
		faults = append(faults, fmt.Errorf("%d of %d rows would be rejected", o.Rejected, o.Rejected+o.Accepted))
	}
	if o.Rejected > 0 && len(o.Rejects) > 0 {
		faults[0] = fmt.Errorf("%w, the first at line %d: %s", faults[0], o.Rejects[0].Line, o.Rejects[0].Reason)
	}
	if o.Rejected+o.Accepted == 0 {
		faults = append(faults, errors.New("the sample has no events: give a file with at least one"))
	}
	for _, v := range o.Views {
		if v.Error != "" {
			faults = append(faults, fmt.Errorf("cannot compute the view %s: %s", v.Name, v.Error))
		}
	}
	return errors.Join(faults...)
}
