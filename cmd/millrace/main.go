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
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/spelling"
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
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if command == root && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		err = unknownCommand(root, args[0])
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
		Version:       versionLine(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(usageError)
	root.SetVersionTemplate("millrace {{.Version}}\n")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Start", demoCommand(), trafficCommand(), initCommand(), checkCommand(), serveCommand())
	group("Load and query", loadCommand(), loadsCommand(), queryCommand(), sqlCommand())
	group("Change and recompute", reloadCommand(), replayCommand(), recomputeCommand(), runsCommand(), cancelCommand(), jobCommand(), sparkTaskCommand())
	group("Look back", snapshotsCommand(), diffCommand(), verifyCommand())
	group("Repair", rejectsCommand(), undoCommand(), excludeCommand(), rulesCommand(), withdrawCommand(), eraseCommand(), erasuresCommand(), acceptLossCommand())
	group("Operate", statusCommand(), healthCommand(), tokenCommand(), housekeepCommand(), backupCommand(), restoreCommand())
	group("This program", versionCommand(), completionCommand(), schemaCommand())
	root.SetHelpCommandGroupID("This program")
	addCompletions(root)
	return root
}

func unknownCommand(root *cobra.Command, name string) error {
	return usageError(root, fmt.Errorf("unknown command %q%s", name, suggestion("", name, namesOf(root.Commands(), (*cobra.Command).Name))))
}

func usageError(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var known []string
		command.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
		err = fmt.Errorf("%w%s", err, suggestion("--", unknown.GetSpecifiedName(), known))
	}
	return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
}

func suggestion(prefix, word string, known []string) string {
	if nearest := spelling.Nearest(word, known); nearest != "" {
		return " (did you mean " + prefix + nearest + "?)"
	}
	return ""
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
