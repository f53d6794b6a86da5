package main

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"
)

func tokenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "token",
		Short:   "Print a new random token",
		Long:    "Print a new random token. A server that has one asks every client for it, and may listen beyond loopback.",
		Example: "  export MILLRACE_TOKEN=$(millrace token)\n  millrace serve --listen 0.0.0.0:8080",
		Args:    names(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), rand.Text())
			return err
		},
	}
}
