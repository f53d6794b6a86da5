package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
)

func eraseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "erase DATASET --field FIELD VALUE...",
		Short: "Remove a person's events for good",
		Long: `Remove for good the events in which a field has one of the values: from master data, views,
older snapshots, rejects and caches. It cannot be undone.

The command first counts the events, and asks. Its report says what remains beyond reach.`,
		Example: `  millrace erase orders --field user_id u-1042 --dry-run
  millrace erase orders --field user_id u-1042 u-2210 --reason "request 311" --yes`,
		Args: names(2, math.MaxInt),
	}
	erase := client.Erase{ID: uuid.NewString()} // the same in every try
	flags := command.Flags()
	flags.StringVar(&erase.Field, "field", "", "the `FIELD` that names the person, or an expression")
	flags.StringVar(&erase.Reason, "reason", "", "a `TEXT` to keep with the report; it should not name the person")
	flags.BoolVar(&erase.DryRun, "dry-run", false, "count the events, and erase none")
	yes := flags.Bool("yes", false, "do not ask")
	out := newOutput(command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		if erase.Values = args[1:]; erase.Field == "" {
			return usageError(command, errors.New("name the field that holds the values with --field"))
		}
		step := "erasing"
		if erase.DryRun {
			step = "counting"
		} else if !*yes {
			if err := confirmErasure(out, c, args[0], erase); err != nil {
				return err
			}
		}
		reply, err := persist(progress, c, step, func() (client.Reply[runs.Erasure], error) { return c.Erase(command.Context(), args[0], erase) })
		if err == nil {
			err = out.printRecord(erasureTable(reply.Value), reply.JSON)
		}
		out.list("done", reply.Value.Done)
		out.list("remains", reply.Value.Remains)
		return err
	})
	return command
}

func confirmErasure(out *output, c *client.Client, dataset string, erase client.Erase) error {
	ctx := out.command.Context()
	erase.DryRun = true
	reply, err := c.Erase(ctx, dataset, erase)
	if err != nil {
		return err
	}
	for _, sentence := range reply.Value.Remains {
		out.tell("this will remain: %s", sentence)
	}
	fmt.Fprintf(out.command.ErrOrStderr(), "This erases %d events and %d rejects of %s for good. Type yes to go on: ",
		reply.Value.Events, reply.Value.Rejects, dataset)
	answer := make(chan string, 1)
	go func() { // a read cannot be interrupted
		line, _ := bufio.NewReader(out.command.InOrStdin()).ReadString('\n') // no answer is no
		answer <- line
	}()
	var line string
	select {
	case line = <-answer:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") || !isTerminal(out.command.InOrStdin()) { // nothing has ended the question's line
		fmt.Fprintln(out.command.ErrOrStderr())
	}
	if !strings.EqualFold(strings.TrimSpace(line), "yes") {
		return errors.New("nothing was erased: answer yes, or give --yes")
	}
	return nil
}

func erasuresCommand() *cobra.Command {
	return listCommand(&cobra.Command{
		Use:     "erasures DATASET",
		Short:   "List the reports of past erasures",
		Example: "  millrace erasures orders --format json",
	}, (*client.Client).Erasures, func(list struct{ Erasures []runs.Erasure }) table { return erasureTable(list.Erasures...) })
}

func erasureTable(erasures ...runs.Erasure) table {
	t := table{columns: []string{"erasure", "state", "field", "events", "rejects", "files_rewritten", "snapshots_deleted", "files_deleted", "finished_at", "reason"}}
	for _, e := range erasures {
		id := text(e.ID)
		if e.State == runs.ErasureChecked {
			id = text("(dry run)")
		}
		t.rows = append(t.rows, []cell{
			id, text(e.State), text(e.Field), number(e.Events), number(e.Rejects),
			number(e.FilesRewritten), number(e.SnapshotsDeleted), number(e.FilesDeleted), instant(&e.Finished), optional(e.Reason),
		})
	}
	return t
}
