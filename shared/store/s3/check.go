package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/millrace/millrace/shared/store"
)

var errUnconditional = errors.New("it does not honour put-if-absent (If-None-Match: *), so writers could overwrite " +
	"each other's commits; use Amazon S3, SeaweedFS 4.18 or later, or a MinIO from 2025 or later")

// Check tries put-if-absent on a key of its own, which it then deletes. The
// error wraps store.ErrUnavailable if the store could not be asked.
func (s *Store) Check(ctx context.Context) error {
	key := "_check-" + rand.Text()
	err := s.contest(ctx, key)
	if err == nil || errors.Is(err, errUnconditional) {
		if deleteErr := s.Delete(ctx, key); err == nil {
			return deleteErr
		}
		return fmt.Errorf("cannot use the store %s: %w", s, err)
	}
	return err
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
