package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/runs"
)

// floatNoise is the relative difference that the order of a sum's terms can make.
const floatNoise = 1e-12

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff DATASET SNAPSHOT [SNAPSHOT]",
		Short: "Show what changed between two snapshots",
		Long: `Show the days, views and rules that changed between two snapshots, or with --view the rows that did.

A SNAPSHOT is a number or a time. The second is the newest by default.`,
		Example: `  millrace diff orders 41 42
  millrace diff orders now-1d --view sales --metrics revenue --group-by country --granularity 1d`,
		Args: names(2, 3),
	}
	var query engine.Params
	flags := command.Flags()
	flags.StringVar(&query.View, "view", "", "compare the answers of the view with this `NAME`")
	flags.StringSliceVar(&query.Metrics, "metrics", nil, "the `NAMES` of the metrics to compare (default all)")
	flags.StringSliceVar(&query.GroupBy, "group-by", nil, "the `NAMES` of the dimensions to group by")
	flags.StringVar(&query.Granularity, "granularity", "", "a row for each `PERIOD`, such as 1h or 1d")
	flags.StringVar((*string)(&query.From), "from", "", "the `TIME` at which the range starts")
	flags.StringVar((*string)(&query.To), "to", "", "the `TIME` before which the range ends")
	out := newOutput(command)
	withServer(command, func(c *client.Client, args []string) error {
		if query.View == "" && slices.ContainsFunc([]string{"metrics", "group-by", "granularity", "from", "to"}, flags.Changed) {
			return usageError(command, errors.New("--metrics, --group-by, --granularity, --from and --to belong to --view"))
		}
		if query.Granularity == "auto" {
			return usageError(command, errors.New("two snapshots may differ in what auto chooses: give --granularity a period, such as 1d"))
		}
		args = append(args, "")
		reply, err := c.Diff(command.Context(), args[0], args[1], args[2])
		switch {
		case err != nil:
			return err
		case query.View == "":
			return printDiff(out, reply)
		}
		return printViewDiff(out, c, args[0], reply.Value, query)
	})
	return command
}

func printDiff(out *output, reply client.Reply[runs.Diff]) error {
	diff, t := reply.Value, table{columns: []string{"day", "events_before", "events_after"}}
	for _, day := range diff.Days {
		t.rows = append(t.rows, []cell{text(day.Day), number(day.EventsBefore), number(day.EventsAfter)})
	}
	if out.format == tableFormat {
		fmt.Fprintf(out.command.OutOrStdout(), "from snapshot %d (%s) to %d (%s)\n\n",
			diff.From.Number, diff.From.Created.UTC().Format(time.RFC3339), diff.To.Number, diff.To.Created.UTC().Format(time.RFC3339))
	}
	err := out.print(t, reply.JSON)
	out.list("views added", diff.ViewsAdded)
	out.list("views removed", diff.ViewsRemoved)
	out.list("views changed", diff.ViewsChanged)
	out.list("rules added", describeRules(diff.RulesAdded))
	out.list("rules withdrawn", describeRules(diff.RulesWithdrawn))
	return err
}

type answerRow = map[string]json.RawMessage

func printViewDiff(out *output, c *client.Client, dataset string, diff runs.Diff, query engine.Params) error {
	if !slices.Contains(diff.From.Views, query.View) || !slices.Contains(diff.To.Views, query.View) {
		return fmt.Errorf("cannot compare the view %s: it is not in both snapshots; `millrace snapshots %s` lists the views of each", query.View, dataset)
	}
	pinTimes((*string)(&query.From), (*string)(&query.To))
	var answers []client.Answer
	for _, snapshot := range []runs.Snapshot{diff.From, diff.To} {
		query.AsOf = params.Instant(strconv.FormatInt(snapshot.Number, 10))
		reply, err := c.Ask(out.command.Context(), "/v1/query", query)
		if err != nil {
			return err
		}
		answers = append(answers, reply.Value)
	}
	keys := query.GroupBy
	if query.Granularity != "" {
		keys = append([]string{"time"}, keys...)
	}
	changes := differingRows(answers[0], answers[1], keys)
	return out.printValue(tableOf(changes), map[string]any{"from": diff.From.Number, "to": diff.To.Number, "rows": changes.Rows})
}

// differingRows pairs the rows of two answers by their keys. Where a row is absent, its metrics are null.
func differingRows(before, after client.Answer, keys []string) (changes client.Answer) {
	var metrics []client.Column
	for _, c := range after.Meta.Columns {
		if slices.Contains(keys, c.Name) {
			changes.Meta.Columns = append(changes.Meta.Columns, c)
			continue
		}
		metrics = append(metrics, c)
		changes.Meta.Columns = append(changes.Meta.Columns, client.Column{Name: c.Name + "_before"}, client.Column{Name: c.Name + "_after"})
	}
	changes.Rows = []answerRow{}
	compare := func(either, old, now answerRow) {
		row, differs := answerRow{}, old == nil || now == nil
		for _, key := range keys {
			row[key] = either[key]
		}
		for _, m := range metrics {
			row[m.Name+"_before"], row[m.Name+"_after"] = old[m.Name], now[m.Name]
			differs = differs || !sameValue(m, old[m.Name], now[m.Name])
		}
		if differs {
			changes.Rows = append(changes.Rows, row)
		}
	}
	keyOf := func(row answerRow) (joined string) {
		for _, key := range keys {
			joined += string(row[key]) + "\n"
		}
		return joined
	}
	unpaired := map[string]answerRow{}
	for _, row := range before.Rows {
		unpaired[keyOf(row)] = row
	}
	for _, row := range after.Rows {
		compare(row, unpaired[keyOf(row)], row)
		delete(unpaired, keyOf(row))
	}
	for _, row := range before.Rows {
		if unpaired[keyOf(row)] != nil {
			compare(row, row, nil)
		}
	}
	return changes
}

func sameValue(metric client.Column, a, b json.RawMessage) bool {
	x, errA := strconv.ParseFloat(string(a), 64)
	y, errB := strconv.ParseFloat(string(b), 64)
	if metric.Type == column.Float().String() && errA == nil && errB == nil {
		return math.Abs(x-y) <= floatNoise*math.Abs(x)
	}
	return string(a) == string(b)
}
