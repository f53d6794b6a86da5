package node

import (
	"context"
	"errors"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/problem"
)

// checkReady returns why a role of this process cannot do its work.
func (n *Node) checkReady(ctx context.Context, e *edition) error {
	err := errors.Join(n.checkDisks(), n.checkStore())
	for _, d := range e.datasets {
		err = errors.Join(err, n.checkDataset(ctx, e, d))
	}
	return err
}

func (n *Node) checkDataset(ctx context.Context, e *edition, d *dataset.Handle) (err error) {
	switch {
	case n.runsAny(Speed):
		if _, err = e.speed.Status(ctx, d.Name, false); err == nil && !n.runsAny(Ingest, Query) {
			err = n.checkCaughtUp(ctx, e, d.Name)
		}
	case n.runsAny(Ingest, Batch):
		_, err = d.Log.End(ctx)
	}
	return err
}

// watchStore is for an ingest role alone, as every other role meets its peers in calls that compare their stores.
func (n *Node) watchStore() {
	if !n.runsAny(Batch, Speed, Serving, Query) {
		n.storeCheck = remote.NewStoreCheck(n.peers[Batch].Peers())
		n.loops.Go(func() { n.storeCheck.Run(n.life) })
	}
}

func (n *Node) checkStore() error {
	if n.storeCheck == nil {
		return nil
	}
	return n.storeCheck.Err()
}

func (n *Node) refuseStrayEvents(c *gin.Context) {
	if err := n.checkStore(); err != nil {
		problem.Write(c.Writer, err)
		c.Abort()
	}
}

// checkCaughtUp fails until a speed layer has reached the log's end once, so that a rolling restart waits for it.
func (n *Node) checkCaughtUp(ctx context.Context, e *edition, name string) error {
	if _, done := n.caughtUp.Load(name); done {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if status, err := e.speed.Status(ctx, name, true); err != nil || status.Lag > 0 {
		return problem.Unavailable("the speed layer is catching up with the log of %s", name)
	}
	n.caughtUp.Store(name, true)
	return nil
}
