package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/batchlayer"
	"github.com/millrace/millrace/ingest"
	"github.com/millrace/millrace/querylayer"
	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/servinglayer"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/view"
	"github.com/millrace/millrace/speedlayer"
)

// Role is a part of the service that can be a process of its own.
type Role = string

// The roles.
const (
	Ingest  Role = "ingest"
	Batch   Role = "batch"
	Speed   Role = "speed"
	Serving Role = "serving"
	Query   Role = "query"
)

// snapshotPoll is how often a process looks for snapshots that another one published.
const snapshotPoll = 500 * time.Millisecond

func (n *Node) runsAny(roles ...Role) bool {
	return len(n.options.Roles) == 0 || slices.ContainsFunc(roles, func(r Role) bool { return slices.Contains(n.options.Roles, r) })
}

func (n *Node) runsAll(roles ...Role) bool {
	return !slices.ContainsFunc(roles, func(r Role) bool { return !n.runsAny(r) })
}

func (n *Node) address(role Role) string {
	roles := n.options.Config.Roles
	return map[Role]string{Speed: roles.Speed, Serving: roles.Serving, Batch: roles.Batch}[role]
}

func (n *Node) checkRoles() error {
	known := []Role{Ingest, Batch, Speed, Serving, Query}
	for _, role := range n.options.Roles {
		if !slices.Contains(known, role) {
			return errors.New(view.Unknown("role", role, known))
		}
	}
	cfg := n.options.Config
	if cfg.Kafka == nil && n.runsAny(Ingest, Batch, Speed) && !n.runsAll(Ingest, Batch, Speed) {
		return errors.New("the embedded log belongs to one process: run ingest, batch and speed together, or add `kafka` to the configuration")
	}
	if storing := []Role{Ingest, Batch, Speed, Serving}; cfg.Store.URL == "" && n.options.Store == nil && n.runsAny(storing...) && !n.runsAll(storing...) {
		return errors.New("separate roles must share a store: add `store` to the configuration, with an s3:// or file:// url")
	}
	for _, role := range []Role{Speed, Serving, Batch} {
		if n.runsAny(Query) && !n.runsAny(role) && n.address(role) == "" {
			return fmt.Errorf("the query role needs the %s role: run it in this process too, or give its URL as roles.%s in the configuration", role, role)
		}
	}
	return nil
}

func (n *Node) peer(role Role) remote.Peer {
	p := remote.NewPeer(role, n.address(role), n.options.Config.Token, n.options.Config.Store)
	n.closers = append(n.closers, p.Close)
	return p
}

// startRoles gives the query layer each other layer itself, or a client of it.
func (n *Node) startRoles(ctx context.Context) {
	var checks []func(context.Context, *dataset.Handle) error
	router := n.newRouter(func(ctx context.Context) (err error) {
		for _, d := range n.datasets {
			for _, check := range checks {
				err = errors.Join(err, check(ctx, d))
			}
		}
		return err
	})
	peers := router.Group("", remote.RequireStore(n.options.Config.Store))
	serving := n.startServing(ctx, peers)
	speed := n.startSpeed(ctx, peers, serving)
	batch := n.startBatch(ctx, peers)
	logs := map[string]eventlog.Log{}
	for _, d := range n.datasets {
		if logs[d.Name] = d.Log; n.runsAny(Speed, Serving) {
			n.loops.Go(func() { n.watchSnapshots(ctx, d) })
		}
	}
	switch {
	case n.runsAny(Speed):
		checks = append(checks, func(ctx context.Context, d *dataset.Handle) error {
			_, err := speed.Status(ctx, d.Name, false)
			return err
		})
	case n.runsAny(Ingest, Batch):
		checks = append(checks, func(ctx context.Context, d *dataset.Handle) error {
			_, err := d.Log.End(ctx)
			return err
		})
	}
	if n.runsAny(Ingest) {
		ingest.New(n.catalog, logs, n.metrics).Routes(router)
	}
	if cfg := n.options.Config; n.runsAny(Query) {
		api := querylayer.API{Batch: batch, Engine: &engine.Engine{
			Catalog: n.catalog, Speed: speed, Serving: serving, Limits: cfg.Query, Memory: cfg.Memory.Query,
		}}
		api.Routes(router)
	}
	n.router.Store(router)
}

func (n *Node) startServing(ctx context.Context, router gin.IRoutes) remote.ServingLayer {
	if !n.runsAny(Serving) {
		return remote.Serving{Peer: n.peer(Serving)}
	}
	layer := servinglayer.New(servinglayer.Options{
		Datasets: n.datasets, Memory: n.options.Config.Memory.Serving, Logger: n.options.Logger, Metrics: n.metrics,
	})
	n.loops.Go(func() { layer.Run(ctx) })
	remote.ServeServing(router, n.catalog, layer)
	return layer
}

func (n *Node) startSpeed(ctx context.Context, router gin.IRoutes, serving remote.ServingLayer) engine.Speed {
	if !n.runsAny(Speed) {
		return remote.Speed{Peer: n.peer(Speed)}
	}
	cfg := n.options.Config
	layer := speedlayer.New(speedlayer.Options{
		Dir: n.folder("speed"), Datasets: n.datasets, Memory: cfg.Memory.Speed, MaxLag: cfg.Query.MaxLag, Prepare: serving.Prepare, Logger: n.options.Logger,
	})
	n.metrics.MustRegister(layer)
	n.loops.Go(func() { layer.Run(ctx) })
	remote.ServeSpeed(router, n.catalog, layer)
	return layer
}

func (n *Node) startBatch(ctx context.Context, router gin.IRoutes) querylayer.Batch {
	if !n.runsAny(Batch) {
		return remote.Batch{Peer: n.peer(Batch)}
	}
	cfg := n.options.Config
	layer := batchlayer.New(batchlayer.Options{
		Datasets: n.datasets, Archive: cfg.Archive, Memory: cfg.Memory.Recompute, Logger: n.options.Logger, Metrics: n.metrics,
	})
	n.loops.Go(func() { layer.Run(ctx) })
	remote.ServeBatch(router, layer)
	return layer
}

func (n *Node) watchSnapshots(ctx context.Context, d *dataset.Handle) {
	for retry.Sleep(ctx, snapshotPoll) {
		_ = retry.Until(ctx, n.options.Logger.With("dataset", d.Name), "look for a new snapshot", func() error { // it fails only when ctx ends
			_, err := d.Snapshots.Refresh(ctx)
			return err
		})
	}
}
