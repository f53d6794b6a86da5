package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/querylayer/trial"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/view"
)

// checkFlags are the flags of millrace check.
type checkFlags struct {
	trial.Options
	config  string
	file    eventfile.Options
	mapping []string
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
	flags.StringArrayVar(&f.mapping, "map", nil, "take a field from a column of another name: `FIELD=COLUMN`; may be repeated")
	flags.StringSliceVar(&f.file.Missing, "missing", nil, "the `FIELDS` that the samples are known to lack")
	flags.StringVar(&f.file.Timezone, "timezone", "", "the IANA `ZONE` of the samples' times without an offset (default: the dataset's)")
	addSampleFlags(flags, &f.file)
	out := &output{command: command, format: tableFormat}
	flags.Var(&out.format, "output", "table or json")
	command.RunE = func(_ *cobra.Command, samples []string) error { return f.run(out, samples) }
	return command
}

func addSampleFlags(flags *pflag.FlagSet, o *eventfile.Options) {
	flags.StringVar(&o.TimeFormat, "time-format", "", "the `FORMAT` of the sample's times: iso, epoch_s, epoch_ms, epoch_us, epoch_ns or a strftime pattern")
	flags.StringVar(&o.Format, "format", "", "the sample's `FORMAT`: ndjson, json, csv, tsv or parquet (default: by its content)")
	flags.StringVar(&o.Delimiter, "delimiter", "", "the `CHARACTER` between a CSV file's cells (default: by its header)")
	flags.StringVar(&o.Decimal, "decimal", "", "the `MARK` before a CSV file's decimals: point or comma")
	flags.StringVar(&o.Encoding, "encoding", "", "the `NAME` of the text's encoding, such as windows-1252")
}

func openSample(command *cobra.Command, name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(command.InOrStdin()), nil
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, fmt.Errorf("cannot read the sample %s: it is a folder; name a file in it", name)
	}
	file, err := os.Open(name)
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
			return usageError(out.command, fmt.Errorf("a SAMPLE holds events: to check a configuration, write --config %s", shellWord(sample)))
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

func (f *checkFlags) try(command *cobra.Command, catalog *view.Catalog, samples []string) (_ *trial.Outcome, err error) {
	if f.file.Map, err = eventfile.ParseMap(f.mapping); err != nil {
		return nil, err
	}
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

func printCheck(out *output, file string, report trial.Report) error {
	w := out.command.OutOrStdout()
	fmt.Fprintf(w, "%s is valid. Datasets: %s. Views: %s.\n", escapeControls(file), listOrNone(report.Datasets), listOrNone(report.Views))
	o := report.Sample
	if o == nil {
		return nil
	}
	fmt.Fprintf(w, "\n%s: %d accepted, %d rejected, %d duplicates", o.Dataset, o.Accepted, o.Rejected, o.Duplicates)
	if o.FirstEvent != nil {
		fmt.Fprintf(w, ", from %s to %s", o.FirstEvent.Format(time.RFC3339), o.LastEvent.Format(time.RFC3339))
	}
	fmt.Fprintln(w)
	for _, v := range o.Views {
		if v.Error != "" {
			continue
		}
		fmt.Fprintf(w, "\nview %s: %d of %d rows\n", v.Name, len(v.Rows), v.TotalRows)
		if err := viewTable(v).write(w); err != nil {
			return err
		}
	}
	listFindings(out, o)
	return nil
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// viewTable ends with the view's total, where it has one.
func viewTable(v trial.ViewRows) (t table) {
	t.rows = make([][]cell, len(v.Rows))
	var total []cell
	for _, c := range v.Columns {
		t.columns = append(t.columns, c.Name)
		for i, row := range v.Rows {
			t.rows[i] = append(t.rows[i], jsonCell(row[c.Name]))
		}
		if value, isMetric := v.Total[c.Name]; isMetric {
			total = append(total, jsonCell(value))
		} else {
			total = append(total, text("(all)"))
		}
	}
	if v.Total != nil {
		t.rows = append(t.rows, total)
	}
	return t
}

func listFindings(out *output, o *trial.Outcome) {
	var rejects, nulls, keys []string
	for _, r := range o.Rejects {
		rejects = append(rejects, fmt.Sprintf("%s:%d: %s", r.File, r.Line, strings.TrimPrefix(r.Field+": "+r.Reason, ": ")))
	}
	for _, f := range o.AlwaysNull {
		if nulls = append(nulls, f.Name); f.Nearest != "" {
			nulls[len(nulls)-1] += fmt.Sprintf(": did you mean `path: %q`?", f.Nearest)
		}
	}
	for _, k := range o.Undeclared {
		keys = append(keys, fmt.Sprintf("%q, in %d of %d events", k.Path, k.Events, o.Accepted))
	}
	out.list(fmt.Sprintf("rejects, %d of %d", len(rejects), o.Rejected), rejects)
	out.list("fields that are always null", nulls)
	out.list("undeclared keys, which are kept in _extra", keys)
	out.list("notes", o.Notes)
}
