package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
)

// listCommand completes a command that prints one of a dataset's lists.
func listCommand[T any](command *cobra.Command, fetch func(*client.Client, context.Context, string) (client.Reply[T], error), tabulate func(T) table) *cobra.Command {
	command.Args = names(1, 1)
	out := newOutput(command)
	withServer(command, func(c *client.Client, args []string) error {
		reply, err := fetch(c, command.Context(), args[0])
		if err != nil {
			return err
		}
		return out.print(tabulate(reply.Value), reply.JSON)
	})
	return command
}

// addPageFlags gives a command that lists a history the flags that choose a page.
func addPageFlags(command *cobra.Command) *runs.Page {
	page := &runs.Page{}
	command.Flags().IntVar(&page.Limit, "limit", 20, "list at most `N`, up to 1000")
	command.Flags().StringVar(&page.Before, "before", "", "list only those before this `ID`")
	return page
}

// printHistory prints a page of the history that a command is named after, and says how to get the next.
func printHistory(out *output, c *client.Client, dataset string, page runs.Page, tabulate func(client.History) table) error {
	reply, err := c.History(out.command.Context(), dataset, out.command.Name(), page)
	if err == nil {
		err = out.print(tabulate(reply.Value), reply.JSON)
	}
	if before := reply.Value.Before(); before != "" && out.format != jsonFormat {
		out.tell("there are more: add --before %s", before)
	}
	return err
}

func snapshotsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "snapshots DATASET",
		Short:   "List the snapshots that --as-of and diff can look back to",
		Example: "  millrace snapshots orders\n  millrace snapshots orders --before 120 --limit 100",
		Args:    names(1, 1),
	}
	page, out := addPageFlags(command), newOutput(command)
	withServer(command, func(c *client.Client, args []string) error {
		return printHistory(out, c, args[0], *page, func(history client.History) table {
			t := table{columns: []string{"snapshot", "created_at", "events", "days", "view_bytes", "views"}}
			for _, s := range history.Snapshots {
				t.rows = append(t.rows, []cell{
					number(s.Number), instant(&s.Created), number(s.Events), number(s.Days), number(s.ViewBytes), optional(strings.Join(s.Views, ", ")),
				})
			}
			return t
		})
	})
	return command
}
