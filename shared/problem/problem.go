// Package problem gives errors an HTTP status, and writes and reads them as
// RFC 9457 problem documents.
package problem

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Problem is an error whose Detail names the cause and the remedy.
type Problem struct {
	Type     string `json:"type"`
	Title    string `json:"title"`
	Status   int    `json:"status"`
	Detail   string `json:"detail"`
	Line     int    `json:"line,omitempty"`     // of a bad event, or in SQL
	Field    string `json:"field,omitempty"`    // of a bad event
	Position int    `json:"position,omitempty"` // in SQL: the character, counted from 1
}

func (p *Problem) Error() string { return p.Detail }

// New returns a problem with the given status.
func New(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Invalid is a request that cannot succeed as it stands.
func Invalid(format string, args ...any) *Problem { return New(http.StatusBadRequest, format, args...) }

// NotFound is a request for something that does not exist.
func NotFound(format string, args ...any) *Problem { return New(http.StatusNotFound, format, args...) }

// Unavailable is a request that may succeed later.
func Unavailable(format string, args ...any) *Problem {
	return New(http.StatusServiceUnavailable, format, args...)
}

// From returns the problem in err's chain. Any other error is taken for a
// failure of something that the service depends on.
func From(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	return Unavailable("%v", err)
}

// Write sends err as a reply.
func Write(w http.ResponseWriter, err error) {
	p := From(err)
	w.Header().Set("Content-Type", "application/problem+json")
	if p.Status == http.StatusServiceUnavailable || p.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client has left
}

// Read returns the problem that a failed reply carries.
func Read(reply *http.Response) *Problem {
	p := New(reply.StatusCode, "%s replied %s", reply.Request.URL.Host, reply.Status)
	_ = json.NewDecoder(io.LimitReader(reply.Body, 1<<20)).Decode(p) // a proxy's reply is no problem document
	return p
}
