package batchlayer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
)

// repeats returns the day's events that dedupe_by drops. Unless the day has its keys, it gives save each file of them.
func (t *task) repeats(ctx context.Context, memory int, save func(data []byte) error) (dedupe.Repeats, error) {
	if len(t.DedupeBy) == 0 {
		return nil, nil
	}
	var blocks []*column.Block
	for _, f := range t.day.Keys {
		b, err := t.ReadRepeats(ctx, f)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, b)
	}
	if len(blocks) > 0 {
		return dedupe.NewRepeats(blocks...), nil
	}
	rule := t.Dedupe()
	want := t.excluded.Select(eventlog.Selection{Columns: rule.Columns()})
	read := func(each func(*column.Block) error) (err error) {
		for i := 0; i < len(t.files) && err == nil; i++ {
			// An excluded event must not shadow the corrected one that has its key.
			err = t.Master.ReadInOrder(ctx, t.files[i], want, func(events *column.Block) error { return each(t.excluded.Drop(events)) })
		}
		return err
	}
	err := rule.Day(t.day.Events, memory, read, func(data []byte, repeats *column.Block) error {
		blocks, t.day.Duplicates = append(blocks, repeats), t.day.Duplicates+int64(repeats.Rows)
		return save(data)
	})
	return dedupe.NewRepeats(blocks...), err
}

func (t *task) saveKeys(ctx context.Context, data []byte) error {
	key := fmt.Sprintf("keys/%s/%s", t.Name, t.newFileName(t.day.Start))
	t.day.Keys = append(slices.Clip(t.day.Keys), snapshot.File{Key: key, Size: int64(len(data))})
	t.written.Add(int64(len(data)))
	return store.PutBytes(ctx, t.Store, key, data)
}

// withSealedKeys sifts a sealed day's late events by its files of keys, as the speed layer does, and adds their keys.
func (t *task) withSealedKeys(ctx context.Context, work func(sieve) error) error {
	dir, err := os.MkdirTemp("", "millrace-keys-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	index, err := dedupe.OpenIndex(t.Dedupe(), dir, nil)
	if err != nil {
		return err
	}
	defer index.Close()
	if err := t.ImportKeys(ctx, index, *t.sealed); err != nil {
		return err
	}
	err = work(sieve{t.Dedupe().Columns(), func(events *column.Block) (*column.Block, error) {
		firsts, err := index.Filter(events)
		if err == nil {
			t.day.Duplicates += int64(events.Rows - firsts.Rows)
		}
		return firsts, err
	}})
	if err != nil {
		return err
	}
	names, err := index.Seal()
	for i := 0; i < len(names) && err == nil; i++ {
		var data []byte
		if data, err = os.ReadFile(filepath.Join(dir, names[i])); err == nil {
			err = t.saveKeys(ctx, data)
		}
	}
	return err
}
