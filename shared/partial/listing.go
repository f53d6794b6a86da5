package partial

import (
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
)

// Listing asks for the keys of events as they are, ungrouped: the first so many in an order.
type Listing struct {
	Order []column.Order `json:"order"`
	Limit int            `json:"limit"`
	// ByTime is set if the order's first column is the event's time, so that files can be passed over.
	ByTime bool `json:"by_time"`
}

// list holds the rows that may be among the first.
type list struct {
	*Listing
	rows *column.Block
	full bool // rows starts with Limit rows in order, so the last of them is the one to beat
}

// add first asks reserve for all the memory that the list will hold.
func (l *list) add(keys *column.Block, reserve func(size int) error) error {
	keys = keys.Take(keys.First(l.Order, l.Limit))
	if err := reserve(l.rows.Size() + keys.FlatSize()); err != nil {
		return err
	}
	l.rows.Append(keys)
	if l.rows.Rows >= 2*l.Limit || !l.full && l.rows.Rows >= l.Limit {
		kept := column.NewBlock(l.rows.Fields())
		kept.Append(l.rows.Take(l.rows.First(l.Order, l.Limit)))
		l.rows, l.full = kept, true
	}
	return nil
}

// Wants reports whether events whose times lie in extent can still change the result.
func (s *Sink) Wants(extent calendar.Span) bool {
	l := s.list
	switch {
	case l == nil:
		return true
	case l.Limit == 0:
		return false
	case !l.ByTime || !l.full:
		return true
	}
	last := l.rows.Column(l.Order[0].Name).Int(l.Limit - 1)
	if l.Order[0].Descending {
		return extent.To > last
	}
	return extent.From <= last
}

// NewestFirst reports whether the request lists events from the newest back.
func (r Request) NewestFirst() bool {
	return r.Listing != nil && r.Listing.ByTime && r.Listing.Order[0].Descending
}
