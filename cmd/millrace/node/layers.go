package node

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/batchlayer"
	"github.com/millrace/millrace/ingest"
	"github.com/millrace/millrace/querylayer"
	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/querylayer/alerts"
	"github.com/millrace/millrace/querylayer/console"
	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/querylayer/openapi"
	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/servinglayer"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/speedlayer"
)

// snapshotPoll is how often a process looks for snapshots that another one published.
const snapshotPoll = 500 * time.Millisecond

// startRoles gives the query layer each other layer itself, or a client of it.
func (n *Node) startRoles(e *edition) {
	router := n.newRouter(e.Definition, func(ctx context.Context) error { return n.checkReady(ctx, e) })
	router.Use(n.pauseLoads)
	peers := router.Group("", remote.RequireStore(e.Config.Store))
	queries := &engine.Engine{Catalog: e.Catalog, Caller: access.Owner(e.Catalog), Limits: e.Config.Query, Desk: n.desk, Memory: queryMemory(e.Config)}
	serving := n.startServing(e, peers, queries)
	speed := n.startSpeed(e, peers, queries, serving)
	queries.Speed, queries.Serving = speed, serving
	batch := n.newBatch(e, router, peers, speed)
	n.followSnapshots(e)
	if n.runsAny(Ingest) {
		logs := map[string]eventlog.Log{}
		for _, d := range e.datasets {
			logs[d.Name] = d.Log
		}
		ingest.New(e.Catalog, logs, &n.bodies, e.metrics).Routes(router.Group("", n.refuseStrayEvents))
	}
	if n.runsAny(Query) {
		api := querylayer.API{Batch: batch, Engine: queries, Live: querylayer.NewHub(e.streams, speed, e.metrics)}
		api.Routes(router)
		openapi.Routes(router)
		console.Routes(router)
	}
	if n.runsAny(Batch) {
		e.alerts = alerts.New(alerts.Options{
			Engine: queries, Runs: batch, Store: n.options.Store, Owner: n.owner(), Targets: e.Config.Targets, Logger: n.options.Logger, Metrics: e.metrics,
		})
		e.alerts.Routes(router)
	}
	n.reloadRoutes(router)
	e.router = forBrowsers(e.Config.Origins, router)
}

// queryMemory keeps within the process's own limit. Tables that grow take over twice what they are charged.
func queryMemory(cfg *config.Config) int64 { return min(cfg.Memory.Query, debug.SetMemoryLimit(-1)/5) }

func (n *Node) startServing(e *edition, router gin.IRoutes, queries *engine.Engine) remote.ServingLayer {
	if !n.runsAny(Serving) {
		return remote.Serving{Fleet: n.peers[Serving]}
	}
	layer := servinglayer.New(servinglayer.Options{
		Datasets: e.datasets, Shard: n.options.Shard, Memory: e.Config.Memory.Serving, Logger: n.options.Logger, Metrics: e.metrics,
	})
	e.loops.Go(func() { layer.Run(e.life) })
	remote.ServeServing(router, queries, layer)
	return layer
}

func (n *Node) startSpeed(e *edition, router gin.IRoutes, queries *engine.Engine, serving remote.ServingLayer) engine.Speed {
	if !n.runsAny(Speed) {
		return remote.Speed{Fleet: n.peers[Speed]}
	}
	cfg := e.Config
	e.speed = speedlayer.New(speedlayer.Options{
		Dir: e.speedDir, Disk: n.dataDisk(), Datasets: e.datasets, Shard: n.options.Shard, Replica: n.mayBeReplica(), Memory: cfg.Memory.Speed, MaxLag: cfg.Query.MaxLag, Prepare: serving.Prepare, Logger: n.options.Logger,
	})
	e.loops.Go(func() { e.speed.Run(e.life) })
	layer := everySpeed{e.speed, n}
	remote.ServeSpeed(router, queries, n.options.Shard, layer)
	return layer
}

// newBatch makes the batch layer, which makeCurrent runs.
func (n *Node) newBatch(e *edition, router, peers gin.IRoutes, speed engine.Speed) querylayer.Batch {
	if !n.runsAny(Batch) {
		client := remote.Batch{Fleet: n.peers[Batch]}
		if n.runsAny(Query) {
			client.Forward(router)
		}
		return client
	}
	o := batchOptions(e.Config, e.datasets, n.options.Logger, e.metrics)
	if n.runsAny(Speed) || n.hasAddress(Speed) {
		o.Speed = speed
	}
	o.Owner, o.Now = n.owner(), n.options.Now
	o.Forget = func(ctx context.Context, dataset string) error { return e.alerts.Forget(ctx, dataset) }
	e.batch = batchlayer.New(o)
	e.batch.Routes(router)
	remote.ServeBatch(peers, e.batch)
	remote.ServeStoreCheck(router, e.Config.Store)
	return e.batch
}

// owner names the process in the store, and is the same after a restart.
func (n *Node) owner() string {
	host, _ := os.Hostname() // the folder alone nearly always tells processes apart
	folder, _ := filepath.Abs(n.folder())
	return host + ":" + folder
}

func batchOptions(cfg *config.Config, datasets []*dataset.Handle, logger *slog.Logger, metrics prometheus.Registerer) batchlayer.Options {
	return batchlayer.Options{
		Datasets: datasets, Archive: cfg.Archive, Housekeeping: cfg.Housekeeping, Memory: cfg.Memory.Recompute, Logger: logger, Metrics: metrics,
		Spark: sparkOptions(cfg),
	}
}

// followSnapshots looks for the snapshots that other processes and editions publish.
func (n *Node) followSnapshots(e *edition) {
	ctx, stop := context.WithCancel(e.life)
	e.stopFollowing = stop
	for _, d := range e.datasets {
		logger := n.options.Logger.With("dataset", d.Name)
		if n.cache != nil {
			e.loops.Go(func() { n.cache.follow(ctx, d, e.Config.Query.Timeout, logger) })
		}
		if n.runsAny(Speed, Serving) || n.runsAny(Batch) && n.cache != nil {
			e.loops.Go(func() { watchSnapshots(ctx, d, logger) })
		}
	}
}

func watchSnapshots(ctx context.Context, d *dataset.Handle, logger *slog.Logger) {
	for retry.Sleep(ctx, snapshotPoll) {
		_ = retry.Until(ctx, logger, "look for a new snapshot", func() error { // it fails only when ctx ends
			_, err := d.Snapshots.Refresh(ctx)
			return err
		})
	}
}
