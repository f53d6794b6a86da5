package main

import (
	"github.com/spf13/pflag"

	"github.com/millrace/millrace/shared/eventfile"
)

const (
	defaultConfig  = "millrace.yaml"
	defaultDataDir = "./data"
)

// addStoreFlags adds the flags by which a command finds the store without a server.
func addStoreFlags(flags *pflag.FlagSet) (configFile, dataDir *string) {
	return flags.String("config", defaultConfig, "the configuration `FILE`"),
		flags.String("data-dir", defaultDataDir, "the server's data `FOLDER`, if the configuration names no store")
}

// addFormatFlags adds the flags that say how a file of events is written.
func addFormatFlags(flags *pflag.FlagSet, o *eventfile.Options) {
	flags.StringVar(&o.TimeFormat, "time-format", "", "the `FORMAT` of a file's times: iso, epoch_s, epoch_ms, epoch_us, epoch_ns or a strftime pattern")
	flags.StringVar(&o.Format, "format", "", "a file's `FORMAT`: ndjson, json, csv, tsv or parquet (default: by its content)")
	flags.StringVar(&o.Delimiter, "delimiter", "", "the `CHARACTER` between a CSV file's cells (default: by its header)")
	flags.StringVar(&o.Decimal, "decimal", "", "the `MARK` before a CSV file's decimals: point or comma")
	flags.StringVar(&o.Encoding, "encoding", "", "the `NAME` of the text's encoding, such as windows-1252")
}

// addReadingFlags is addFormatFlags, and the flags that fit a file to a dataset.
func addReadingFlags(flags *pflag.FlagSet, o *eventfile.Options) {
	var pairs []string
	flags.Func("map", "take a field from a column of another name: `FIELD=COLUMN`; may be repeated", func(pair string) (err error) {
		pairs = append(pairs, pair)
		o.Map, err = eventfile.ParseMap(pairs)
		return err
	})
	flags.StringSliceVar(&o.Missing, "missing", nil, "the `FIELDS` that the files are known to lack")
	flags.StringVar(&o.Timezone, "timezone", "", "the IANA `ZONE` of a file's times without an offset (default: the dataset's)")
	addFormatFlags(flags, o)
}
