package params

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/problem"
)

const (
	maxBody = 4 << 20
	// stallLimit is how long a body of any size may go without a byte.
	stallLimit = 5 * time.Minute
)

// Handler sends a handler's error as a problem document.
func Handler(handle func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handle(c); err != nil {
			_ = c.Error(err) // for the request's log line
			problem.Write(c.Writer, err)
		}
	}
}

// Read reads a request's URL parameters and then its JSON body, if it has one, into a struct.
func Read(c *gin.Context, into any) error {
	if err := DecodeURL(c.Request.URL.RawQuery, into); err != nil {
		return err
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem.New(http.StatusRequestEntityTooLarge, "the body is over %d MiB: send less", maxBody>>20)
	} else if _, refused := errors.AsType[*problem.Problem](err); refused {
		return err
	} else if err != nil {
		return problem.Invalid("cannot read the body: %v", err)
	}
	if len(body) == 0 {
		return nil
	}
	return DecodeJSON(body, into)
}

// Stream is a body of any size. The server's limit on the time of a whole request does not hold for it.
type Stream struct {
	io.ReadCloser
	connection *http.ResponseController
	failure    atomic.Pointer[error]
}

// NewStream returns a request's body as a Stream.
func NewStream(c *gin.Context) *Stream {
	return &Stream{ReadCloser: c.Request.Body, connection: http.NewResponseController(c.Writer)}
}

func (s *Stream) Read(p []byte) (int, error) {
	_ = s.connection.SetReadDeadline(time.Now().Add(stallLimit)) // without a connection there is no deadline to move
	n, err := s.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		_ = s.connection.SetReadDeadline(time.Time{}) // or its passing would cancel the request
	} else if err != nil {
		s.failure.Store(&err)
	}
	return n, err
}

// Err returns why the body broke off, if it did. It may be called during a Read.
func (s *Stream) Err() error { return *cmp.Or(s.failure.Load(), new(error)) }

// Range reads from and to in UTC. An empty one leaves its end open.
func Range(from, to Instant, now time.Time) (span calendar.Span, err error) {
	span = calendar.AllTime()
	if from != "" {
		if span.From, _, err = calendar.ParseInstant(string(from), now, time.UTC, false); err != nil {
			return span, problem.Invalid("from: %v", err)
		}
	}
	if to != "" {
		if span.To, _, err = calendar.ParseInstant(string(to), now, time.UTC, false); err != nil {
			return span, problem.Invalid("to: %v", err)
		}
	}
	if span.From > span.To {
		return span, problem.Invalid("the range ends (%s) before it starts (%s)", to, from)
	}
	return span, nil
}
