package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/params"
)

const asOfUsage = "the batch answer as it stood at a `SNAPSHOT`: its number, or a time"

func queryCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "query VIEW",
		Short: "Ask a view for metrics",
		Long: `Ask a view for metrics. With no flags: every metric, over all time, in one row.

A TIME is RFC 3339, a date, epoch milliseconds, or relative: now-24h, now/d, now-1mo/mo.`,
		Example: `  millrace query sales
  millrace query sales --metrics orders,revenue --group-by country --order-by -revenue --limit 5
  millrace query sales --from now-7d/d --granularity 1d --format csv > week.csv
  millrace query sales --filter country=DE --filter country=FR --filter-not device=tablet
  millrace query sales --group-by device --filter-null country
  millrace query sales --as-of now-1d`,
		Args: exactly(1, "give one view, and its metrics with --metrics"),
	}
	var params engine.Params
	addQueryFlags(command.Flags(), &params)
	out := newOutput(command)
	withServer(command, func(c *client.Client, args []string) error {
		if params.View = args[0]; strings.Contains(params.View, " ") {
			return usageError(command, errors.New("give the name of a view, or run a statement with `millrace sql`"))
		}
		return out.answer(c, "/v1/query", params)
	})
	return command
}

// addQueryFlags adds a flag for each key of a query. Judging the values is left to the server.
func addQueryFlags(flags *pflag.FlagSet, p *engine.Params) {
	flags.StringSliceVar(&p.Metrics, "metrics", nil, "the `NAMES` of the metrics to show (default all)")
	flags.StringSliceVar(&p.GroupBy, "group-by", nil, "the `NAMES` of the dimensions to group by")

	flags.StringVar((*string)(&p.From), "from", "", "the `TIME` at which the range starts")
	flags.StringVar((*string)(&p.To), "to", "", "the `TIME` before which the range ends")
	flags.StringVar((*string)(&p.Through), "through", "", "the last `DATE` of the range, in place of --to")
	flags.BoolVar(&p.Align, "align", false, "widen the range to the view's grain")
	flags.StringVar(&p.Granularity, "granularity", "", "a row for each `PERIOD`: 5m, 1h, 1d, 1w, 1mo, ... or auto")
	flags.Func("max-points", "at most `N` periods, with --granularity auto", optionalCount(&p.MaxPoints))
	flags.StringVar(&p.Timezone, "timezone", "", "the IANA `ZONE` of dates and periods (default UTC)")
	flags.StringVar(&p.WeekStart, "week-start", "", "the `DAY` that starts a week: monday (default) or sunday")
	flags.BoolVar(&p.Fill, "fill", false, "show empty periods too")
	flags.StringVar(&p.Compare, "compare", "", "add the change since a `PERIOD` earlier, or since the previous range with \"previous\"")

	flags.Func("filter", "keep only `DIMENSION=VALUE`; repeat it for more values or dimensions", listValue(&p.Filter))
	flags.Func("filter-null", "like --filter, for null in a `DIMENSION`", listNull(&p.Filter))
	flags.Func("filter-not", "drop `DIMENSION=VALUE`; may be repeated", listValue(&p.FilterNot))
	flags.Func("filter-not-null", "like --filter-not, for null in a `DIMENSION`", listNull(&p.FilterNot))
	flags.StringVar(&p.Where, "where", "", "an `SQL` condition on dimensions")
	flags.StringVar(&p.Having, "having", "", "an `SQL` condition on metrics")

	flags.StringSliceVar(&p.OrderBy, "order-by", nil, "the `NAMES` of the columns to sort by; -name descends")
	flags.Func("limit", "show at most `N` rows", optionalCount(&p.Limit))
	flags.Int64Var(&p.Offset, "offset", 0, "skip the first `N` rows")
	flags.Func("top", "keep the `N` groups that lead over the whole range", optionalCount(&p.Top))

	flags.StringVar(&p.Layer, "layer", "", "only one `LAYER`'s share: batch or speed")
	flags.StringVar((*string)(&p.AsOf), "as-of", "", asOfUsage)
	p.Scan = flags.Bool("scan", true, "read raw events where the view is not enough; --scan=false fails instead")
	flags.BoolVar(&p.AllowStale, "allow-stale", false, "answer, with a warning, even if events are missing")
}

func optionalCount(into **int64) func(string) error {
	return func(digits string) error {
		n, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			return errors.New("give a whole number")
		}
		*into = &n
		return nil
	}
}

func listValue(filter *params.Filter) func(string) error {
	return func(pair string) error {
		dimension, value, found := strings.Cut(pair, "=")
		if !found {
			return errors.New("write DIMENSION=VALUE, as in country=DE")
		}
		addToFilter(filter, dimension, value)
		return nil
	}
}

func listNull(filter *params.Filter) func(string) error {
	return func(dimension string) error {
		addToFilter(filter, dimension, nil)
		return nil
	}
}

func addToFilter(filter *params.Filter, dimension string, value any) {
	if *filter == nil {
		*filter = params.Filter{}
	}
	(*filter)[dimension] = append((*filter)[dimension], value)
}
