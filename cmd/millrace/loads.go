package main

import (
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
)

func loadsCommand() *cobra.Command {
	return listCommand(&cobra.Command{
		Use:     "loads DATASET",
		Short:   "List a dataset's loads, newest first",
		Example: "  millrace loads orders",
	}, (*client.Client).Loads, func(list struct{ Loads []runs.Load }) table { return loadTable(list.Loads...) })
}

func undoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "undo DATASET LOAD",
		Short: "Take a load's events out of all answers",
		Long: `Take a load's events out of all answers. The file can then be loaded anew.

Undoing a replacement undoes all its files, and brings back the events that they replaced.
An unfinished load is dropped. "millrace loads" lists the ids.`,
		Example: "  millrace undo orders 5c1e0f6f3d0a4b7e9a21c8d47be3f902",
		Args:    names(2, 2),
	}
	out := newOutput(command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		reply, err := persist(progress, c, "undoing the load", func() (client.Reply[runs.Load], error) {
			return c.UndoLoad(command.Context(), args[0], args[1])
		})
		if err != nil {
			return err
		}
		return out.printRecord(loadTable(reply.Value), reply.JSON)
	})
	return command
}

func loadTable(loads ...runs.Load) table {
	t := table{columns: []string{"load", "state", "accepted", "rejected", "first_event_at", "last_event_at", "loaded_at", "file"}}
	for _, l := range loads {
		t.rows = append(t.rows, []cell{
			text(l.ID), text(string(l.State)), number(l.Accepted), number(l.Rejected), instant(l.FirstEvent), instant(l.LastEvent), instant(&l.LoadedAt), optional(l.File),
		})
	}
	return t
}
