package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rules"
)

func excludeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "exclude DATASET",
		Short: "Keep bad events out of all answers, by a rule",
		Long: `Keep the events of a range that meet a condition out of all answers, also those that arrive later.

Master data stays as it is, and "millrace withdraw" brings the events back.`,
		Example: `  millrace exclude orders --from 2026-03-02 --to 2026-03-03 --where "shop = 'berlin'" --dry-run
  millrace exclude orders --where "user_id like 'loadtest-%'" --reason "load test"`,
		Args: names(1, 1),
	}
	var events client.Selection
	addSelectionFlags(command.Flags(), &events)
	command.Flags().BoolVar(&events.KeepSealed, "keep-sealed", false, "leave the views of days whose raw events have expired as they are")
	dryRun := command.Flags().Bool("dry-run", false, "count the events, and make no rule")
	out := newOutput(command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		if events.From == "" && events.To == "" && events.Where == "" {
			return usageError(command, errors.New("say which events to exclude, with --from and --to, --where, or all three"))
		}
		pinTimes(&events.From, &events.To)
		reply, err := persist(progress, c, "applying the rule", func() (client.Reply[rules.Rule], error) {
			return c.Exclude(command.Context(), args[0], events, *dryRun)
		})
		if err != nil {
			return err
		}
		t := ruleTable(reply.Value)
		if *dryRun {
			t.rows[0][0] = text("(dry run)")
		}
		return out.printRecord(t, reply.JSON)
	})
	return command
}

func addSelectionFlags(flags *pflag.FlagSet, events *client.Selection) {
	flags.StringVar(&events.From, "from", "", "the `TIME` at which the events' range starts: a UTC date, RFC 3339, or such as now-1d/d")
	flags.StringVar(&events.To, "to", "", "the `TIME` before which the range ends")
	flags.StringVar(&events.Where, "where", "", "an `SQL` condition on the events' fields")
	flags.StringVar(&events.Reason, "reason", "", "a `TEXT` to keep with the rule")
}

// pinTimes turns relative times into fixed ones, so that they mean the same in every request.
func pinTimes(times ...*string) {
	now := time.Now()
	for _, text := range times {
		// The server explains what cannot be read.
		if at, _, err := calendar.ParseInstant(*text, now, time.UTC, false); err == nil && strings.Contains(*text, "now") {
			*text = time.UnixMicro(at).UTC().Format(time.RFC3339Nano)
		}
	}
}

func rulesCommand() *cobra.Command {
	return listCommand(&cobra.Command{
		Use:     "rules DATASET",
		Short:   "List the rules that keep events out of answers",
		Example: "  millrace rules orders",
	}, (*client.Client).Rules, func(list struct{ Rules []rules.Rule }) table { return ruleTable(list.Rules...) })
}

func withdrawCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "withdraw DATASET RULE",
		Short:   "End a rule, so that its events count again",
		Long:    `End a rule that "millrace exclude" made, so that its events count again. "millrace rules" lists the ids.`,
		Example: "  millrace withdraw orders 3f9a61c2b07d84e5",
		Args:    names(2, 2),
	}
	out := newOutput(command)
	withPatientServer(out, func(c *client.Client, progress *progress, args []string) error {
		tries := 0
		reply, err := persist(progress, c, "withdrawing the rule", func() (client.Reply[rules.Rule], error) {
			tries++
			return c.Withdraw(command.Context(), args[0], args[1])
		})
		if err != nil && tries > 1 && problem.From(err).Status == http.StatusNotFound { // the try whose reply was lost did it
			out.tell("the rule %s is not in force", args[1])
			return nil
		}
		if err != nil {
			return err
		}
		t := ruleTable(reply.Value)
		t.columns[0] = "withdrawn"
		return out.printRecord(t, reply.JSON)
	})
	return command
}

func ruleTable(list ...rules.Rule) table {
	t := table{columns: []string{"rule", "kind", "from", "to", "where", "events", "reason", "created_at"}}
	for _, r := range list {
		t.rows = append(t.rows, []cell{
			text(r.ID), text(string(r.Kind)), instant(r.From), instant(r.To), optional(r.Where), number(r.Events), optional(r.Reason), instant(&r.Created),
		})
	}
	return t
}

func describeRules(list rules.List) (sentences []string) {
	for _, r := range list {
		sentence := fmt.Sprintf("%s %s", r.Kind, r.ID)
		if r.Reason != "" {
			sentence += ": " + r.Reason
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}
