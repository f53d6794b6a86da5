// Package eventlog describes the durable, ordered log that events enter by,
// and the positions in it by which the layers divide them.
package eventlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
)

// KeyLifetime is how long a repeat of an idempotency key is recognised.
const KeyLifetime = 24 * time.Hour

var (
	// ErrTruncated means that events that were read are no longer in the log, and others may have their positions.
	ErrTruncated = errors.New("the brokers have lost records that were already read")
	// ErrTrimmed means that master data has the events asked for, and the log no longer does.
	ErrTrimmed = errors.New("the events have moved from the log to master data")
	// ErrKeyReused means that an idempotency key came before with another body.
	ErrKeyReused = errors.New("the key was used before, with a different body")
)

// Log is the log of one dataset. It is safe for concurrent use.
type Log interface {
	// Begin starts a request. Of requests with one non-empty key, one counts.
	// The digest is a hash of the body.
	Begin(key string, digest uint64) Request
	// End returns a cut that covers every request committed before the call.
	End(ctx context.Context) (Cut, error)
	// Read passes the batches from one cut to another to each, in order within
	// a stream. If to is nil it follows the log until ctx ends. It stops with
	// each's error, or with ErrTrimmed.
	Read(ctx context.Context, from, to Cut, want Selection, each func(*Batch) error) error
	// Prepare is called, after reading from base to reached, before that is
	// committed to master data. It returns the note that the commit must record.
	Prepare(ctx context.Context, base Archive, reached Cut) (note int64, err error)
	// Archived tells the log how far master data reaches.
	Archived(ctx context.Context, a Archive) error
	// Release makes sure that Archived drops all that is in the log now, once it
	// covers that. A log that cannot do so says, in a sentence, what it keeps.
	Release() (keeps string, err error)
	// Tidy deletes the notes that no reader has needed for some time.
	Tidy(ctx context.Context, age time.Duration) error
}

// Archive is how far master data reaches.
type Archive struct {
	Cut  Cut
	Note int64 // names what the log's readers need in order to start at the cut; 0 for nothing
}

// Request collects the events of one request. It keeps none of its arguments.
// Each accepted event is given twice, and a log takes the form that it stores.
type Request interface {
	// JSON adds an accepted event as it was sent.
	JSON(raw []byte)
	// StoresJSON is false if calls of JSON may be left out.
	StoresJSON() bool
	// Block adds accepted events as they were decoded.
	Block(events *column.Block)
	// Reject adds an event that was not accepted.
	Reject(r *event.Reject)
	// Earlier returns the receipt of the same key and body, if the log can tell that they came before.
	Earlier() (Receipt, bool)
	// Commit returns once the request is durable. After an error it may still become so.
	Commit(ctx context.Context) (Receipt, error)
}

// Receipt is the outcome of a request. That of a repeat is the first one's, where the log can tell.
type Receipt struct {
	Accepted int64 `json:"accepted"`
	Rejected int64 `json:"rejected"`
}

// Batch is a stretch of one stream. Its blocks are read-only, have position
// columns unless the selection leaves them out, and are nil when empty. Events have the schema they were written under.
type Batch struct {
	Stream  Stream
	Next    int64 // the offset after the stretch
	Counts  Counts
	Events  *column.Block
	Rejects *column.Block
	// Unfinished means that the stretch ends inside a request that was committed as one.
	Unfinished bool
}

// Selection says what a reader needs. It may be given more. The zero value is
// everything. A reader that names columns may use a batch only while it is passed.
type Selection struct {
	Columns []string
	Spans   []calendar.Span // of event time
	// Streams, unless nil, says which streams one who follows the log is given. It is never given others.
	Streams func(Stream) bool
}

// Overlaps reports whether events with times in span may be needed.
func (s Selection) Overlaps(span calendar.Span) bool {
	return s.Spans == nil || slices.ContainsFunc(s.Spans, span.Overlaps)
}

// Extent returns the span from the earliest to the latest of at least one time.
func Extent(times *column.Vector) calendar.Span {
	values := times.Flat().Ints
	return calendar.Span{From: slices.Min(values), To: slices.Max(values) + 1}
}
