package main

import (
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/node"
)

func sparkTaskCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "spark-task",
		Short:  "Do one task of a batch run, as a Spark executor pipes it in",
		Hidden: true,
		Args:   names(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return node.ServeTask(command.Context(), command.InOrStdin(), command.OutOrStdout())
		},
	}
}
