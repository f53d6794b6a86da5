package loader

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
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
	decimals            decimals
	load                runs.Load
	finished            bool
}

// sendable returns the length of the whole records that are pending. A title is none, and may hold any quotes.
func (file *feed) sendable() int {
	start := 0
	if file.offset == 0 {
		start = len(file.header)
	}
	return start + file.whole(file.pending[start:])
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
		if err := f.append(ctx, file, file.sendable()); err != nil || file.reach-before < stepBytes {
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
	header, known := file.header, file.load.Rows-file.rows
	switch {
	case file.offset == 0 && known > 0:
		records, header = records[:file.firstRowEnd], nil
	case file.offset == 0:
		header = nil
	case known > 0:
		records = records[:cmp.Or(file.atMost(records, known), len(records))]
	}
	params := f.params(f.path)
	params.Set("first_row", strconv.FormatInt(file.rows, 10))
	params.Set("skipped_lines", strconv.FormatInt(max(file.lines-countLines(header), 0), 10))
	if seen := file.decimals.String(); seen != "" {
		params.Set("decimals_seen", seen)
	}
	if file.ndjson {
		params.Set("format", "ndjson")
	}
	load, err := f.Client.SendLoad(ctx, f.Dataset, file.id, params, bytes.NewReader(slices.Concat(header, records)))
	if err != nil {
		return err
	}
	for _, note := range load.Notes {
		if !f.noted[note] {
			f.noted[note] = true
			f.Warn("%s, from line %d: %s", f.path, file.lines+1, note)
		}
	}
	if !file.ndjson {
		file.decimals.observe(file.csv, records[len(file.header)-len(header):])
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
