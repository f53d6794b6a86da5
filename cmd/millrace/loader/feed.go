package loader

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
)

const (
	headRecords = 200      // the first row lies within so many
	probeBytes  = 64 << 10 // of a file's start, which the server is asked about
)

// feed is a physical file and the load that it fills.
type feed struct {
	*tail
	framing
	id          string
	firstRowEnd int
	header      []byte // all that precedes the first row of a CSV file
	*place
	quiet int // polls without growth since a newer file took its name
}

// place is how far a file has been loaded.
type place struct {
	offset, lines, rows int64
	mark                []byte // the bytes before offset
	load                runs.Load
	finished            bool
}

// identify opens a file, and returns nil while it has no whole row. Its id is a hash of all up to
// the end of that row, which stays the same however the file grows, and whatever it comes to be called.
func (f *follower) identify(ctx context.Context, name string) (found *feed, err error) {
	t, err := openTail(name)
	if err != nil {
		return nil, err
	}
	defer func() {
		if found == nil {
			_ = t.file.Close() // it was only read
		}
	}()
	for grew := true; grew && len(t.pending) < stepBytes; {
		if grew, err = t.more(); err != nil {
			return nil, err
		}
	}
	file := &feed{tail: t}
	if file.framing, err = framingOf(f.Reading, f.path, t.pending); err != nil {
		return nil, err
	}
	ends := []int{0}
	for at := 0; len(ends) <= headRecords && file.end(t.pending[at:]) > 0; {
		at += file.end(t.pending[at:])
		ends = append(ends, at)
	}
	row, err := f.firstRow(ctx, file, ends)
	if err == nil && row == 0 && (len(ends) > headRecords || len(t.pending) >= stepBytes) {
		err = errors.New("there is no event near its start; check --format")
	}
	if err != nil || row == 0 {
		return nil, err
	}
	file.firstRowEnd = ends[row]
	if file.id = "follow-" + idOf(xxh3.Hash128(t.pending[:ends[row]])); !file.ndjson {
		file.header = bytes.Clone(t.pending[:ends[row-1]])
	}
	return file, nil
}

// firstRow returns the index in ends of the end of the first row, or 0. Only the server can tell
// a CSV header from a title above it, so it is asked for the shortest start that has a row.
func (f *follower) firstRow(ctx context.Context, file *feed, ends []int) (int, error) {
	var refusal error
	for i := 1; i < len(ends); i++ {
		if file.ndjson {
			if bytes.HasPrefix(bytes.TrimLeft(file.pending[ends[i-1]:ends[i]], byteOrderMark+" \t"), []byte("{")) {
				return i, nil
			}
			continue
		}
		if i == 1 || i > 2 && ends[i-1] > probeBytes { // a header alone, or too much for a title
			continue
		}
		params := f.params(file.name)
		params.Set("dry_run", "true")
		params.Set("on_error", "skip")
		load, err := client.Retry(ctx, f.Client, func() (runs.Load, error) {
			return f.Client.SendLoad(ctx, f.Dataset, "follow-probe", params, bytes.NewReader(file.pending[:ends[i]]))
		}, http.StatusConflict)
		if err != nil && !client.HasStatus(err, http.StatusBadRequest) {
			return 0, err
		}
		if refusal = err; load.Rows > 0 {
			return i, nil
		}
	}
	return 0, refusal
}

// pump sends the whole records that a file has gained. It goes on only while there is a backlog,
// so that a busy writer makes one append a poll.
func (f *follower) pump(ctx context.Context, file *feed) error {
	for {
		before := file.reach
		grew, err := file.more()
		if err != nil {
			return err
		}
		if grew {
			file.quiet = 0
		}
		if err := f.append(ctx, file, file.whole(file.pending, math.MaxInt64)); err != nil || file.reach-before < stepBytes {
			return err
		}
	}
}

// append sends the first length bytes that are pending.
func (f *follower) append(ctx context.Context, file *feed, length int) error {
	for end := file.offset + int64(length); file.offset < end; {
		_, err := client.Retry(ctx, f.Client, func() (struct{}, error) {
			err := f.appendSome(ctx, file, file.pending[:end-file.offset])
			if client.HasStatus(err, http.StatusConflict) {
				err = cmp.Or(f.refresh(ctx, file), err)
			}
			return struct{}{}, err
		}, http.StatusConflict)
		if err != nil {
			return err
		}
	}
	return nil
}

// appendSome sends some of the records. Rows that the server has go apart from new ones: it passes
// over them and says how many they were, so that no row is ever counted here.
func (f *follower) appendSome(ctx context.Context, file *feed, records []byte) error {
	if known := file.load.Rows - file.rows; known > 0 {
		records = records[:cmp.Or(file.whole(records, known), len(records))] // a record is at most one row
	}
	header := file.header
	if file.offset == 0 {
		records, header = file.pending[:max(len(records), file.firstRowEnd)], nil
	}
	params := f.params(f.path)
	params.Set("first_row", strconv.FormatInt(file.rows, 10))
	if file.ndjson {
		params.Set("format", "ndjson")
	}
	load, err := f.Client.SendLoad(ctx, f.Dataset, file.id, params, bytes.NewReader(slices.Concat(header, records)))
	if p, ok := errors.AsType[*problem.Problem](err); ok && p.Line > 0 && file.offset > 0 {
		return fmt.Errorf("in the part from line %d on, whose line %d is line %d of the file: %w",
			file.lines+1, p.Line, file.lines+int64(p.Line)-countLines(header), err)
	}
	if err != nil {
		return err
	}
	for _, note := range load.Notes {
		if !f.noted[note] {
			f.noted[note] = true
			f.Warn("%s, from line %d: %s", f.path, file.lines+1, note)
		}
	}
	file.offset, file.lines, file.rows = file.offset+int64(len(records)), file.lines+countLines(records), file.rows+load.Read
	file.mark, file.load, file.pending = lastBytes(file.mark, records), load, file.pending[len(records):]
	return nil
}

// refresh learns how far a file's load has got through other requests.
func (f *follower) refresh(ctx context.Context, file *feed) error {
	load, err := f.Client.FindLoad(ctx, f.Dataset, file.id)
	switch {
	case err != nil:
	case load.State == runs.Loaded && load.Rows >= file.rows:
		file.load = load
	case file.rows > 0:
		err = fmt.Errorf("its load %s was undone or lost; follow the file again to load it from its start", file.id)
	}
	return err
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }
