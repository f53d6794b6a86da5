package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/querylayer/engine"
)

func sqlCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sql STATEMENT",
		Short: "Run one SELECT over a dataset",
		Long: `Run one SELECT over a dataset. With - as the statement, it is read from standard input.

A view answers it where one gives the same rows, and a scan of the events otherwise. EXPLAIN says which.`,
		Example: `  millrace sql "select country, sum(amount) as revenue from shop group by 1 order by 2 desc limit 5"
  millrace sql "select * from shop order by \"at\" desc limit 10" --format json
  millrace sql - < report.sql`,
		Args: exactly(1, "put the whole statement in double quotes"),
	}
	var params engine.SQLParams
	flags := command.Flags()
	flags.StringVar(&params.Layer, "layer", "", "only the share of the `LAYER` batch or speed")
	flags.StringVar((*string)(&params.AsOf), "as-of", "", asOfUsage)
	params.Scan = flags.Bool("scan", true, "read raw events where no view is enough; --scan=false fails instead")
	flags.BoolVar(&params.AllowStale, "allow-stale", false, "answer even if recent events are missing")
	out := newOutput(command)
	withServer(command, func(c *client.Client, args []string) error {
		if params.SQL = args[0]; params.SQL == "-" {
			text, err := io.ReadAll(transform.NewReader(command.InOrStdin(), unicode.BOMOverride(encoding.UTF8Validator)))
			if err != nil {
				return fmt.Errorf("cannot read the statement, which must be UTF-8: %w", err)
			}
			params.SQL = string(text)
		}
		return out.answer(c, "/v1/sql", params)
	})
	return command
}
