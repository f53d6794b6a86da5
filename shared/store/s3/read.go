package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/shared/store"
)

// startBytes is how much of an object Open fetches. Each read beyond it is a request.
const startBytes = 4 << 20

// A version is what a reply says of the whole object.
type version struct {
	size int64
	etag string
}

// A start is the first bytes of an object.
type start struct {
	version
	header http.Header
	data   []byte
}

// Open implements store.Store.
func (s *Store) Open(ctx context.Context, key string) (store.Object, error) {
	o := &object{ctx: ctx, store: s, key: key}
	err := s.withKey(ctx, "open", key, func(name string) (err error) {
		o.start, err = s.fetchStart(ctx, name, startBytes)
		return err
	})
	if err != nil {
		return nil, err
	}
	return o, nil
}

func (s *Store) fetchStart(ctx context.Context, name string, limit int64) (start, error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(0, limit-1); err != nil {
		return start{}, err
	}
	body, info, header, err := s.core.GetObject(ctx, s.bucket, name, options)
	if hasStatus(err, http.StatusRequestedRangeNotSatisfiable) { // the object is empty
		body, info, header, err = s.core.GetObject(ctx, s.bucket, name, minio.GetObjectOptions{})
	}
	if err != nil {
		return start{}, err
	}
	defer body.Close()
	v, err := versionOf(info, header, 0)
	if err != nil {
		return start{}, err
	}
	data := make([]byte, min(v.size, limit))
	return start{v, header, data}, fill(data, body)
}

// versionOf reads the headers of a reply whose body must begin at offset.
func versionOf(info minio.ObjectInfo, header http.Header, offset int64) (version, error) {
	v := version{info.Size, info.ETag}
	var first, last int64
	var err error
	if span := header.Get("Content-Range"); span != "" {
		_, err = fmt.Sscanf(span, "bytes %d-%d/%d", &first, &last, &v.size)
	}
	if err != nil || first != offset || v.size < 0 {
		return v, lastingError{errors.New("the reply is not the range asked for; check that no proxy drops the Range header")}
	}
	return v, nil
}

// fill never returns io.EOF, which a reader would take for the object's end.
func fill(p []byte, body io.Reader) error {
	n, err := io.ReadFull(body, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the reply ended after %d of %d bytes", n, len(p))
	}
	return err
}

type object struct {
	start
	ctx   context.Context
	store *Store
	key   string
}

func (o *object) Size() int64  { return o.size }
func (o *object) Close() error { return nil }

func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, o.store.failure("read", o.key, errors.New("the offset is negative"))
	}
	wanted := p[:min(int64(len(p)), max(o.size-offset, 0))]
	held := copy(wanted, o.data[min(offset, int64(len(o.data))):])
	if held < len(wanted) {
		err := o.store.withKey(o.ctx, "read", o.key, func(name string) error {
			return o.fetch(name, wanted[held:], offset+int64(held))
		})
		if err != nil {
			return held, err
		}
	}
	if len(wanted) < len(p) {
		return len(wanted), io.EOF
	}
	return len(p), nil
}

func (o *object) fetch(name string, p []byte, offset int64) error {
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+int64(len(p))-1); err != nil {
		return err
	}
	body, info, header, err := o.store.core.GetObject(o.ctx, o.store.bucket, name, options)
	if err != nil {
		return err
	}
	defer body.Close()
	v, err := versionOf(info, header, offset)
	if err != nil {
		return err
	}
	if v != o.version {
		return lastingError{errors.New("it was replaced while it was open")}
	}
	return fill(p, body)
}
