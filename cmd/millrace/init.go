package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace/millrace/cmd/millrace/shell"
	"github.com/millrace/millrace/querylayer/proposal"
)

// initFlags are the flags of millrace init.
type initFlags struct {
	proposal.Options
	config       string
	print, force bool
}

func initCommand() *cobra.Command {
	var f initFlags
	command := &cobra.Command{
		Use:   "init FILE",
		Short: "Propose a configuration from a sample of events",
		Long: `Propose a configuration from a sample of events: the time, the fields' types and a first view.

FILE is any that "millrace load" reads, or - for standard input. No server is needed.`,
		Example: `  millrace init orders.ndjson
  millrace init export.csv --dataset orders --time 'Order Date' --time-format '%d/%m/%Y' --timezone Europe/London
  produce-orders | head -1000 | millrace init - --dataset orders --print`,
		Args: exactly(1, "give one file, and name the dataset with --dataset"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, args[0]) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.config, "config", defaultConfig, "the `FILE` to write")
	flags.BoolVar(&f.force, "force", false, "replace that file if it exists")
	flags.BoolVar(&f.print, "print", false, "write to standard output instead")
	flags.StringVar(&f.Dataset, "dataset", "", "the dataset's `NAME` (default: from the file's)")
	flags.StringVar(&f.Time, "time", "", "the `KEY` or column that holds an event's time")
	flags.StringVar(&f.Timezone, "timezone", "", "the IANA `ZONE` of times without an offset (default UTC)")
	flags.IntVar(&f.Rows, "rows", proposal.DefaultRows, "look at the first `N` rows")
	addFormatFlags(flags, &f.File)
	return command
}

func (f *initFlags) run(command *cobra.Command, sample string) error {
	out := &output{command: command}
	if f.print = f.print || f.config == "-"; !f.print {
		if err := f.checkTarget(sample); err != nil {
			return err
		}
	}
	if f.File.Name = sample; sample == "-" {
		f.File.Name = ""
	}
	p, err := f.propose(command, sample)
	if err != nil {
		return err
	}
	report := command.OutOrStdout()
	if f.print {
		_, err = io.WriteString(report, p.Config)
		report = command.ErrOrStderr()
	} else if err = f.write(p.Config); err == nil {
		fmt.Fprintf(report, "Wrote %s, with the dataset %s and the view %s.\n", escapeControls(f.config), p.Dataset, p.View)
	}
	if err != nil {
		return err
	}
	for _, note := range p.Notes {
		out.tell("note: %s", note)
	}
	fmt.Fprintf(report, "Rows tried: %d accepted, %d rejected.\n\nNext:\n%s", p.Accepted, p.Rejected, escapeControls(f.nextCommands(command.Flags(), sample, p)))
	return nil
}

// checkTarget refuses before the sample is read, which may be possible only once.
func (f *initFlags) checkTarget(sample string) error {
	target, err := os.Stat(f.config)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if source, sampleErr := os.Stat(sample); err == nil && sampleErr == nil && os.SameFile(source, target) {
		return fmt.Errorf("cannot write %s: it is the sample; name another file with --config", f.config)
	}
	if err == nil && !f.force {
		return fmt.Errorf("cannot write %s: it exists; replace it with --force, name another with --config, or see the proposal with --print", f.config)
	}
	return err
}

func (f *initFlags) write(text string) error {
	mode := os.O_EXCL
	if f.force {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(f.config, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write the configuration: %w", err)
	}
	return nil
}

// propose keeps what it reads of the sample, since a proposal takes several passes and a pipe gives one.
func (f *initFlags) propose(command *cobra.Command, sample string) (*proposal.Proposal, error) {
	source, err := openSample(command, sample)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if info, err := os.Stat(sample); sample != "-" && err == nil && info.Mode().IsRegular() {
		return proposal.Make(command.Context(), func() (io.ReadCloser, error) { return os.Open(sample) }, f.Options)
	}
	kept, err := os.CreateTemp("", "millrace-init-")
	if err != nil {
		return nil, fmt.Errorf("cannot keep a copy of the sample: %w", err)
	}
	defer os.Remove(kept.Name())
	defer kept.Close()
	return proposal.Make(command.Context(), func() (io.ReadCloser, error) {
		size, err := kept.Seek(0, io.SeekEnd)
		return io.NopCloser(io.MultiReader(io.NewSectionReader(kept, 0, size), io.TeeReader(source, kept))), err
	}, f.Options)
}

func (f *initFlags) nextCommands(flags *pflag.FlagSet, sample string, p *proposal.Proposal) string {
	var config, skip, groups string
	if f.config != defaultConfig && !f.print {
		config = " --config " + shell.Word(f.config)
	}
	file := shell.Word(sample)
	if sample == "-" {
		file = "FILE"
	} else if strings.HasPrefix(sample, "-") {
		file = shell.Word("./" + sample)
	}
	for _, name := range []string{"format", "delimiter", "decimal", "encoding"} {
		if flag := flags.Lookup(name); flag.Changed {
			file += " --" + name + " " + shell.Word(flag.Value.String())
		}
	}
	if p.Rejected > 0 {
		skip = " --on-error skip"
	}
	if len(p.Dimensions) > 0 {
		groups = " --group-by " + p.Dimensions[0]
	}
	return fmt.Sprintf("  millrace check %s%s\n  millrace serve%[2]s    # with the console at %[7]s; then, in another terminal:\n"+
		"  millrace load %[3]s %[1]s%[4]s\n  millrace query %s%s\n", file, config, p.Dataset, skip, p.View, groups, defaultServer)
}
