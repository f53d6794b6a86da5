package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/shared/config"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of millrace.yaml, for editors",
		Long: `Print the JSON Schema of millrace.yaml, for editors.

Save it beside the configuration, and start that with this line:

  # yaml-language-server: $schema=millrace.schema.json`,
		Example: "  millrace schema > millrace.schema.json",
		Args:    names(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			schema, err := config.JSONSchema()
			if err == nil {
				_, err = fmt.Fprintf(command.OutOrStdout(), "%s\n", schema)
			}
			return err
		},
	}
}
