package main

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/querylayer"
	"github.com/millrace/millrace/shared/runs"
)

const completionPatience = 2 * time.Second

// inertWord matches what no shell gives a meaning to.
var inertWord = regexp.MustCompile(`^[\w.-]+$`)

// lister asks a server for names. A call that fails leaves its reply empty, so errors need no handling.
// subject is the view or dataset that the command line names.
type lister func(ctx context.Context, c *client.Client, subject string) []string

// fromServer is silent about a server that is down, slow or refuses, since the user is in the middle of a line.
func fromServer(list lister) candidates {
	return func(command *cobra.Command, args []string) []string {
		c, err := connect(command)
		if err != nil {
			return nil
		}
		ctx := command.Context()
		if _, limited := ctx.Deadline(); !limited {
			var cancel func()
			ctx, cancel = context.WithTimeout(ctx, completionPatience)
			defer cancel()
		}
		return slices.DeleteFunc(list(ctx, c, subjectOf(command, args)), func(name string) bool { return !inertWord.MatchString(name) })
	}
}

func subjectOf(command *cobra.Command, args []string) string {
	if view, _ := command.Flags().GetString("view"); view != "" || len(args) == 0 {
		return view
	}
	return args[0]
}

func namesOf[T any](items []T, name func(T) string) (all []string) {
	for _, item := range items {
		all = append(all, name(item))
	}
	return all
}

func datasetNames(ctx context.Context, c *client.Client, _ string) []string {
	reply, _ := c.Datasets(ctx)
	return namesOf(reply.Value.Datasets, func(d querylayer.DatasetInfo) string { return d.Name })
}

func fieldNames(ctx context.Context, c *client.Client, dataset string) []string {
	reply, _ := c.Dataset(ctx, dataset)
	return namesOf(reply.Value.Fields, func(f querylayer.FieldInfo) string { return f.Name })
}

func viewNames(ctx context.Context, c *client.Client, _ string) []string {
	reply, _ := c.Views(ctx)
	return namesOf(reply.Value.Views, func(v querylayer.ViewInfo) string { return v.Name })
}

func termNames(ctx context.Context, c *client.Client, view string) (metrics, dimensions []string) {
	reply, _ := c.Views(ctx)
	name := func(term querylayer.TermInfo) string { return term.Name }
	for _, v := range reply.Value.Views {
		if v.Name == view {
			return namesOf(v.Metrics, name), namesOf(v.Dimensions, name)
		}
	}
	return nil, nil
}

func metricNames(ctx context.Context, c *client.Client, view string) []string {
	metrics, _ := termNames(ctx, c, view)
	return metrics
}

func dimensionNames(ctx context.Context, c *client.Client, view string) []string {
	_, dimensions := termNames(ctx, c, view)
	return dimensions
}

func sortKeys(ctx context.Context, c *client.Client, view string) []string {
	ascending := slices.Concat(termNames(ctx, c, view))
	return append(ascending, namesOf(ascending, func(name string) string { return "-" + name })...)
}

// historyIDs lists the newest "runs" or "snapshots".
func historyIDs(of string) lister {
	return func(ctx context.Context, c *client.Client, dataset string) []string {
		reply, _ := c.History(ctx, dataset, of, runs.Page{Limit: 20})
		return slices.Concat(
			namesOf(reply.Value.Runs, func(r runs.Run) string { return r.ID }),
			namesOf(reply.Value.Snapshots, func(s runs.Snapshot) string { return strconv.FormatInt(s.Number, 10) }))
	}
}

func loadIDs(ctx context.Context, c *client.Client, dataset string) []string {
	reply, _ := c.Loads(ctx, dataset)
	return namesOf(reply.Value.Loads, func(l runs.Load) string { return l.ID })
}

func ruleIDs(ctx context.Context, c *client.Client, dataset string) (ids []string) {
	reply, _ := c.Rules(ctx, dataset)
	for _, rule := range reply.Value.Rules {
		ids = append(ids, rule.ID)
	}
	return ids
}
