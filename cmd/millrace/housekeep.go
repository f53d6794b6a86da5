package main

import (
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
)

func housekeepCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "housekeep DATASET",
		Short:   "Compact small files and remove unreachable ones now",
		Long:    "Do now what the server does by itself at every housekeeping.every: compact small master files,\nand remove the snapshots and files whose time has passed.",
		Example: "  millrace housekeep orders",
		Args:    names(1, 1),
	}
	out := newOutput(command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		reply, err := persist(progress, c, "housekeeping", func() (client.Reply[runs.Tidied], error) { return c.Housekeep(command.Context(), args[0]) })
		if err != nil {
			return err
		}
		did := reply.Value
		return out.printRecord(table{
			columns: []string{"dataset", "files_compacted", "files_written", "files_expired", "snapshots_deleted", "files_deleted", "bytes_freed"},
			rows: [][]cell{{
				text(args[0]), number(did.FilesCompacted), number(did.FilesWritten), number(did.FilesExpired),
				number(did.SnapshotsDeleted), number(did.FilesDeleted), number(did.BytesFreed),
			}},
		}, reply.JSON)
	})
	return command
}
