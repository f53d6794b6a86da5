package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace/millrace/cmd/millrace/client"
)

// format is the value of --format.
type format string

const (
	tableFormat format = "table"
	jsonFormat  format = "json"
	csvFormat   format = "csv"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(name string) error {
	if *f = format(name); *f != tableFormat && *f != jsonFormat && *f != csvFormat {
		return errors.New("use table, json or csv")
	}
	return nil
}

// output prints a command's results in the format that the user chose.
type output struct {
	command *cobra.Command
	format  format
}

// newOutput gives a command the flag --format. It is also spelled --output, as where --format is that of a file.
func newOutput(command *cobra.Command) *output {
	command.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "output" {
			return "format"
		}
		return pflag.NormalizedName(name)
	})
	return newOutputBy("format", command)
}

func newOutputBy(flag string, command *cobra.Command) *output {
	o := &output{command: command, format: tableFormat}
	command.Flags().Var(&o.format, flag, "table, json or csv")
	return o
}

// answer posts a request to an endpoint that replies with rows, and prints them.
func (o *output) answer(c *client.Client, path string, request any) error {
	if o.format == csvFormat {
		body, missing, err := c.AskCSV(o.command.Context(), path, request)
		if err != nil {
			return withReloadHint(o.command.Context(), c, err)
		}
		defer o.warnMissing(missing)
		return o.printCSV(string(body))
	}
	reply, err := c.Ask(o.command.Context(), path, request)
	if err != nil {
		return withReloadHint(o.command.Context(), c, err)
	}
	defer o.warnMissing(reply.Value.Meta.Missing) // last, so that rows do not scroll it away
	if o.format == jsonFormat {
		return o.printJSON(reply.JSON)
	}
	return tableOf(reply.Value).write(o.command.OutOrStdout())
}

func tableOf(answer client.Answer) (t table) {
	for _, column := range answer.Meta.Columns {
		t.columns = append(t.columns, column.Name)
	}
	for _, values := range answer.Rows {
		row := make([]cell, len(t.columns))
		for i, name := range t.columns {
			row[i] = jsonCell(values[name])
		}
		t.rows = append(t.rows, row)
	}
	return t
}

func (o *output) warnMissing(missing []string) {
	for _, what := range missing {
		o.tell("warning: the answer is incomplete: %s", what)
	}
}

// tell writes a line to standard error, where it does not disturb the results.
func (o *output) tell(format string, args ...any) {
	fmt.Fprintln(o.command.ErrOrStderr(), "millrace:", escapeControls(fmt.Sprintf(format, args...)))
}

// printValue is print for results that no single reply holds.
func (o *output) printValue(t table, value any) error {
	var reply bytes.Buffer
	encoder := json.NewEncoder(&reply)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return o.print(t, reply.Bytes())
}

// list adds sentences under a table, or for the other formats does nothing.
func (o *output) list(heading string, sentences []string) {
	if o.format == tableFormat && len(sentences) > 0 {
		fmt.Fprintf(o.command.OutOrStdout(), "\n%s:\n- %s\n", heading, escapeControls(strings.Join(sentences, "\n- ")))
	}
}

// print writes a table, or for --format json the reply that it was made from.
func (o *output) print(t table, reply []byte) error {
	switch o.format {
	case jsonFormat:
		return o.printJSON(reply)
	case csvFormat:
		records := [][]string{t.columns}
		for _, row := range t.rows {
			record := make([]string, len(row))
			for i, c := range row {
				record[i] = c.text
			}
			records = append(records, record)
		}
		var body bytes.Buffer
		if err := csv.NewWriter(&body).WriteAll(records); err != nil {
			return err
		}
		return o.printCSV(body.String())
	}
	return t.write(o.command.OutOrStdout())
}

// printRecord is print for a table of one row, which people read more easily as a list.
func (o *output) printRecord(t table, reply []byte) error {
	if o.format == tableFormat {
		t = t.transposed()
	}
	return o.print(t, reply)
}

func (o *output) printJSON(reply []byte) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, bytes.TrimSpace(reply), "", "  "); err != nil {
		return fmt.Errorf("cannot print the reply: %w", err)
	}
	_, err := fmt.Fprintln(o.command.OutOrStdout(), escapeControls(indented.String()))
	return err
}

// printCSV escapes only for a terminal: CSV has no escapes, so in a file they would change the data.
func (o *output) printCSV(body string) error {
	if isTerminal(o.command.OutOrStdout()) {
		body = escapeControls(body)
	}
	_, err := io.WriteString(o.command.OutOrStdout(), body)
	return err
}
