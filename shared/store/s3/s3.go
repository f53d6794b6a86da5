// Package s3 is a store.Store in a bucket of S3, or of a server that speaks its protocol.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/secret"
	"github.com/millrace/millrace/shared/store"
)

// Store is the objects under one prefix of a bucket.
type Store struct {
	core           *minio.Core
	bucket, prefix string
	encryption     encrypt.ServerSide // nil for the bucket's default
	keys           secret.Mask        // a server or a proxy may quote a request in its refusal
}

var _ store.Store = (*Store)(nil)

// New returns the store that c names, without any I/O. getenv looks up the AWS variables.
func New(c config.Store, getenv func(string) string) (*Store, error) {
	bucket, prefix, ok := c.Bucket()
	if !ok {
		return nil, errors.New("cannot use the store: write its url as s3://bucket/prefix")
	}
	if s3utils.IsS3ExpressBucket(bucket) { // it cannot start a listing after a key
		return nil, fmt.Errorf("cannot use the store s3://%s/%s: it is a directory bucket; name a general purpose bucket", bucket, prefix)
	}
	core, err := newClient(c, getenv)
	if err != nil {
		return nil, fmt.Errorf("cannot use the store s3://%s/%s: %w", bucket, prefix, err)
	}
	s := &Store{core: core, bucket: bucket, prefix: prefix}
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"} {
		s.keys.Add(getenv(name), "$"+name)
	}
	switch c.Encryption.Type {
	case config.SSES3:
		s.encryption = encrypt.NewSSE()
	case config.SSEKMS:
		s.encryption, err = encrypt.NewSSEKMS(c.Encryption.KeyID, nil)
	}
	return s, err
}

func newClient(c config.Store, getenv func(string) string) (*minio.Core, error) {
	endpoint, err := url.Parse(cmp.Or(c.Endpoint, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("write its endpoint as http://host:port or https://host")
	}
	options := &minio.Options{
		Secure:     endpoint.Scheme == "https",
		Region:     cmp.Or(c.Region, getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION")),
		MaxRetries: 1, // the library's retries would hide that a write is in doubt
	}
	if options.Region == "" && !s3utils.IsAmazonEndpoint(*endpoint) {
		options.Region = "us-east-1"
	}
	if options.Creds, err = findKeys(c, getenv); err != nil {
		return nil, err
	}
	transport, err := minio.DefaultTransport(options.Secure)
	if err != nil {
		return nil, err
	}
	transport.ResponseHeaderTimeout = 0 // the watchdog's deadline suits the size
	options.Transport = watchdog{transport}
	return minio.NewCore(endpoint.Host, options)
}

func findKeys(c config.Store, getenv func(string) string) (*credentials.Credentials, error) {
	if c.InstanceRole {
		return credentials.NewIAM(""), nil
	}
	id, secret := strings.TrimSpace(getenv("AWS_ACCESS_KEY_ID")), strings.TrimSpace(getenv("AWS_SECRET_ACCESS_KEY"))
	if id == "" || secret == "" {
		return nil, errors.New("there are no keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
			"or `instance_role: true` under `store` to use the machine's role")
	}
	return credentials.NewStaticV4(id, secret, strings.TrimSpace(getenv("AWS_SESSION_TOKEN"))), nil
}

// String names the store, as in "s3://analytics/prod/ at http://127.0.0.1:9000".
func (s *Store) String() string {
	return fmt.Sprintf("s3://%s/%s at %s", s.bucket, s.prefix, s.core.EndpointURL())
}

func (s *Store) failure(action, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s in %s: %w", action, key, s, s.keys.Error(err))
}

// withKey runs call, with retries, on the bucket's name for key.
func (s *Store) withKey(ctx context.Context, action, key string, call func(name string) error) error {
	if !fs.ValidPath(key) || key == "." {
		return s.failure(action, key, errors.New("a key must be a clean relative path"))
	}
	return s.failure(action, key, retry(ctx, func() error { return call(s.prefix + key) }))
}

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, key string) error {
	err := s.withKey(ctx, "delete", key, func(name string) error {
		return s.core.RemoveObject(ctx, s.bucket, name, minio.RemoveObjectOptions{})
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// safeStart returns a key a little before after, or "" to start at the folder's first.
// SeaweedFS orders a folder by its name without the slash, so a listing that
// starts at "a" or "a.b" leaves out "a/b". The key returned is before the name
// of every folder that can hold a key greater than after.
func safeStart(folder, after string) string {
	rest, within := strings.CutPrefix(after, folder)
	if end := strings.IndexFunc(rest, func(r rune) bool { return r <= '/' || r > '~' }); end >= 0 {
		rest = rest[:end]
	}
	if !within || len(rest) < 2 {
		return ""
	}
	return folder + rest[:len(rest)-1]
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, prefix, after string) ([]store.Info, error) {
	// With a prefix that is not a whole folder, SeaweedFS loses keys after the first page.
	folder, _ := path.Split(prefix)
	options := minio.ListObjectsOptions{Prefix: s.prefix + folder, Recursive: true, FetchOwner: new(false)}
	if from := safeStart(folder, max(prefix, after)); from != "" {
		options.StartAfter = s.prefix + from
	}
	var found []store.Info
	err := retry(ctx, func() error {
		found = nil
		for object := range s.core.ListObjectsIter(ctx, s.bucket, options) {
			if object.Err != nil {
				return object.Err
			}
			// A key that ends in a slash is a folder, as consoles make them.
			key := strings.TrimPrefix(object.Key, s.prefix)
			if key > after && strings.HasPrefix(key, prefix) && !strings.HasSuffix(key, "/") {
				found = append(found, store.Info{Key: key, Size: object.Size, Modified: object.LastModified})
			}
		}
		return ctx.Err() // a cancelled listing just ends
	})
	if err != nil {
		return nil, s.failure("list", prefix+"*", err)
	}
	// Servers that keep folders put "a/b" before "a.b".
	slices.SortFunc(found, func(a, b store.Info) int { return strings.Compare(a.Key, b.Key) })
	return found, nil
}
