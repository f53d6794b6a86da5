package ingest

import (
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/shared/problem"
)

// MaxBody is the most bytes that a request may have, before and after decompression.
const MaxBody = 128 << 20

func tooLarge() error {
	return problem.New(http.StatusRequestEntityTooLarge, "the body is over 128 MiB, decompressed, so nothing was stored: split it into several requests")
}

// readBody fills a buffer with the decompressed body.
func readBody(r *http.Request, into *buffer) error {
	if r.ContentLength > MaxBody {
		return tooLarge()
	}
	sent := &io.LimitedReader{R: r.Body, N: MaxBody + 1}
	plain, err := decompress(sent, r.Header.Get("Content-Encoding"))
	if err != nil {
		return err
	}
	defer plain.Close()
	err = into.fill(r.Context(), plain, int(r.ContentLength))
	if len(into.data) > MaxBody || sent.N == 0 {
		return tooLarge()
	}
	return err
}

func unreadable(err error) error {
	return problem.Invalid("cannot read the body (%v), so nothing was stored: check that it is whole and matches its Content-Encoding", err)
}

func decompress(sent io.Reader, encoding string) (io.ReadCloser, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return io.NopCloser(sent), nil
	case "gzip", "x-gzip":
		r, err := gzip.NewReader(sent)
		if err != nil {
			return nil, unreadable(err)
		}
		return r, nil
	case "zstd":
		r, err := zstd.NewReader(sent, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxBody))
		if err != nil {
			return nil, unreadable(err)
		}
		return r.IOReadCloser(), nil
	}
	return nil, problem.New(http.StatusUnsupportedMediaType, "the Content-Encoding %q is not supported: use gzip or zstd", encoding)
}
