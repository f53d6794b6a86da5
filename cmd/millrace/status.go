package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/querylayer"
)

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [DATASET]",
		Short: "Show how many events each layer holds, and the last and next batch run",
		Example: `  millrace status
  millrace status shop
  millrace status shop --format json`,
		Args: names(0, 1),
	}
	out := newOutput(command)
	withServer(command, func(c *client.Client, args []string) error {
		if len(args) == 1 {
			reply, err := c.Dataset(command.Context(), args[0])
			if err != nil {
				return err
			}
			defer out.warnMissing(reply.Value.Missing)
			return out.printRecord(datasetDetail(reply.Value), reply.JSON)
		}
		reply, err := c.Datasets(command.Context())
		if err != nil {
			return err
		}
		err = out.print(datasetSummary(reply.Value.Datasets...), reply.JSON)
		for _, d := range reply.Value.Datasets {
			out.warnMissing(d.Missing)
		}
		return err
	})
	return command
}

func datasetSummary(datasets ...querylayer.DatasetInfo) table {
	t := table{columns: []string{"dataset", "batch_events", "speed_events", "rejected_events", "lag", "snapshot", "last_run", "next_run"}}
	for _, d := range datasets {
		var state cell
		if d.Last != nil {
			state = text(string(d.Last.State))
		}
		row := []cell{
			text(d.Name), number(d.BatchEvents), number(d.SpeedEvents), number(d.RejectedEvents), number(d.Lag), number(d.Snapshot), state, instant(d.Next),
		}
		if !d.Counted() { // zeros would be false
			clear(row[1:5])
		}
		t.rows = append(t.rows, row)
	}
	return t
}

func datasetDetail(d querylayer.DatasetInfo) table {
	var finished, failure cell
	if d.Last != nil {
		if finished = instant(&d.Last.Finished); d.Last.Error != "" {
			failure = text(d.Last.Error)
		}
	}
	t := datasetSummary(d)
	t.columns = append(t.columns, "schedule", "last_run_at", "last_run_error", "duplicate_events", "first_event_at", "last_event_at", "views")
	t.rows[0] = append(t.rows[0],
		text(d.Schedule), finished, failure, number(d.DuplicateEvents), instant(d.FirstEvent), instant(d.LastEvent), text(strings.Join(d.Views, ", ")))
	return t
}
