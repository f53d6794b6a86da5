package node

import (
	"context"

	"github.com/millrace/millrace/speedlayer"
)

// everySpeed is an edition's speed layer, whose waits cover those of the other editions too:
// what an operation has confirmed must hold whichever of them answers next.
type everySpeed struct {
	*speedlayer.Layer
	node *Node
}

func (s everySpeed) AwaitHandoff(ctx context.Context, name string, snapshot int64) error {
	if err := s.Layer.AwaitHandoff(ctx, name, snapshot); err != nil {
		return err
	}
	return s.forOthers(ctx, name, func(ctx context.Context, e *edition) error {
		h := e.dataset(name)
		m, err := h.Snapshots.Refresh(ctx)
		if err != nil {
			return err
		}
		if _, err := m.Rules.Compile(h.Master.Schema()); err != nil && e != s.node.currentEdition() {
			s.node.dropFormer(e) // a rule reads a field that is newer than e, so it can never hand off
			return nil
		}
		return e.speed.AwaitHandoff(ctx, name, snapshot)
	})
}

func (s everySpeed) AwaitLoads(ctx context.Context, name string) error {
	if err := s.Layer.AwaitLoads(ctx, name); err != nil {
		return err
	}
	return s.forOthers(ctx, name, func(ctx context.Context, e *edition) error {
		_, err := e.dataset(name).Master.Latest(ctx) // a query waits for the loads that its table has seen
		return err
	})
}

func (s everySpeed) forOthers(ctx context.Context, name string, do func(context.Context, *edition) error) error {
	for _, e := range s.node.aliveEditions() {
		if e.speed == s.Layer || e.dataset(name) == nil {
			continue
		}
		ctx, cancel := whileBoth(ctx, e.life)
		err := do(ctx, e)
		if cancel(); err != nil && e.life.Err() == nil {
			return err
		}
	}
	return nil
}
