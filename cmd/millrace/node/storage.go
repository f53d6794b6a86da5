package node

import (
	"context"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/diskcache"
	"github.com/millrace/millrace/shared/store/s3"
)

func (n *Node) usesStore() bool { return n.runsAny(Ingest, Batch, Speed, Serving) }

// openDatasets opens what an edition's roles need.
func (n *Node) openDatasets(ctx context.Context, e *edition) error {
	if !n.usesStore() {
		return nil
	}
	for _, d := range e.Catalog.Datasets {
		h, err := dataset.Open(ctx, n.options.Store, d)
		if err == nil && n.cache != nil {
			err = n.cache.meet(h)
		}
		if err == nil && n.runsAny(Ingest, Batch, Speed) {
			err = n.attachLog(ctx, h)
		}
		if err != nil {
			return err
		}
		e.datasets = append(e.datasets, h)
	}
	return nil
}

// openStore does nothing once it has succeeded.
func (n *Node) openStore(ctx context.Context) error {
	if n.options.Store != nil || !n.usesStore() {
		return nil
	}
	cfg := n.options.Config
	s, err := OpenStore(ctx, cfg.Store, n.options.DataDir)
	if err != nil {
		return err
	}
	if _, _, remote := cfg.Store.Bucket(); remote {
		copies, err := diskcache.New(s, n.folder("cache"), cfg.Cache.Disk)
		if err != nil {
			return err
		}
		copies.Spare(n.dataDisk())
		s, n.cache = copies, newCacheKeeper(copies, n.folder("cache"))
	} else {
		disks := n.disks()
		s = sparingStore{s, disks[len(disks)-1]}
	}
	n.options.Store = s
	return nil
}

// OpenStore opens the store that a configuration names, with no cache.
func OpenStore(ctx context.Context, cfg config.Store, dataDir string) (store.Store, error) {
	if cfg.URL == "" {
		return store.NewFolder(filepath.Join(dataDir, "store"))
	}
	if dir, ok := cfg.Folder(); ok {
		return store.NewFolder(dir)
	}
	bucket, err := s3.New(cfg, os.Getenv)
	if err != nil {
		return nil, err
	}
	return bucket, bucket.Check(ctx)
}
