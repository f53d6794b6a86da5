package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/shared/store"
)

const (
	maxTries   = 3
	firstPause = 50 * time.Millisecond
	// throttledTries gives a bucket that is scaling up over a second. The pauses vary, to spread those who wait.
	throttledTries = 6
)

// retry repeats call while its error may pass, and returns that error in the terms of package store.
func retry(ctx context.Context, call func() error) error {
	for try := 1; ctx.Err() == nil; try++ {
		err := call()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		err = classify(err)
		tries := maxTries
		if reply, ok := errors.AsType[minio.ErrorResponse](err); ok && throttled(reply) {
			tries = throttledTries
		}
		if try >= tries || !errors.Is(err, store.ErrUnavailable) || errors.Is(err, errNoAnswer) {
			return err
		}
		pause := firstPause << (try - 1)
		select {
		case <-time.After(pause*3/4 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// throttled reports whether the bucket, or its key service, asks for fewer requests. Some such replies have status 400.
func throttled(reply minio.ErrorResponse) bool {
	return reply.StatusCode == http.StatusTooManyRequests || reply.Code == "RequestLimitExceeded" ||
		strings.HasPrefix(reply.Code, "SlowDown") || strings.Contains(reply.Code, "Throttl")
}

// A lastingError is a failure on this side that no retry mends.
type lastingError struct{ error }

func classify(err error) error {
	if reply, ok := errors.AsType[minio.ErrorResponse](err); ok {
		return classifyReply(reply)
	}
	if lasting, ok := errors.AsType[lastingError](err); ok {
		return lasting.error
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; check the endpoint, or name its authority's certificate in SSL_CERT_FILE", err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%w; start the endpoint with http://", err)
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}

func classifyReply(reply minio.ErrorResponse) error {
	status, code := reply.StatusCode, reply.Code
	err := fmt.Errorf("%d %s: %w", status, code, reply)
	switch {
	case status == http.StatusNotFound && reply.XMLName.Local == "":
		// The library makes NoSuchKey of any 404, even a gateway's whose server is down.
		return fmt.Errorf("%w: it answered 404, but not as S3 does; check the endpoint", store.ErrUnavailable)
	case code == minio.NoSuchKey:
		return store.ErrNotFound
	case code == minio.NoSuchBucket:
		return fmt.Errorf("%w: the bucket does not exist; create it", store.ErrUnavailable)
	case status == http.StatusPreconditionFailed:
		return store.ErrExists
	case code == "RequestTimeTooSkewed":
		return fmt.Errorf("%w: %w; correct this machine's clock, or the server's", store.ErrUnavailable, err)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, code == "ExpiredToken", code == "InvalidToken":
		return fmt.Errorf("access is refused (%w); check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN "+
			"or the instance role, and that they may list, get, put and delete there", err)
	case status == http.StatusMovedPermanently, status == http.StatusTemporaryRedirect,
		code == minio.AuthorizationHeaderMalformed, code == minio.InvalidRegion, code == "IllegalLocationConstraintException":
		return fmt.Errorf("%w; set store.region to the bucket's region", err)
	case status >= http.StatusInternalServerError && status != http.StatusNotImplemented,
		status == http.StatusRequestTimeout, throttled(reply), code == "RequestTimeout", code == "BadDigest", code == "IncompleteBody",
		// A conflict does not show that any writer won.
		code == "ConditionalRequestConflict", code == "OperationAborted", code == minio.Conflict:
		return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	}
	return err
}

// hasStatus reports whether err is a reply with that status.
func hasStatus(err error, status int) bool {
	reply, ok := errors.AsType[minio.ErrorResponse](err)
	return ok && reply.StatusCode == status
}
