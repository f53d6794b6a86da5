package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/store"
)

const (
	// allOperations is more than there can be under way.
	allOperations = 1 << 30
	// overlap is how long a definition that was replaced still answers the query roles of other processes.
	overlap = 5 * time.Minute
	// stalled is how long a new speed layer may show no progress.
	stalled = 10 * time.Minute
)

// doStep is this process as a participant. Every step may be repeated, and does those before it that are not done.
func (n *Node) doStep(ctx context.Context, s reload.Step, id string) (*reload.Plan, error) {
	if n.currentEdition() == nil {
		return nil, problem.Unavailable("this process has not started, as it waits for its store: reload it later")
	}
	if s == reload.PlanStep {
		return n.planOwn(ctx, id)
	}
	if s == reload.PrepareStep {
		n.revoke(ctx, id)
	}
	ctx, cancel := whileBoth(ctx, n.life)
	defer cancel()
	if err := n.changing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer n.changing.Release(1)
	switch {
	case n.life.Err() != nil:
		return nil, problem.Unavailable("this process is stopping")
	case s == reload.AbandonStep || n.current.ID == id:
		n.retire(n.exchange(&n.next, nil))
		return nil, nil
	case n.next == nil || n.next.ID != id:
		n.retire(n.exchange(&n.next, nil))
		if err := n.prepare(ctx, id); err != nil {
			return nil, err
		}
	}
	if s == reload.SwitchStep {
		return nil, n.switchOver(ctx)
	}
	return nil, nil
}

// exchange puts an edition in one of the node's places, and returns the one that was there.
// Only a holder of changing sets current or next, and therefore may read those without mu.
func (n *Node) exchange(place **edition, e *edition) *edition {
	n.mu.Lock()
	defer n.mu.Unlock()
	e, *place = *place, e
	return e
}

// prepare sets next to an edition whose views are built, and whose speed layer has caught up.
func (n *Node) prepare(ctx context.Context, id string) error {
	now := n.current
	definition, err := n.readDefinition(ctx, now, id)
	if err != nil {
		return err
	}
	if err := n.prebuild(ctx, now, definition); err != nil {
		return err
	}
	e, err := n.newEdition(ctx, definition)
	if err != nil {
		return err
	}
	for _, h := range e.datasets {
		if err := e.catchUp(ctx, h, now.dataset(h.Name) != nil); err != nil {
			n.retire(e)
			return fmt.Errorf("cannot index the recent events of %s for its new definition, so the present one stays: %w", h.Name, err)
		}
	}
	n.exchange(&n.next, e)
	return nil
}

// prebuild has the running batch layer publish the new views beside its own.
func (n *Node) prebuild(ctx context.Context, now *edition, next *reload.Definition) error {
	for _, d := range next.Catalog.Datasets {
		before := now.dataset(d.Name)
		if now.batch == nil || before == nil || len(reload.NewViews(before.Dataset, d)) == 0 {
			continue
		}
		h, err := dataset.Open(ctx, n.options.Store, d)
		if err == nil {
			h.Log = before.Log
			err = now.batch.Prebuild(ctx, h)
		}
		if err != nil {
			return fmt.Errorf("cannot build the new views of %s, so the present ones stay: %w", d.Name, err)
		}
	}
	return nil
}

// catchUp waits until a dataset's speed layer has the newest snapshot and, if the dataset
// is in use, has reached the log's end. One that is new may have a whole topic to read.
func (e *edition) catchUp(ctx context.Context, h *dataset.Handle, inUse bool) error {
	// An operation that ended before this edition was alive did not wait for it.
	latest, err := h.Snapshots.Refresh(ctx)
	if err != nil || e.speed == nil {
		return err
	}
	if _, err := h.Master.Latest(ctx); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, stalled)
	defer cancel()
	if err := e.speed.AwaitHandoff(limited, h.Name, latest.Number); err != nil || !inUse {
		return err
	}
	var last string
	for since := time.Now(); ; {
		if _, err := h.Log.End(ctx); err != nil {
			return err
		}
		status, err := e.speed.Status(ctx, h.Name, true)
		if err == nil && status.Lag == 0 {
			return nil
		}
		if state := fmt.Sprint(status.Total, err); state != last {
			last, since = state, time.Now()
		}
		if time.Since(since) > stalled {
			return errors.Join(fmt.Errorf("the speed layer has made no progress for %s", stalled), err)
		}
		if !retry.Sleep(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// switchOver makes next current. Ingest and queries do not notice.
func (n *Node) switchOver(ctx context.Context) error {
	before, e := n.current, n.next
	if before.batch != nil {
		if err := n.holdOperations(ctx, before); err != nil {
			return err
		}
		defer n.operations.Release(allOperations)
		before.stopBatch() // first: it must never archive an event that has a field it does not know
	}
	e.useSchemas()
	calledByOthers := n.runsAny(Speed) && n.hasAddress(Speed) || n.runsAny(Serving) && n.hasAddress(Serving)
	if !calledByOthers {
		n.makeCurrent(e)
		n.retire(before)
		return nil
	}
	n.retire(n.exchange(&n.former, before))
	n.makeCurrent(e)
	n.loops.Go(func() {
		ctx, cancel := whileBoth(n.life, before.life)
		defer cancel()
		if retry.Sleep(ctx, overlap) {
			n.dropFormer(before)
		}
	})
	return nil
}

// holdOperations returns, holding all of operations, once the batch layer has nothing to do.
// New operations are held back only for a while at a time, so that they do not wait behind a long one.
func (n *Node) holdOperations(ctx context.Context, e *edition) error {
	within := func(limit time.Duration, wait func(context.Context) error) bool {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return wait(ctx) == nil
	}
	for patience := time.Second; ctx.Err() == nil; patience = min(2*patience, time.Minute) {
		if !within(4*patience, e.batch.Idle) && patience == time.Second {
			n.options.Logger.Info("the reload waits for the runs and loads that are under way")
		}
		if within(time.Second, func(ctx context.Context) error { return n.operations.Acquire(ctx, allOperations) }) {
			if within(patience, e.batch.Idle) {
				return nil
			}
			n.operations.Release(allOperations)
		}
	}
	return ctx.Err()
}

// revoke takes away the tokens that the file lacks. Given an id, it does so only if that is the file's.
func (n *Node) revoke(ctx context.Context, id string) {
	now := n.currentEdition()
	if now == nil || n.options.ConfigFile == "" || now.Config.Token == "" {
		return
	}
	if next, err := reload.Read(ctx, n.options.ConfigFile, now.Definition, nil); err == nil && (id == "" || id == next.ID) { // otherwise the reload says why
		n.guard.Revoke(next)
	}
}

// readDefinition returns the definition in the file. Given an id, it fails unless that is the definition's.
func (n *Node) readDefinition(ctx context.Context, now *edition, id string) (*reload.Definition, error) {
	if n.options.ConfigFile == "" {
		return nil, problem.Invalid("this process has no configuration file to read again: start it with `millrace serve --config FILE`")
	}
	next, err := reload.Read(ctx, n.options.ConfigFile, now.Definition, n.options.Store)
	switch {
	case errors.Is(err, store.ErrUnavailable):
		return nil, err
	case err != nil:
		return nil, problem.New(http.StatusUnprocessableEntity, "%v", err)
	case id != "" && id != next.ID:
		return nil, problem.New(http.StatusConflict, "%s or a lookup's file is not what plan %.40s was made for: "+
			"give every role the same files, and look at the plan again", n.options.ConfigFile, id)
	}
	return next, nil
}
