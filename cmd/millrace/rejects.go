package main

import (
	"bytes"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
)

// rawPage is small because each reject may take a megabyte.
const rawPage = 200

func rejectsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rejects DATASET",
		Short: "List the events that were not accepted, or replay them",
		Long: `List the events that were not accepted, newest first, with the reason for each.

After a fix to the configuration, --replay loads those that now fit; none counts twice.
Where the events themselves are wrong, --raw prints them to be edited and loaded.`,
		Example: `  millrace rejects orders
  millrace rejects orders --replay --time-format epoch_ms --dry-run
  millrace rejects orders --raw > rejects.ndjson`,
		Args: names(1, 1),
	}
	page, flags := addPageFlags(command), command.Flags()
	raw := flags.Bool("raw", false, "print as NDJSON the events that were not replayed: all of them, unless --limit is given")
	replaying := flags.Bool("replay", false, "load those that fit today's configuration")
	var replay client.Replay
	flags.StringVar(&replay.TimeFormat, "time-format", "", "with --replay: the `FORMAT` of their times")
	flags.BoolVar(&replay.DryRun, "dry-run", false, "with --replay: count them, and load none")
	out := newOutput(command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		switch {
		case *replaying && (*raw || flags.Changed("limit") || page.Before != ""):
			return usageError(command, errors.New("--replay reads all the rejects, and does not go with --raw, --limit or --before"))
		case *replaying:
			return replayRejects(out, progress, c, args[0], replay)
		case replay != client.Replay{}:
			return usageError(command, errors.New("--time-format and --dry-run belong to --replay"))
		case *raw:
			return printRawRejects(out, c, args[0], *page)
		}
		return printHistory(out, c, args[0], *page, rejectTable)
	})
	return command
}

func rejectTable(history client.History) table {
	t := table{columns: []string{"reject", "received_at", "replayed", "line", "field", "reason", "raw"}}
	for _, r := range history.Rejects {
		replayed := "no"
		if r.Replayed {
			replayed = "yes"
		}
		t.rows = append(t.rows, []cell{number(r.Number), instant(&r.Received), text(replayed), number(r.Line), optional(r.Field), text(r.Reason), text(r.Raw)})
	}
	return t
}

func printRawRejects(out *output, c *client.Client, dataset string, page runs.Page) error {
	limited, left := out.command.Flags().Changed("limit"), page.Limit
	for page.Limit = rawPage; ; {
		reply, err := c.History(out.command.Context(), dataset, "rejects", page)
		if err != nil {
			return err
		}
		for _, r := range reply.Value.Rejects {
			if r.Replayed {
				continue
			}
			if left--; limited && left < 0 {
				return nil
			}
			if err := writeRaw(out.command.OutOrStdout(), r); err != nil {
				return err
			}
		}
		if page.Before = reply.Value.Before(); page.Before == "" {
			return nil
		}
	}
}

// writeRaw puts a reject on one line: in JSON, a line break can only be white space.
func writeRaw(w io.Writer, r runs.Reject) error {
	raw := r.RawBase64
	if raw == nil {
		raw = []byte(r.Raw)
	}
	line := string(bytes.Join(bytes.FieldsFunc(raw, func(r rune) bool { return r == '\r' || r == '\n' }), []byte{' '}))
	if isTerminal(w) {
		line = escapeControls(line)
	}
	_, err := io.WriteString(w, line+"\n")
	return err
}

func replayRejects(out *output, progress *progress, c *client.Client, dataset string, replay client.Replay) error {
	reply, err := persist(progress, c, "replaying the rejects", func() (client.Reply[runs.Replayed], error) {
		return c.ReplayRejects(out.command.Context(), dataset, replay)
	})
	if err != nil {
		return err
	}
	var load cell
	if replay.DryRun {
		load = text("(dry run)")
	} else if reply.Value.Load != nil {
		load = text(reply.Value.Load.ID)
	}
	return out.print(table{
		columns: []string{"replayed", "still_rejected", "load"},
		rows:    [][]cell{{number(reply.Value.Replayed), number(reply.Value.StillRejected), load}},
	}, reply.JSON)
}
