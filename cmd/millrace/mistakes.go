package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
)

// hintTimeout keeps the search for a hint from holding up an error.
const hintTimeout = 2 * time.Second

// exactly is names for a command that is often given more, and advice says what to write instead.
func exactly(count int, advice string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) > count {
			return usageError(command, fmt.Errorf("%q is one argument too many: %s", args[count], advice))
		}
		return names(count, count)(command, args)
	}
}

// withReloadHint adds to a refusal that the server's file has edits which are not in force, if the caller may know that.
func withReloadHint(ctx context.Context, c *client.Client, err error) error {
	if !client.HasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	if plan, planErr := c.Plan(ctx); planErr == nil && len(plan.Value.Changes) > 0 {
		return fmt.Errorf("%w\n%s has edits that are not in force: `millrace reload` applies them", err, plan.Value.File)
	}
	return err
}
