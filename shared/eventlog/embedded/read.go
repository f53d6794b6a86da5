package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
)

// Small entries are joined into batches of about this many rows, since the kernel's cost is partly per block.
const joinedRows = 4096

// Read implements eventlog.Log.
func (l *Log) Read(ctx context.Context, from, to eventlog.Cut, want eventlog.Selection, each func(*eventlog.Batch) error) error {
	position := from.Max(nil)
	r := reader{want: want, positions: want.Columns == nil || slices.Contains(want.Columns, eventlog.OffsetColumn)}
	if r.want.Columns = eventlog.WithoutPositions(want.Columns); want.Columns != nil {
		r.arena = new(column.Arena)
	}
	for to == nil || !position.Covers(to) {
		if err := ctx.Err(); err != nil {
			return err
		}
		changed := l.changed.Next()
		s, run, err := l.locate(position, to)
		if err != nil {
			return err
		}
		if s == nil {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		batch, err := r.read(s, run)
		if err != nil {
			return l.explain(err, s.stream, position[s.stream])
		}
		if err := each(batch); err != nil {
			return err
		}
		position[batch.Stream] = batch.Next
	}
	return nil
}

// explain sends a reader that has met damage to master data, if that has its next events.
func (l *Log) explain(err error, stream eventlog.Stream, next int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(err, eventlog.ErrTrimmed) || next < l.archived[stream] {
		return eventlog.ErrTrimmed
	}
	return fmt.Errorf("%w; if this lasts, %s", err, l.remedy())
}

// locate returns the next entries of the oldest stream that has any.
func (l *Log) locate(position, to eventlog.Cut) (*segment, []entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, stream := range l.end.Streams() {
		first, limit := position[stream], l.end[stream]
		if to != nil {
			limit = min(limit, to[stream])
		}
		if first >= limit {
			continue
		}
		at := slices.IndexFunc(l.segments, func(s *segment) bool { return s.stream == stream && s.first <= first && first < s.next })
		if at < 0 {
			return nil, nil, eventlog.ErrTrimmed
		}
		s := l.segments[at]
		run := s.entries[sort.Search(len(s.entries), func(i int) bool { return s.entries[i].first >= first }):]
		if len(run) == 0 || run[0].first != first {
			return nil, nil, fmt.Errorf("cannot read the log from offset %d of epoch %d: no block starts there", first, stream.Epoch)
		}
		n := 1
		for n < len(run) && run[0].Kind != kindLost && run[n].Kind != kindLost && run[n].next() <= min(limit, first+joinedRows) && run[n].at-run[0].at < segmentSize/8 {
			n++
		}
		for whole := n; whole > 0; whole-- { // end with a request, if one ends here
			if run[whole-1].last {
				return s, run[:whole], nil
			}
		}
		return s, run[:n], nil
	}
	return nil, nil, nil
}

type reader struct {
	want      eventlog.Selection
	positions bool
	buffer    []byte
	arena     *column.Arena // nil for a reader that keeps its batches
}

func (r *reader) read(s *segment, run []entry) (*eventlog.Batch, error) {
	start, last := run[0].at, run[len(run)-1]
	batch := &eventlog.Batch{Stream: s.stream, Next: last.next(), Unfinished: !last.last}
	if last.Kind == kindLost {
		batch.Counts.Lost = int64(last.Rows)
		return batch, nil
	}
	if r.arena != nil {
		r.arena.Reset()
	}
	events, rejects := joiner{positions: r.positions}, joiner{positions: true}
	loaded := false
	for i, e := range run {
		into, count := &events, &batch.Counts.Events
		if e.Kind == kindRejects {
			into, count = &rejects, &batch.Counts.Rejected
		}
		if *count += int64(e.Rows); !r.want.Overlaps(e.Span) || e.Kind == kindRejects && r.want.Columns != nil {
			continue
		}
		if !loaded {
			r.buffer, loaded = column.Resize(r.buffer, int(last.at-start)+int(last.Size)), true
			if _, err := s.file.ReadAt(r.buffer, start); errors.Is(err, os.ErrClosed) {
				return nil, eventlog.ErrTrimmed
			} else if err != nil {
				return nil, fmt.Errorf("cannot read offset %d in %s: %w", e.first, s.file.Name(), err)
			}
		}
		payload := r.buffer[e.at-start:][:e.Size]
		b, err := column.DecodeBlockIn(r.arena, payload, r.want.Columns...)
		if err == nil && len(b.Columns) < len(r.want.Columns) {
			b, err = column.DecodeBlock(payload) // it is older than a field, which is filled from its other columns
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read offset %d in %s: %w", e.first, s.file.Name(), err)
		}
		if into.block != nil && !slices.Equal(into.block.Names, b.Names) { // the schema was reloaded, and a block has only one
			*count -= int64(e.Rows)
			batch.Next, batch.Unfinished = e.first, !run[i-1].last
			break
		}
		into.add(b, e.first)
	}
	batch.Events, batch.Rejects = events.finish(s.stream), rejects.finish(s.stream)
	return batch, nil
}

// joiner makes one block of several that have the same columns.
type joiner struct {
	block             *column.Block
	copied, positions bool
	offsets           []int64
}

func (j *joiner) add(b *column.Block, first int64) {
	if start := len(j.offsets); j.positions {
		j.offsets = column.Extend(j.offsets, start+b.Rows)
		for i := range b.Rows {
			j.offsets[start+i] = first + int64(i)
		}
	}
	if j.block == nil {
		j.block = b
		return
	}
	if !j.copied {
		joined := column.NewBlock(b.Fields())
		joined.Append(j.block)
		j.block, j.copied = joined, true
	}
	j.block.Append(b)
}

func (j *joiner) finish(stream eventlog.Stream) *column.Block {
	if j.block != nil && j.positions {
		eventlog.AddPositions(j.block, stream, j.offsets)
	}
	return j.block
}
