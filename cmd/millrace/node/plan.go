package node

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/eventlog/kafka"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/view"
)

// runsConsulted is how many past runs a plan estimates its time from.
const runsConsulted = 50

// planOwn returns this process's plan. Only the batch role works out costs.
func (n *Node) planOwn(ctx context.Context, id string) (*reload.Plan, error) {
	now := n.currentEdition()
	next, err := n.readDefinition(ctx, now, id)
	if err != nil {
		return nil, err
	}
	plan := reload.NewPlan(n.options.ConfigFile, now.Definition, next)
	if now.batch == nil || next.ID == now.ID {
		return plan, nil
	}
	for _, d := range next.Catalog.Datasets {
		h := now.dataset(d.Name)
		if h == nil {
			warnOfTopic(ctx, plan, next.Config.Kafka, d)
			continue
		}
		past, err := now.batch.Runs(ctx, d.Name, runs.Page{Limit: runsConsulted})
		if err == nil {
			err = plan.Assess(ctx, h, d, past, time.Now())
		}
		if err != nil {
			return nil, fmt.Errorf("cannot work out what the change of %s costs: %w", d.Name, err)
		}
	}
	for _, h := range now.datasets {
		if _, kept := next.Config.Dataset(h.Name); !kept {
			warnOfUnarchived(ctx, plan, h)
		}
	}
	return plan, nil
}

// warnOfTopic says if a new dataset that is to be read from its topic's beginning cannot be.
func warnOfTopic(ctx context.Context, plan *reload.Plan, cluster *config.Kafka, d *view.Dataset) {
	if cluster == nil || d.Start != (config.Start{}) {
		return
	}
	switch extent, err := kafka.Measure(ctx, *cluster, d.Topic); {
	case err != nil:
		plan.Warn("cannot tell whether the topic of %s still has its beginning: %v", d.Name, err)
	case extent.Expired > 0:
		plan.Warn("the topic %s no longer has its beginning: %s offsets have expired, and %s can be built only from the %s that are left",
			d.Topic, humanize.Comma(extent.Expired), d.Name, humanize.Comma(extent.Held))
	}
}

func warnOfUnarchived(ctx context.Context, plan *reload.Plan, h *dataset.Handle) {
	const remedy = "run `millrace recompute %[1]s` before the reload to keep them in the store"
	end, endErr := h.Log.End(ctx)
	archive, err := h.Archive(ctx)
	if endErr != nil || err != nil {
		plan.Warn("%s may have events that are only in its log: "+remedy, h.Name)
	} else if behind := archive.Cut.Behind(end); behind > 0 {
		plan.Warn("%s has up to %s events that are only in its log: "+remedy, h.Name, humanize.Comma(behind))
	}
}
