package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7/pkg/encrypt"

	"github.com/millrace/millrace/shared/store"
)

var errUnconditional = errors.New("it does not honour put-if-absent (If-None-Match: *), so writers could overwrite " +
	"each other's commits; use Amazon S3, SeaweedFS 4.18 or later, or a MinIO from 2025 or later")

var errUnencrypted = errors.New("it does not encrypt objects as store.encryption asks; set up its server-side encryption, or remove that setting")

// Check tries put-if-absent and encryption on a key of its own, which it then deletes. The
// error wraps store.ErrUnavailable if the store could not be asked.
func (s *Store) Check(ctx context.Context) error {
	key := "_check-" + rand.Text()
	err := s.contest(ctx, key)
	if err == nil {
		err = s.inspect(ctx, key)
	}
	if err == nil || errors.Is(err, errUnconditional) || errors.Is(err, errUnencrypted) {
		if deleteErr := s.Delete(ctx, key); err == nil {
			return deleteErr
		}
		return fmt.Errorf("cannot use the store %s: %w", s, err)
	}
	return err
}

// inspect looks out for a server that ignores the request to encrypt, and for a bucket that keeps what is deleted.
func (s *Store) inspect(ctx context.Context, key string) error {
	var held start
	err := s.withKey(ctx, "open", key, func(name string) (err error) {
		held, err = s.fetchStart(ctx, name, 1)
		return err
	})
	if id := held.header.Get("X-Amz-Version-Id"); id != "" && id != "null" {
		slog.WarnContext(ctx, "the bucket has versioning, so what housekeeping and erasures delete stays in it: "+
			"give it a lifecycle rule that expires noncurrent versions", "store", s.String())
	}
	if err != nil || s.encryption == nil {
		return err
	}
	asked := http.Header{}
	if s.encryption.Marshal(asked); held.header.Get(encrypt.SseGenericHeader) != asked.Get(encrypt.SseGenericHeader) {
		return errUnencrypted
	}
	return nil
}

// contest has two writers race for key and a third come late. One must win, and its bytes must stay.
func (s *Store) contest(ctx context.Context, key string) error {
	var outcomes [3]error
	create := func(writer int) { outcomes[writer] = s.Create(ctx, key, strings.NewReader(fmt.Sprint(writer)), 1) }
	var racers sync.WaitGroup
	racers.Go(func() { create(0) })
	racers.Go(func() { create(1) })
	racers.Wait()
	if errors.Is(outcomes[0], store.ErrUnavailable) {
		return outcomes[0]
	}
	create(2)
	var winners string
	for writer, err := range outcomes {
		switch {
		case err == nil:
			winners += fmt.Sprint(writer)
		case hasStatus(err, http.StatusNotImplemented) && s.encryption != nil: // as from a MinIO without a key service
			return fmt.Errorf("%w (%w)", errUnencrypted, err)
		case hasStatus(err, http.StatusNotImplemented):
			return errUnconditional
		case !errors.Is(err, store.ErrExists):
			return err
		}
	}
	held, err := store.ReadAll(ctx, s, key)
	if err == nil && string(held) != winners {
		return errUnconditional
	}
	return err
}
