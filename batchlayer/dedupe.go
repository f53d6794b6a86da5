package batchlayer

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
)

// repeats returns the day's events that dedupe_by drops, and writes the day's keys unless it has them.
func (t *task) repeats(ctx context.Context, d *dataset.Handle, memory int) (dedupe.Repeats, error) {
	var blocks []*column.Block
	for _, f := range t.day.Keys {
		b, err := d.ReadRepeats(ctx, f)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, b)
	}
	if len(blocks) > 0 || len(d.DedupeBy) == 0 {
		return dedupe.NewRepeats(blocks...), nil
	}
	rule := d.Dedupe()
	read := func(each func(*column.Block) error) error {
		return t.read(ctx, d, eventlog.Selection{Columns: rule.Columns()}, each)
	}
	err := rule.Day(t.day.Events, memory, read, func(data []byte, repeats *column.Block) error {
		key := fmt.Sprintf("keys/%s/%s-%s", d.Name, calendar.DayName(t.day.Start), uuid.NewString())
		blocks, t.day.Keys = append(blocks, repeats), append(t.day.Keys, snapshot.File{Key: key, Size: int64(len(data))})
		t.day.Duplicates += int64(repeats.Rows)
		return store.PutBytes(ctx, d.Store, key, data)
	})
	return dedupe.NewRepeats(blocks...), err
}
