package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/version"
)

func versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "version",
		Short:   "Show this program's version, commit and platform",
		Example: "  millrace version\n  millrace version --format json",
		Args:    names(0, 0),
	}
	out := newOutput(command)
	command.RunE = func(*cobra.Command, []string) error {
		build := version.Current()
		var commit, modified cell
		if build.Commit != "" {
			commit, modified = text(build.Commit), text(strconv.FormatBool(build.Modified))
		}
		t := table{
			columns: []string{"version", "commit", "modified", "go", "platform"},
			rows:    [][]cell{{text(build.Version), commit, modified, text(build.Go), text(build.Platform)}},
		}
		if out.format == tableFormat {
			t = t.transposed()
		}
		return out.printValue(t, build)
	}
	return command
}

// versionLine is what --version prints after the program's name.
func versionLine() string {
	build := version.Current()
	return fmt.Sprintf("%s %s %s", build.Version, build.Go, build.Platform)
}
