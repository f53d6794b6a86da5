package loader

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
)

// The first row starts within so many lines.
const headLines = 200

var errNoStart = errors.New("there is no whole event near its start; check --format")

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
	start, err := f.firstRow(ctx, file)
	if err != nil || start < 0 {
		return nil, err
	}
	if !file.ndjson {
		file.header = bytes.Clone(t.pending[:start])
		if err := file.readHeader(file.header, f.Reading); err != nil {
			return nil, err
		}
	}
	length := file.atMost(t.pending[start:], 1)
	if length == 0 {
		return nil, checkStart(t.pending)
	}
	file.firstRowEnd = start + length
	file.id = followPrefix + idOf(xxh3.Hash128(t.pending[:file.firstRowEnd]))
	return file, nil
}

// firstRow returns where the first row starts, or -1. Only the server can tell a CSV
// header from a title above it, so it is asked for the fewest lines that have a row.
func (f *follower) firstRow(ctx context.Context, file *feed) (int, error) {
	var refusal error
	start, number := 0, 0
	for line := range bytes.Lines(file.pending) {
		if number++; number > headLines || !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		found := file.ndjson && bytes.HasPrefix(bytes.TrimLeft(line, byteOrderMark+" \t"), []byte("{"))
		if !file.ndjson && start > 0 {
			found, refusal = f.hasRow(ctx, file.name, file.pending[:start+len(line)])
		}
		if found || refusal != nil && !client.HasStatus(refusal, http.StatusBadRequest) {
			return start, refusal
		}
		start += len(line)
	}
	if number > headLines {
		refusal = cmp.Or(refusal, errNoStart)
	}
	return -1, cmp.Or(refusal, checkStart(file.pending))
}

// checkStart fails if a file has grown too far to still lack its first row.
func checkStart(text []byte) error {
	if len(text) >= stepBytes {
		return errNoStart
	}
	return nil
}

func (f *follower) hasRow(ctx context.Context, name string, text []byte) (bool, error) {
	params := f.params(name)
	params.Set("dry_run", "true")
	params.Set("on_error", "skip")
	load, err := client.Retry(ctx, f.Client, func() (runs.Load, error) {
		return f.Client.SendLoad(ctx, f.Dataset, "follow-probe", params, bytes.NewReader(text))
	})
	return load.Rows > 0, err
}
