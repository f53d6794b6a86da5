package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/cmd/millrace/reload"
)

func reloadCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "reload",
		Short: "Make the server take up its edited configuration, without downtime",
		Long: `Make the server take up its edited configuration, without downtime.

The server reads its own file and lookups again. The plan is shown first, and only that plan is carried out.
The command returns once new and edited views are built over all history, and queries use them.`,
		Example: "  millrace reload --dry-run\n  millrace reload\n  millrace reload --plan 3f9a0c1d5e7b2468",
		Args:    exactly(0, "the server reads the file that it was started with"),
	}
	dryRun := command.Flags().Bool("dry-run", false, "show the plan, and change nothing")
	approved := command.Flags().String("plan", "", "go on only if the plan has this `ID`, as an earlier --dry-run showed it")
	out := newOutput(command)
	withServer(command, func(c *client.Client, _ []string) error {
		reply, err := c.Plan(command.Context())
		if err != nil {
			return err
		}
		plan := &reply.Value
		if *approved != "" && *approved != plan.ID {
			return fmt.Errorf("the configuration has changed since plan %s was made: see the new one with `millrace reload --dry-run`", *approved)
		}
		switch {
		case out.format == tableFormat:
			showPlan(command.OutOrStdout(), plan)
		case !*dryRun || out.format == csvFormat:
			showPlan(command.ErrOrStderr(), plan)
		}
		if !*dryRun {
			progress := startProgress(out)
			reply, err = applyPlan(c, progress, plan)
			if progress.stop(); err != nil {
				return err
			}
		}
		if out.format != tableFormat {
			return out.print(changesTable(reply.Value.Changes), reply.JSON)
		}
		if reply.Value.Applied && len(reply.Value.Changes) > 0 {
			_, err = fmt.Fprintln(command.OutOrStdout(), "reloaded")
		}
		return err
	})
	return command
}

func showPlan(w io.Writer, plan *reload.Plan) {
	fmt.Fprintln(w, escapeControls(fmt.Sprintf("plan %s for %s:\n  %s", plan.ID, plan.File, strings.Join(plan.Lines(), "\n  "))))
}

func applyPlan(c *client.Client, progress *progress, plan *reload.Plan) (client.Reply[reload.Plan], error) {
	ctx := progress.out.command.Context()
	progress.say("reloading")
	if len(plan.Recomputes) > 0 {
		progress.say("building views over all history; `millrace runs " + plan.Recomputes[0].Dataset + "` shows how far")
	}
	reply, err := c.Reload(ctx, plan.ID)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted: the server gives the reload up unless it has switched, and `millrace reload --dry-run` shows which")
	}
	return reply, err
}

func changesTable(changes []reload.Change) table {
	t := table{columns: []string{"action", "kind", "name", "detail"}}
	for _, c := range changes {
		t.rows = append(t.rows, []cell{text(c.Action), text(c.Kind), text(c.Name), text(c.Detail)})
	}
	return t
}
