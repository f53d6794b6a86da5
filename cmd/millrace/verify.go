package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
)

// datasetVerdict is the outcome for one dataset. With an Error, it could not be verified.
type datasetVerdict struct {
	Dataset string `json:"dataset"`
	runs.Verdict
	Error string `json:"error,omitempty"`
}

func verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify [DATASET]",
		Short: "Recompute from master data, and compare with what is served",
		Long: `Recompute the newest snapshot from master data, and compare it with what is served. Nothing is changed.

Each view, day or file that differs or is damaged is named, and the exit status is then 1.
Without a DATASET, all are verified.`,
		Example: "  millrace verify\n  millrace verify orders --from now-7d/d",
		Args:    names(0, 1),
	}
	from := command.Flags().String("from", "", "only the days from this `TIME`: a UTC date, RFC 3339, or such as now-7d")
	to := command.Flags().String("to", "", "only the days before this `TIME`")
	out := newOutput(command)
	withServer(command, func(c *client.Client, datasets []string) error {
		ctx, all := command.Context(), len(datasets) == 0
		if all {
			catalog, err := c.Datasets(ctx)
			if err != nil {
				return err
			}
			for _, d := range catalog.Value.Datasets {
				datasets = append(datasets, d.Name)
			}
		}
		progress := startProgress(out)
		defer progress.stop()
		var verdicts []datasetVerdict
		for _, name := range datasets {
			progress.say("verifying " + name)
			reply, err := c.Verify(ctx, name, *from, *to)
			verdict := datasetVerdict{Dataset: name, Verdict: reply.Value}
			if err != nil {
				if !all || ctx.Err() != nil {
					return err
				}
				verdict.Error = err.Error()
			}
			verdicts = append(verdicts, verdict)
		}
		progress.stop()
		return reportVerdicts(out, verdicts)
	})
	return command
}

func reportVerdicts(out *output, verdicts []datasetVerdict) error {
	t := table{columns: []string{"dataset", "snapshot", "days", "files", "events", "faults"}}
	var faults []string
	for _, v := range verdicts {
		row := []cell{text(v.Dataset), number(v.Snapshot), number(v.Days), number(v.Files), number(v.Events), number(len(v.Faults))}
		if v.Error != "" {
			clear(row[1:])
			faults = append(faults, v.Dataset+" cannot be verified: "+v.Error)
		}
		t.rows = append(t.rows, row)
		for _, fault := range v.Faults {
			faults = append(faults, describeFault(v.Dataset, fault))
		}
	}
	if err := out.printValue(t, map[string]any{"datasets": verdicts}); err != nil {
		return err
	}
	for _, v := range verdicts {
		out.list("not checked in "+v.Dataset, v.Unchecked)
	}
	if len(faults) > 0 {
		return fmt.Errorf("the verification failed:\n- %s", strings.Join(faults, "\n- "))
	}
	return nil
}

func describeFault(where string, fault runs.Fault) string {
	for _, part := range [][2]string{{"day", fault.Day}, {"view", fault.View}, {"file", fault.File}} {
		if part[1] != "" {
			where += ", " + part[0] + " " + part[1]
		}
	}
	return where + ": " + fault.Problem
}
