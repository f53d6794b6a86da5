package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/spf13/cobra"
)

// invocation finds millrace within a line of shell, with its arguments up to the next operator or comment.
var invocation = regexp.MustCompile(`(?m)(?:^|[\s(]|\./)millrace ([a-z](?:'[^']*'|"(?:\\.|[^"])*"|[^'"|&;<>()#\n])*)`)

func invocations(shell string) (lines []string) {
	for _, found := range invocation.FindAllStringSubmatch(strings.ReplaceAll(shell, "\\\n", ""), -1) {
		lines = append(lines, found[1])
	}
	return lines
}

// findCommand returns the command that a line names, and the words that are left for it.
func findCommand(line string) (*cobra.Command, []string, error) {
	words, err := shlex.Split(line)
	if err != nil {
		return nil, nil, err
	}
	root := rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	command, words, err := root.Find(words)
	if err == nil {
		command.InitDefaultHelpFlag()
		command.InitDefaultVersionFlag()
	}
	return command, words, err
}

// parse judges a line as far as that is done before its command runs.
func parse(line string) (*cobra.Command, error) {
	command, words, err := findCommand(line)
	if err == nil {
		err = command.ParseFlags(words)
	}
	if err == nil && !command.Flags().Changed("help") {
		err = command.ValidateArgs(command.Flags().Args())
	}
	return command, err
}

// parseMention judges a command that a sentence names, and so may lack arguments or have placeholders.
func parseMention(line string) error {
	command, words, err := findCommand(line)
	for _, word := range words {
		flag, _, _ := strings.Cut(word, "=")
		if name, isFlag := strings.CutPrefix(flag, "--"); err == nil && isFlag && command.Flags().Lookup(name) == nil {
			err = fmt.Errorf("unknown flag: %s", flag)
		}
	}
	return err
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	root := rootCommand()
	for _, command := range append(root.Commands(), root) {
		shown := command == root || command.Hidden
		for _, line := range invocations(command.Example) {
			called, err := parse(line)
			if err != nil {
				t.Errorf("the example `millrace %s`: %v", line, err)
			}
			shown = shown || err == nil && slices.Contains(strings.Fields(called.CommandPath())[1:], command.Name())
		}
		if !shown || command.Short == "" {
			t.Errorf("%s needs a Short, and an Example that calls it", command.Name())
		}
	}
}

func TestCommandsOfTheManualParse(t *testing.T) {
	mentioned := ""
	for _, name := range manual() {
		p := readPage(name)
		for _, b := range p.blocks {
			for _, s := range b.steps() {
				for _, line := range invocations(s.line) {
					if _, err := parse(line); err != nil {
						t.Errorf("%s: millrace %s: %v", name, line, err)
					}
				}
			}
		}
		for _, span := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
			for _, line := range invocations(span[1]) {
				if err := parseMention(line); err != nil {
					t.Errorf("%s: `%s`: %v", name, span[1], err)
				}
			}
			mentioned += " " + span[1] + " "
		}
	}
	for _, command := range rootCommand().Commands() {
		if !command.Hidden && !strings.Contains(mentioned, " "+command.Name()+" ") {
			t.Errorf("the manual does not mention the command %s", command.Name())
		}
	}
}

func TestWrongLinesDoNotParse(t *testing.T) {
	for _, shell := range []string{"millrace qeury sales", "x | millrace load orders > out", "a=$(millrace query sales --groupby a)", "millrace query sales --limit many"} {
		if _, err := parse(invocations(shell)[0]); err == nil {
			t.Errorf("%s parses", shell)
		}
	}
}
