package node

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/embedded"
	"github.com/millrace/millrace/shared/eventlog/kafka"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/diskcache"
	"github.com/millrace/millrace/shared/store/s3"
)

// open opens what the roles need. After an error it may be called again, and goes on from there.
func (n *Node) open(ctx context.Context) (err error) {
	if !n.runsAny(Ingest, Batch, Speed, Serving) {
		return nil
	}
	if n.options.Store == nil {
		if n.options.Store, err = n.openStore(ctx); err != nil {
			n.options.Store = nil
			return err
		}
	}
	for _, d := range n.catalog.Datasets[len(n.datasets):] {
		h, err := dataset.Open(ctx, n.options.Store, d)
		if err == nil && n.runsAny(Ingest, Batch, Speed) {
			err = n.openLog(ctx, h)
		}
		if err != nil {
			return err
		}
		n.datasets = append(n.datasets, h)
	}
	return nil
}

func (n *Node) openStore(ctx context.Context) (store.Store, error) {
	cfg := n.options.Config
	if cfg.Store.URL == "" {
		return store.NewFolder(n.folder("store"))
	}
	if strings.HasPrefix(cfg.Store.URL, "file:") {
		u, err := url.Parse(cfg.Store.URL)
		if err != nil {
			return nil, err
		}
		return store.NewFolder(u.Path)
	}
	bucket, err := s3.New(cfg.Store, os.Getenv)
	if err != nil {
		return nil, err
	}
	if err := bucket.Check(ctx); err != nil {
		return nil, err
	}
	return diskcache.New(bucket, n.folder("cache"), cfg.Cache.Disk)
}

func (n *Node) openLog(ctx context.Context, h *dataset.Handle) error {
	dir := n.folder("log", h.Name)
	if n.options.Config.Kafka == nil {
		archive, err := h.Archive(ctx)
		if err == nil {
			err = kafka.CheckArchived(ctx, h.Store, h.Name, archive.Cut)
		}
		if err != nil {
			return err
		}
		log, err := embedded.Open(ctx, dir, eventlog.Epochs{Store: h.Store, Dataset: h.Name}, archive.Cut)
		if err == nil {
			h.Log, n.closers = log, append(n.closers, log.Close)
		}
		return err
	}
	if embedded.HasEvents(dir) {
		return fmt.Errorf("%s holds events that are not archived, and Kafka would replace it: "+
			"start once more without `kafka`, run `millrace recompute %s`, and then switch", dir, h.Name)
	}
	log, err := kafka.Open(kafka.Options{
		Kafka: *n.options.Config.Kafka, Dataset: h.Dataset.Dataset, Store: h.Store, Archive: h.Archive,
		Archiver: n.runsAny(Batch), Logger: n.options.Logger.With("dataset", h.Name),
	})
	if err == nil {
		h.Log, n.closers = log, append(n.closers, log.Close)
	}
	return err
}
