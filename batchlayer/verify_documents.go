package batchlayer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

// documentKeys lists the dataset's files that have one checksum of the whole: all but master data, views and keys.
func (r *runner) documentKeys(ctx context.Context) ([]string, error) {
	var keys []string
	for _, kind := range []string{"snapshots", "schedules", "losses", "clocks"} {
		keys = append(keys, kind+"/"+r.Name+".json")
	}
	folders := []string{"master/" + r.Name + "/_delta_log", "rejects/" + r.Name + "/_delta_log"}
	for _, kind := range []string{"snapshots", "schemas", "epochs", "rules", "loads", "erasures", "runs", "kafka", "logs"} {
		folders = append(folders, kind+"/"+r.Name)
	}
	for _, alert := range r.Alerts {
		folders = append(folders, "alerts/"+alert.Name)
	}
	for _, folder := range folders {
		infos, err := r.Store.List(ctx, folder+"/", "")
		if err != nil {
			return nil, err
		}
		for _, info := range infos {
			// The one is a hint, which is not trusted, and the other has a checksum for each key.
			if !strings.HasSuffix(info.Key, "/_last_checkpoint") && !strings.HasSuffix(info.Key, ".keys") {
				keys = append(keys, info.Key)
			}
		}
	}
	return keys, nil
}

// checkDocuments adds a fault for each of those files that fails its checksum.
func (r *runner) checkDocuments(ctx context.Context, verdict *runs.Verdict) error {
	keys, err := r.documentKeys(ctx)
	if err != nil {
		return err
	}
	damaged := make([]bool, len(keys))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(16)
	for i, key := range keys {
		readers.Go(func() error {
			_, err := store.ReadChecked(ctx, r.Store, key)
			if damaged[i] = errors.Is(err, store.ErrDamaged); damaged[i] || errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	err = readers.Wait()
	for i, key := range keys {
		if damaged[i] {
			verdict.Faults = append(verdict.Faults, runs.Fault{File: key, Problem: fmt.Sprintf("%v: %s", store.ErrDamaged, store.Remedy(key))})
		}
	}
	return err
}
