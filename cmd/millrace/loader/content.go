package loader

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/store"
)

// readBytes is how much is read at once: from a bucket, each read is a request.
const readBytes = 8 << 20

var errChanged = errors.New("it changed while it was read; load it once it is complete, or use --follow")

func idOf(sum xxh3.Uint128) string {
	digest := sum.Bytes()
	return hex.EncodeToString(digest[:])
}

// Progress is told how many of a file's bytes a step has done. The size of a stream is negative.
type Progress func(step string, done, size int64)

// meter reports how far a reader has got, and ends it with its context.
type meter struct {
	ctx        context.Context
	from       io.Reader
	step       string
	done, size int64
	report     Progress
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.from.Read(p)
	m.done += int64(n)
	m.report(m.step, m.done, m.size)
	return n, err
}

func (l *Loader) metered(ctx context.Context, step string, from io.Reader, size int64) io.Reader {
	return &meter{ctx: ctx, from: from, step: step, size: size, report: l.Progress}
}

func (l *Loader) fromStart(ctx context.Context, step string, content store.Object) io.Reader {
	size := content.Size()
	return l.metered(ctx, step, bufio.NewReaderSize(io.NewSectionReader(content, 0, size), int(min(size, readBytes))), size)
}

func hash(content io.Reader) (string, error) {
	hasher := xxh3.New()
	_, err := io.Copy(hasher, content)
	return idOf(hasher.Sum128()), err
}

// unchanged fails in place of its end unless the content has the given hash, so that no id comes to name other rows.
type unchanged struct {
	from   io.Reader
	hasher *xxh3.Hasher
	id     string
}

func (u unchanged) Read(p []byte) (int, error) {
	n, err := io.TeeReader(u.from, u.hasher).Read(p)
	if errors.Is(err, io.EOF) && idOf(u.hasher.Sum128()) != u.id {
		return 0, errChanged
	}
	return n, err
}

// spool copies a stream to a temporary file, which has no name and so outlives no kill.
func spool(stream io.Reader) (store.Object, error) {
	file, err := os.CreateTemp("", "millrace-load-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with room for it, or give --id", err)
	}
	var size int64
	if err = os.Remove(file.Name()); err == nil {
		size, err = io.Copy(file, stream)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("while copying it to a temporary file: %w", err), file.Close())
	}
	return sizedFile{file, size}, nil
}
