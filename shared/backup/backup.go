// Package backup copies a store while it is in use, and copies it back.
//
// Whatever names a file is copied before the files are listed, so the copy has all that it names.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
)

const (
	format = 1
	// wholeKey is written last, and restoringKey first.
	wholeKey, restoringKey = "backup.json", "restoring.json"
)

// Copied is the progress of a copy.
type Copied struct {
	Began time.Time `json:"began_at"` // the backup has all that was archived by then
	Files int64     `json:"files"`
	Bytes int64     `json:"bytes"`
}

// Save copies a store to an empty one.
func Save(ctx context.Context, from, to store.Store, progress func(Copied)) (Copied, error) {
	c := copier{from: from, to: to, progress: progress, Copied: Copied{Began: time.Now().UTC()}}
	if err := requireEmpty(ctx, to, "the backup's place is not empty: name a new one"); err != nil {
		return c.Copied, err
	}
	if err := CheckRestored(ctx, from); err != nil {
		return c.Copied, err
	}
	for _, p := range []pass{snapshots, masterLogs, rejectLogs, records, data} {
		if err := c.copy(ctx, p.prefix(), func(key string) bool { return passOf(key) == p }); err != nil {
			return c.Copied, err
		}
	}
	if c.Files == 0 {
		return c.Copied, errors.New("the store is empty: give the server's --config and --data-dir")
	}
	if err := checkWhole(ctx, to); err != nil {
		return c.Copied, fmt.Errorf("the backup is not whole, as it took longer than housekeeping.grace, met an erasure, or the store lacks a file "+
			"(`millrace verify` tells): %w", err)
	}
	return c.Copied, store.PutJSON(ctx, to, wholeKey, format, c.Copied)
}

// Restore copies a backup to a store that is empty, or holds an interrupted restore of it.
func Restore(ctx context.Context, from, to store.Store, progress func(Copied)) (Copied, error) {
	saved, err := store.GetJSON[Copied](ctx, from, wholeKey, format)
	if errors.Is(err, store.ErrNotFound) {
		return saved, errors.New("that is no backup, or one that did not end: name what `millrace backup` wrote")
	} else if err != nil {
		return saved, err
	}
	if earlier, err := store.GetJSON[Copied](ctx, to, restoringKey, format); err != nil || !earlier.Began.Equal(saved.Began) {
		if err := requireEmpty(ctx, to, "the store is not empty, and a restore overwrites nothing: name a new one in the configuration, or move this one away"); err != nil {
			return saved, err
		}
	}
	if err := store.PutJSON(ctx, to, restoringKey, format, saved); err != nil {
		return saved, err
	}
	c := copier{from: from, to: to, progress: progress, Copied: Copied{Began: saved.Began}}
	if err := c.copy(ctx, "", func(key string) bool { return key != wholeKey }); err != nil {
		return c.Copied, err
	}
	if c.Files < saved.Files {
		return c.Copied, fmt.Errorf("the backup has lost %d of its %d files", saved.Files-c.Files, saved.Files)
	}
	return c.Copied, to.Delete(ctx, restoringKey)
}

// CheckRestored fails for a store whose restore has not ended.
func CheckRestored(ctx context.Context, s store.Store) error {
	_, err := store.ReadAll(ctx, s, restoringKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return cmp.Or(err, errors.New("a restore into the store has not ended: run `millrace restore` again"))
}

func requireEmpty(ctx context.Context, s store.Store, otherwise string) error {
	infos, err := s.List(ctx, "", "")
	if err == nil && len(infos) > 0 {
		return errors.New(otherwise)
	}
	return err
}

// checkWhole looks for all that cannot be computed again: the rules, the files of each table's
// newest version, and for each day of the newest snapshot its master files or, if sealed, its views.
func checkWhole(ctx context.Context, s store.Store) error {
	infos, err := s.List(ctx, "", "")
	if err != nil {
		return err
	}
	present, roots := map[string]bool{}, map[string]bool{}
	for _, info := range infos {
		present[info.Key] = true
		if root, _, isLog := strings.Cut(info.Key, logFolder); isLog {
			roots[root] = true
		}
	}
	for root := range roots {
		needed, err := neededBy(ctx, s, root)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(needed, func(key string) bool { return !present[key] }); at >= 0 {
			return fmt.Errorf("%s is gone", needed[at])
		}
	}
	return nil
}

func neededBy(ctx context.Context, s store.Store, root string) (keys []string, err error) {
	table := delta.Open(s, root, "")
	state, err := table.Latest(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range state.Files {
		keys = append(keys, root+"/"+f.Path)
	}
	name, isMaster := strings.CutPrefix(root, "master/")
	if !isMaster {
		return keys, nil
	}
	history, err := snapshot.Open(ctx, s, name)
	if err != nil {
		return nil, err
	}
	latest, _ := history.Latest()
	if state, err = table.At(ctx, latest.MasterVersion); err != nil {
		return nil, err
	}
	unsealed := map[string]bool{}
	for _, day := range latest.Days {
		if unsealed[calendar.DayName(day.Start)] = !day.Sealed; day.Sealed {
			for _, f := range day.Files() {
				keys = append(keys, f.Key)
			}
		}
	}
	for _, f := range state.Files {
		if unsealed[f.Day] {
			keys = append(keys, root+"/"+f.Path)
		}
	}
	_, err = rules.Book{Store: s, Dataset: name}.Read(ctx)
	return keys, err
}
