package main

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/shared/config"
)

func tokenCommand() *cobra.Command {
	var scopes, datasets, views []string
	command := &cobra.Command{
		Use:   "token [NAME]",
		Short: "Print a new random token",
		Long: "Print a new random token. A server that has one asks every client for a token, and may listen beyond loopback.\n" +
			"With a name it is a client's token, and the lines that declare it in the configuration go to standard error.",
		Example: "  export MILLRACE_TOKEN=$(millrace token)\n  millrace serve --listen 0.0.0.0:8080\n  millrace token grafana --scope read --view sales\n  millrace token checkout --scope ingest --dataset orders",
		Args:    names(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 && command.Flags().NFlag() > 0 {
				return errors.New("--scope, --dataset and --view are for a client's token: name it, as in `millrace token grafana --scope read`")
			}
			if len(scopes) == 0 {
				return errors.New("--scope is empty: give ingest, read, sensitive or admin")
			}
			for _, scope := range scopes {
				if _, err := config.ParseScope(scope); err != nil {
					return err
				}
			}
			token, rights := rand.Text(), "scopes: ["+strings.Join(scopes, ", ")+"]"
			for i, names := range [][]string{datasets, views} {
				if key := []string{"dataset", "view"}[i]; command.Flags().Changed(key) { // left out, an empty list would mean all
					rights += fmt.Sprintf(", %ss: [%s]", key, strings.Join(names, ", "))
				}
			}
			for _, name := range args {
				command.PrintErrf("# Add this to the configuration, and reload:\nauth:\n  tokens:\n    %q: {sha256: %x, %s}\n", name, sha256.Sum256([]byte(token)), rights)
			}
			_, err := fmt.Fprintln(command.OutOrStdout(), token)
			return err
		},
	}
	command.Flags().StringSliceVar(&scopes, "scope", []string{"read"}, "the `SCOPES` of a client's token: ingest, read, sensitive or admin")
	command.Flags().StringSliceVar(&datasets, "dataset", nil, "only the datasets with these `NAMES`, and their views (default all)")
	command.Flags().StringSliceVar(&views, "view", nil, "only the views with these `NAMES`, without SQL")
	return command
}
