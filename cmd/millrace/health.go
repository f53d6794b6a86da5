package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
)

func healthCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "health",
		Short:   "Exit with 0 if a server is ready, and otherwise say why not",
		Example: "  millrace health --server http://127.0.0.1:8080\n  millrace health --server https://localhost:8080 --ca-file ca.pem",
		Args:    names(0, 0),
	}
	withServer(command, func(c *client.Client, _ []string) error {
		err := c.Ready(command.Context())
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), "ready")
		}
		return err
	})
	return command
}
