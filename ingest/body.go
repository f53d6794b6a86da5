package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/shared/problem"
)

// MaxBody is the most bytes that a request may have, before and after decompression.
const MaxBody = 128 << 20

const (
	decompressorBytes = 512 << 10 // besides a window
	smallestWindow    = 128 << 10
)

func tooLarge() error {
	return problem.New(http.StatusRequestEntityTooLarge, "the body is over 128 MiB, decompressed, so nothing was stored: split it into several requests")
}

func tooSlow() error {
	return problem.New(http.StatusRequestTimeout, "the body arrived too slowly, so nothing was stored: send it again, in smaller requests if the network is slow")
}

func unreadable(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return tooSlow()
	}
	return fmt.Errorf("%w: %w", err,
		problem.Invalid("cannot read the body (%v), so nothing was stored: check that it is whole and matches its Content-Encoding", err))
}

// readBody fills a buffer with the decompressed body. That is made only once all
// has arrived, so that no client can hold much memory by sending little.
func readBody(w http.ResponseWriter, r *http.Request, into *buffer) error {
	var decompress func(context.Context, []byte, *buffer) error
	switch encoding := r.Header.Get("Content-Encoding"); strings.ToLower(encoding) {
	case "", "identity":
		return receive(w, r, into)
	case "gzip", "x-gzip":
		decompress = gunzip
	case "zstd":
		decompress = unzstd
	default:
		return problem.New(http.StatusUnsupportedMediaType, "the Content-Encoding %.100q is not supported: use gzip or zstd", encoding)
	}
	sent := &buffer{claim: into.claim}
	defer sent.release()
	if err := receive(w, r, sent); err != nil {
		return err
	}
	defer into.claim.give(decompressorBytes)
	if err := into.claim.take(r.Context(), decompressorBytes); err != nil {
		return err
	}
	return decompress(r.Context(), sent.data, into)
}

func receive(w http.ResponseWriter, r *http.Request, into *buffer) error {
	if r.ContentLength > MaxBody {
		return tooLarge()
	}
	declared := int(r.ContentLength)
	if declared >= 0 && declared <= smallestBuffer {
		return into.fill(r.Context(), r.Body, declared, smallestBuffer)
	}
	into.claim.large = declared > smallBody
	body := watch(w, r.Body, into.claim)
	err := into.fill(r.Context(), body, declared, smallestBuffer)
	if body.end() {
		w.Header().Set("Connection", "close")
		return tooSlow()
	}
	return err
}

func gunzip(ctx context.Context, sent []byte, into *buffer) error {
	plain, err := gzip.NewReader(bytes.NewReader(sent))
	if err != nil {
		return unreadable(err)
	}
	return into.fill(ctx, plain, -1, 8*len(sent))
}

// unzstd claims a larger window, and starts again, each time that a frame asks for one.
func unzstd(ctx context.Context, sent []byte, into *buffer) error {
	for window := smallestWindow; window <= MaxBody; window *= 4 {
		err := unzstdWithin(ctx, sent, into, window)
		if !errors.Is(err, zstd.ErrWindowSizeExceeded) && !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return err
		}
		into.release()
	}
	return problem.New(http.StatusRequestEntityTooLarge,
		"the body needs a zstd window of over 128 MiB, so nothing was stored: split it into several requests, or compress it without --long")
}

func unzstdWithin(ctx context.Context, sent []byte, into *buffer, window int) error {
	defer into.claim.give(window)
	if err := into.claim.take(ctx, window); err != nil {
		return err
	}
	// Unlike WithDecoderMaxWindow, this also binds a frame that gives its size in place of a window.
	plain, err := zstd.NewReader(bytes.NewReader(sent), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(window)))
	if err != nil {
		return unreadable(err)
	}
	defer plain.Close()
	return into.fill(ctx, plain, -1, 8*len(sent))
}
