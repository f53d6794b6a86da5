package main

import (
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
)

func acceptLossCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "accept-loss DATASET",
		Short: "Let queries go on without events that were lost before they were archived",
		Long: `Let queries go on without events that left Kafka, or were damaged in the log, before they were archived.

Until a loss is accepted, queries of the dataset fail and name it. A later loss must be accepted anew.`,
		Example: "  millrace accept-loss shop",
		Args:    names(1, 1),
	}
	out := newOutput(command)
	withServer(command, func(c *client.Client, args []string) error {
		reply, err := c.AcceptLoss(command.Context(), args[0])
		if err != nil {
			return err
		}
		return out.printRecord(table{columns: []string{"accepted_offsets"}, rows: [][]cell{{number(reply.Value.Offsets)}}}, reply.JSON)
	})
	return command
}
