package node

import (
	"context"
	"time"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/problem"
)

// checkCaughtUp fails until a speed layer has reached the log's end once, so that a rolling restart waits for it.
func (n *Node) checkCaughtUp(ctx context.Context, speed engine.Speed, dataset string) error {
	if _, done := n.caughtUp.Load(dataset); done {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if status, err := speed.Status(ctx, dataset, true); err != nil || status.Lag > 0 {
		return problem.Unavailable("the speed layer is catching up with the log of %s", dataset)
	}
	n.caughtUp.Store(dataset, true)
	return nil
}
