package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/shared/store"
)

const (
	// maxObjectBytes is the most that one PUT takes. A multipart upload would lose the condition.
	maxObjectBytes = 5 << 30
	// writeIDHeader marks an object with the call that created it.
	writeIDHeader = "X-Amz-Meta-Millrace-Write"
)

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return s.withKey(ctx, "put", key, s.upload(ctx, body, size, minio.PutObjectOptions{}))
}

// Create implements store.Store.
func (s *Store) Create(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	id := rand.Text()
	options := minio.PutObjectOptions{UserMetadata: map[string]string{writeIDHeader: id}}
	options.SetMatchETagExcept("*")
	send, sent := s.upload(ctx, body, size, options), 0
	return s.withKey(ctx, "create", key, func(name string) error {
		sent++
		err := send(name)
		if sent == 1 || !hasStatus(err, http.StatusPreconditionFailed) {
			return err
		}
		// The key may have been taken by an earlier try whose reply was lost.
		holder, readErr := s.fetchStart(ctx, name, 1)
		switch {
		case readErr == nil && holder.header.Get(writeIDHeader) == id:
			return nil
		case readErr == nil, errors.Is(classify(readErr), store.ErrNotFound):
			return err
		}
		return readErr
	})
}

// upload returns a function that sends the body in one request each time it is called.
func (s *Store) upload(ctx context.Context, body io.ReadSeeker, size int64, options minio.PutObjectOptions) func(name string) error {
	options.DisableMultipart, options.ServerSideEncryption = true, s.encryption
	options.SendContentMd5 = true
	options.DisableContentSha256 = true // the signature covers the MD5
	source, sourceErr := rereadable(body, size)
	return func(name string) error {
		if sourceErr != nil {
			return lastingError{sourceErr}
		}
		_, err := s.core.Client.PutObject(ctx, s.bucket, name, io.NewSectionReader(source, 0, size), size, options)
		return err
	}
}

// rereadable lets each try keep its own position: net/http may still be reading for a try that has failed.
func rereadable(body io.ReadSeeker, size int64) (io.ReaderAt, error) {
	if size > maxObjectBytes {
		return nil, fmt.Errorf("it has %d bytes, and an object holds at most %d GiB", size, maxObjectBytes>>30)
	}
	actual, err := body.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	if actual != size {
		return nil, fmt.Errorf("the body has %d bytes, expected %d", actual, size)
	}
	if source, ok := body.(io.ReaderAt); ok {
		return source, nil
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err = io.ReadFull(body, data)
	return bytes.NewReader(data), err
}
