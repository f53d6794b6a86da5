package batchlayer

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/runs"
)

// Rejects returns a page of a dataset's rejected events, newest first.
func (l *Layer) Rejects(ctx context.Context, name string, page runs.Page) ([]runs.Reject, error) {
	r, err := l.runner(name)
	if err != nil {
		return nil, err
	}
	if err := r.archiver.Rejects(ctx); err != nil {
		return nil, err
	}
	version, err := r.Rejects.Latest(ctx)
	if err != nil {
		return nil, err
	}
	g, err := r.openLedger(ctx)
	if err != nil {
		return nil, err
	}
	replayed, _, err := g.replayed(ctx)
	if err != nil {
		return nil, err
	}
	var total int64
	for _, f := range version.Files {
		total += f.Rows
	}
	highest, err := firstOfPage(page, total)
	if err != nil {
		return nil, err
	}
	var (
		list   []runs.Reject
		before int64 // rows in earlier files
	)
	for _, f := range version.Files {
		number := before
		if before += f.Rows; number >= highest || before <= highest-int64(page.Limit) {
			continue
		}
		err := r.Rejects.ReadFile(ctx, f, eventlog.Selection{}, func(b *column.Block) error {
			for row := range b.Rows {
				if number++; number <= highest && number > highest-int64(page.Limit) {
					list = append(list, rejectAt(b, row, number, replayed))
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Reverse(list)
	return list, nil
}

func rejectAt(b *column.Block, row int, number int64, replayed dedupe.Repeats) runs.Reject {
	stream, offset := eventlog.PositionAt(b, row)
	integer := func(name string) int64 { return b.Column(name).Int(row) }
	text := func(name string) string { return string(b.Column(name).Bytes(row)) }
	reject := runs.Reject{
		Number: number, Received: time.UnixMicro(integer(eventlog.RejectTime)).UTC(), Line: integer(eventlog.RejectLine),
		Position: fmt.Sprintf("%s/%d", stream, offset),
		Field:    text(eventlog.RejectField), Reason: text(eventlog.RejectReason), Raw: text(eventlog.RejectRaw),
	}
	_, reject.Replayed = slices.BinarySearch(replayed[stream], offset)
	if !utf8.ValidString(reject.Raw) {
		reject.RawBase64 = []byte(reject.Raw)
	}
	return reject
}
