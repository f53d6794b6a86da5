package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script that completes commands in bash, zsh or fish",
		Long: `Print the script that completes commands in bash, zsh or fish.

Names of datasets, views, metrics and the like come from the server that
--server or $` + serverVariable + ` names. Bash needs the package bash-completion.`,
		Example: `  source <(millrace completion bash)    # in ~/.bashrc
  source <(millrace completion zsh)     # in ~/.zshrc, after compinit
  millrace completion fish > ~/.config/fish/completions/millrace.fish`,
		Args: names(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			switch root, out := command.Root(), command.OutOrStdout(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return fmt.Errorf("cannot complete in the shell %q: use bash, zsh or fish", args[0])
		},
	}
}

// addCompletions completes each command's arguments by their names in its usage line, and its flags by theirs.
func addCompletions(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for _, command := range root.Commands() {
		command.ValidArgsFunction = completeArguments
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if complete := flagCompletion(command, flag); complete != nil {
				_ = command.RegisterFlagCompletionFunc(flag.Name, complete) // it fails only for a flag that is unknown, or has one
			}
		})
	}
}

// argumentNames returns DATASET and VALUE... for `erase DATASET --field FIELD VALUE...`.
func argumentNames(command *cobra.Command) (arguments []string) {
	words := strings.Fields(command.Use)
	for i := 1; i < len(words); i++ {
		if word := strings.Trim(words[i], "[]"); strings.HasPrefix(word, "--") {
			i++
		} else {
			arguments = append(arguments, word)
		}
	}
	return arguments
}

func completeArguments(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var name string
	for i, argument := range argumentNames(command) {
		if bare, repeats := strings.CutSuffix(argument, "..."); i == len(args) || repeats && i < len(args) {
			name = bare
		}
	}
	complete := cobra.NoFileCompletions
	switch name {
	case "DATASET":
		complete = one(fromServer(datasetNames))
	case "VIEW":
		complete = one(fromServer(viewNames))
	case "RUN", "SNAPSHOT":
		complete = one(fromServer(historyIDs(strings.ToLower(name) + "s")))
	case "LOAD":
		complete = one(fromServer(loadIDs))
	case "RULE":
		complete = one(fromServer(ruleIDs))
	case "SHELL":
		complete = one(words("bash zsh fish"))
	case "PLACE":
		complete = folders()
	case "FILE", "SAMPLE": // whose content, and not its name, tells its format
		complete = files()
	}
	return complete(command, args, typed)
}

// flagCompletion returns nil for a flag whose value cannot be foreseen.
func flagCompletion(command *cobra.Command, flag *pflag.Flag) cobra.CompletionFunc {
	if _, ofResults := flag.Value.(*format); ofResults {
		return one(words(strings.Join(formatName.FindAllString(flag.Usage, -1), " ")))
	}
	if choices, ok := flagChoices[flag.Name]; ok && flag.Value.Type() == "stringSlice" {
		return several(words(choices))
	} else if ok {
		return one(words(choices))
	}
	switch flag.Name {
	case "config":
		return files("yaml", "yml")
	case "ca-file":
		return files("pem", "crt", "cer")
	case "data-dir":
		return folders()
	case "dataset":
		if command.Flags().Lookup("config") == nil { // else it is one of that file's
			return several(fromServer(datasetNames))
		}
	case "view":
		return several(fromServer(viewNames))
	case "metrics":
		return several(fromServer(metricNames))
	case "group-by":
		return several(fromServer(dimensionNames))
	case "order-by":
		return several(fromServer(sortKeys))
	case "filter-null", "filter-not-null":
		return one(fromServer(dimensionNames))
	case "filter", "filter-not":
		return beforeValue(fromServer(dimensionNames))
	case "field":
		return one(fromServer(fieldNames))
	}
	if placeholder, _ := pflag.UnquoteUsage(flag); placeholder == "FILE" {
		return files()
	}
	return nil
}

// formatName finds the formats that a command prints, in its flag's help.
var formatName = regexp.MustCompile(`table|json|csv`)

// flagChoices holds the values of flags, by their names. Some take other values too.
var flagChoices = map[string]string{
	"format":      "ndjson json csv tsv parquet",
	"time-format": "iso epoch_s epoch_ms epoch_us epoch_ns",
	"decimal":     "point comma",
	"on-error":    "fail skip",
	"granularity": "auto 1m 5m 15m 1h 1d 1w 1mo 1q 1y",
	"compare":     "previous 1d 1w 1mo 1y",
	"week-start":  "monday sunday",
	"layer":       "batch speed",
	"role":        "ingest batch speed serving query",
	"scope":       "ingest read sensitive admin",
	"log-level":   "debug info warn error",
	"log-format":  "text json",
}

// candidates lists what a word may be, given the arguments before it.
type candidates func(command *cobra.Command, args []string) []string

func words(list string) candidates {
	return func(*cobra.Command, []string) []string { return strings.Fields(list) }
}

func one(list candidates) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return slices.DeleteFunc(list(command, args), func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveNoFileComp
	}
}

// several completes the last item of a list with commas.
func several(list candidates) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (lists []string, _ cobra.ShellCompDirective) {
		chosen := typed[:strings.LastIndex(typed, ",")+1]
		for _, word := range list(command, args) {
			if strings.HasPrefix(chosen+word, typed) && !slices.Contains(strings.Split(chosen, ","), word) {
				lists = append(lists, chosen+word)
			}
		}
		return lists, cobra.ShellCompDirectiveNoFileComp
	}
}

// beforeValue completes the start of NAME=VALUE.
func beforeValue(list candidates) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		starts, directive := one(list)(command, args, typed)
		for i := range starts {
			starts[i] += "="
		}
		return starts, directive | cobra.ShellCompDirectiveNoSpace
	}
}

func files(extensions ...string) cobra.CompletionFunc {
	if len(extensions) == 0 {
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

func folders() cobra.CompletionFunc {
	return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
}
