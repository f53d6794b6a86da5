package eventfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/event"
)

const (
	bufferBytes    = 64 << 10
	magicBytes     = 10
	maxZstdWindow  = 128 << 20
	maxPrefixBytes = 256 << 10 // by which the format of text is told
)

// source remembers the error of a reader, which is then not the file's fault.
type source struct {
	ctx context.Context
	r   io.Reader
	err error
}

func (s *source) Read(p []byte) (n int, err error) {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

// file is an open file whose format is known.
type file struct {
	*settings
	format  string
	source  source
	inPlace *io.SectionReader // if it is a regular file, and not compressed
	plain   *bufio.Reader     // decompressed
	text    window            // unless it is Parquet
	close   func()
}

func open(ctx context.Context, r io.Reader, s *settings) (*file, error) {
	f := &file{settings: s, source: source{ctx: ctx, r: r}, inPlace: restOfFile(r), close: func() {}}
	f.plain = bufio.NewReaderSize(&f.source, bufferBytes)
	err := f.decompress()
	if err == nil {
		err = f.findFormat()
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// restOfFile returns what is left to read of a regular file, or nil for any other reader.
func restOfFile(r io.Reader) *io.SectionReader {
	if f, ok := r.(*os.File); ok {
		info, statErr := f.Stat()
		at, seekErr := f.Seek(0, io.SeekCurrent)
		if statErr == nil && seekErr == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(f, at, info.Size()-at)
		}
	}
	return nil
}

// magic returns the first bytes. An error comes again with the next read.
func (f *file) magic() string {
	start, _ := f.plain.Peek(magicBytes)
	return string(start)
}

func (f *file) decompress() error {
	var plain io.Reader
	switch magic := f.magic(); {
	case f.request:
		return nil
	case strings.HasPrefix(magic, "\x1f\x8b"):
		r, err := gzip.NewReader(f.plain)
		if err != nil {
			return f.unreadable(err)
		}
		plain = r
	case strings.HasPrefix(magic, "\x28\xb5\x2f\xfd"), strings.HasPrefix(magic, "\x50\x2a\x4d\x18"): // pzstd starts with a frame to skip
		r, err := zstd.NewReader(f.plain, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		plain, f.close = r, r.Close
	default:
		return nil
	}
	f.inPlace, f.plain = nil, bufio.NewReaderSize(&source{ctx: f.source.ctx, r: plain}, bufferBytes)
	return nil
}

// unreadable words an error of f.plain.
func (f *file) unreadable(err error) error {
	switch {
	case f.source.ctx.Err() != nil:
		return f.source.ctx.Err()
	case f.source.err != nil && f.source.err != io.EOF: //nolint:errorlint // a wrapped EOF is a failure
		return f.source.err
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return f.refuse("it is compressed with a window over %d MiB; decompress it first", maxZstdWindow>>20)
	}
	return f.refuse("its compressed data is cut short or damaged (%v); copy or compress it again", err)
}

// foreign says what a file is that starts as none of the formats does.
func foreign(magic string) string {
	starts := func(prefix string) bool { return strings.HasPrefix(magic, prefix) }
	switch {
	case starts("PK\x03\x04"), starts("\xd0\xcf\x11\xe0"):
		return `a zip archive or a spreadsheet; unpack it, or save it as "CSV UTF-8"`
	case starts("BZh") && strings.HasSuffix(magic, "1AY&SY"), starts("\xfd7zXZ"), starts("\x04\x22\x4d\x18"):
		return "compressed with bzip2, xz or lz4; decompress it, or use gzip or zstd"
	case starts("\x1f\x8b"), starts("\x28\xb5\x2f\xfd"):
		return "still compressed; compress a file only once, and send a compressed body with Content-Encoding"
	case starts("Obj\x01"), starts("ARROW1\x00"), starts("ORC\x0a"), starts("ORC\x11"):
		return "Avro, Arrow or ORC; convert it to Parquet"
	}
	return ""
}

var (
	startsAsJSON    = regexp.MustCompile(`^\s*(\[\s*)?\{\s*["}]|^\s*\[\s*\]\s*$`)
	resemblesJSON   = regexp.MustCompile(`^\s*(\{|\[\s*[{\["])|(?m)^\{"[^"\n]+":`)
	startsAsParquet = regexp.MustCompile(`^PAR1[\x00-\x08\x15]|^PARE[^ -~]`)
)

func (f *file) findFormat() error {
	magic := f.magic()
	if what := foreign(magic); what != "" {
		return f.refuse("it is %s", what)
	}
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(f.Name), ".gz"), ".zst")
	hint := strings.TrimPrefix(path.Ext(name), ".")
	if f.Format == Parquet || f.Format == "" && (startsAsParquet.MatchString(magic) || hint == Parquet && strings.HasPrefix(magic, "PAR1")) {
		f.format = Parquet
		return nil
	}
	f.text = window{file: f, r: csvfile.Text(f.plain, f.encoding), line: 1, spare: make(chan []byte, 2*maxWorkers)}
	if err := f.text.fill(); err != nil {
		return err
	}
	head := f.text.data[:min(len(f.text.data), maxPrefixBytes)]
	if csvfile.EndsLinesWithReturns(head) {
		f.text.mendLineEnds()
	}
	switch {
	case f.Format == CSV || f.Format == TSV:
		f.format = f.Format
	case f.Format == "" && !startsAsJSON.Match(head) && (f.Delimiter != "" || hint == CSV || hint == TSV):
		f.format = CSV
	case f.Format == "" && hint != JSON && hint != NDJSON && hint != "jsonl" && !resemblesJSON.Match(head[:min(len(head), 16<<10)]) && !startsAsJSON.Match(head):
		f.format = CSV
	case bytes.IndexByte(head[:min(len(head), 2)], 0) >= 0:
		return f.refuse("it is not UTF-8 text; name its encoding, such as %sutf-16le", f.option("encoding"))
	case event.IsArray(head):
		f.format = JSON
	default:
		f.format = NDJSON
	}
	return nil
}

func (f *file) empty() bool { return f.text.ended && len(bytes.TrimSpace(f.text.data)) == 0 }
