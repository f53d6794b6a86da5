package backup

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/store"
)

const logFolder = "/_delta_log/"

// pass is a kind of object. Each may name those of later passes.
type pass int

const (
	snapshots pass = iota
	masterLogs
	rejectLogs
	records
	data
	never
)

func (p pass) prefix() string {
	return map[pass]string{snapshots: "snapshots/", masterLogs: "master/", rejectLogs: "rejects/"}[p]
}

func passOf(key string) pass {
	switch folder, _, _ := strings.Cut(key, "/"); {
	case key == wholeKey || strings.Contains(key, logFolder+"_"): // the hint and the spares, which may be of later versions than were copied
		return never
	case folder == "snapshots":
		return snapshots
	case folder == "master" && strings.Contains(key, logFolder):
		return masterLogs
	case folder == "rejects" && strings.Contains(key, logFolder):
		return rejectLogs
	case slices.Contains([]string{"master", "rejects", "views", "keys"}, folder):
		return data
	}
	return records
}

type copier struct {
	from, to store.Store
	progress func(Copied)

	mu sync.Mutex
	Copied
}

func (c *copier) copy(ctx context.Context, prefix string, wanted func(key string) bool) error {
	infos, err := c.from.List(ctx, prefix, "")
	if err != nil {
		return err
	}
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(8)
	for _, info := range infos {
		if wanted(info.Key) {
			copies.Go(func() error { return c.copyOne(ctx, info.Key) })
		}
	}
	return copies.Wait()
}

func (c *copier) copyOne(ctx context.Context, key string) error {
	content, err := store.ReadAll(ctx, c.from, key)
	if errors.Is(err, store.ErrNotFound) { // housekeeping has deleted it
		return nil
	}
	if err == nil {
		err = store.PutBytes(ctx, c.to, key, content)
	}
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Files, c.Bytes = c.Files+1, c.Bytes+int64(len(content))
	c.progress(c.Copied)
	return nil
}
