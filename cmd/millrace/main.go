// Command millrace is a real-time analytics service, and its command-line client.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run carries out a command line, and returns its exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, client.ErrNoAnswer) {
		err = fmt.Errorf("%w: start one with `millrace serve` or `millrace demo`, or name another with --server", err)
	}
	fmt.Fprintln(stderr, "millrace:", escapeControls(err.Error()))
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	return 1
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "millrace",
		Short:         "Real-time analytics over event streams, in one binary",
		Example:       "  millrace demo\n  millrace query sales --group-by country --order-by -revenue --limit 5",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(serveCommand(), queryCommand(), sqlCommand(), statusCommand(), recomputeCommand(), demoCommand(), trafficCommand())
	root.AddCommand(healthCommand(), tokenCommand(), acceptLossCommand())
	root.AddCommand(initCommand(), checkCommand())
	root.AddCommand(loadCommand(), loadsCommand(), undoCommand(), excludeCommand(), rulesCommand(), withdrawCommand(), rejectsCommand())
	root.AddCommand(eraseCommand(), erasuresCommand(), runsCommand(), cancelCommand(), snapshotsCommand(), diffCommand(), verifyCommand(), housekeepCommand())
	root.AddCommand(reloadCommand(), jobCommand(), sparkTaskCommand(), replayCommand())
	root.AddCommand(backupCommand(), restoreCommand())
	return root
}

func usageError(command *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
}

// names accepts from least to most arguments, none of them empty.
func names(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most || slices.Contains(args, "") {
			return usageError(command, fmt.Errorf("the usage is `%s`", command.UseLine()))
		}
		return nil
	}
}
