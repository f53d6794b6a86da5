package ingest

import (
	"context"
	"net/http"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
)

// The limits of one request.
const (
	mostRejects = 100_000     // a reject is far larger than the shortest bad line
	mostDecoded = 4 * MaxBody // every row of CSV repeats the header's names, and a null takes room
	mostDays    = 4_000       // each becomes a file
)

const (
	recordBytes = 96      // that a log keeps about each event that it stores as JSON, and each reject
	chargeStep  = 1 << 20 // of what is added between blocks
)

// intake fills the log's request, within the limits and the budget.
type intake struct {
	eventlog.Request
	claim            *claim
	skip, storesJSON bool
	rejects          int
	size, charged    int
	days             *daySet // nil if the body is too short to have too many
}

func newIntake(request eventlog.Request, body *buffer, o options) *intake {
	t := &intake{Request: request, claim: body.claim, skip: o.skip, storesJSON: request.StoresJSON()}
	if len(body.data) > 2*mostDays {
		t.days = new(daySet)
	}
	return t
}

func (t *intake) reject(ctx context.Context, bad *event.Reject) error {
	switch {
	case !t.skip:
		return refusal(bad, "Nothing was stored: correct it, or add ?on_error=skip to keep it among the rejects.")
	case t.rejects == mostRejects:
		return refusal(bad, "Nothing was stored: over 100,000 events of this request are bad, so check its format.")
	}
	t.rejects++
	if t.size += len(bad.Raw) + len(bad.Reason) + recordBytes; t.size-t.charged > chargeStep {
		if err := t.charge(ctx); err != nil {
			return err
		}
	}
	t.Reject(bad)
	return nil
}

// json reports whether so much has come since the last block that another is due.
func (t *intake) json(raw []byte) (full bool) {
	if !t.storesJSON {
		return false
	}
	t.JSON(raw)
	t.size += len(raw) + recordBytes
	return t.size-t.charged > blockBytes
}

func (t *intake) block(ctx context.Context, events *column.Block) error {
	if t.days != nil && events.Rows > 0 && t.days.add(events.Columns[0].Flat().Ints) > mostDays {
		return problem.New(http.StatusRequestEntityTooLarge,
			"the events lie on over 4,000 different days, so nothing was stored: check their times, and use `millrace load --backfill` for a long history")
	}
	if !t.storesJSON {
		t.size += events.Size()
	}
	err := t.charge(ctx)
	if err == nil {
		t.Block(events)
	}
	return err
}

func (t *intake) charge(ctx context.Context) error {
	if t.size > mostDecoded {
		return problem.New(http.StatusRequestEntityTooLarge,
			"as events the rows take over %d MiB, so nothing was stored: split them into several requests, or use `millrace load`", mostDecoded>>20)
	}
	more := t.size - t.charged
	t.charged = t.size
	return t.claim.take(ctx, more)
}

func refusal(bad *event.Reject, outcome string) error {
	p := problem.Invalid("%v. %s", bad, outcome)
	p.Line, p.Field = bad.Line, bad.Field
	return p
}

// daySet has a bit for each day of 358 years, which is more than events can span.
type daySet struct {
	seen  [1 << 17 / 64]uint64
	count int
}

// add returns the number of days so far.
func (s *daySet) add(times []int64) int {
	for _, t := range times {
		day := uint64(t-calendar.AllTime().From) / uint64(calendar.Day)
		if word, bit := &s.seen[day/64%uint64(len(s.seen))], uint64(1)<<(day%64); *word&bit == 0 {
			*word |= bit
			s.count++
		}
	}
	return s.count
}
