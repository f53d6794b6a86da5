package event

import (
	"fmt"
	"strings"
)

// The limits of one event. The event's own braces are the first level of nesting.
const (
	MaxBytes = 1 << 20
	MaxDepth = 64
)

// Reject says why an event was not accepted.
type Reject struct {
	Line   int    // where the event starts, from 1
	Field  string // empty if no one field is at fault
	Reason string // the cause and the remedy
	Raw    []byte // the event; it aliases the input
}

func (r *Reject) Error() string {
	if r.Field == "" {
		return fmt.Sprintf("line %d: %s", r.Line, r.Reason)
	}
	return fmt.Sprintf("line %d, field %s: %s", r.Line, r.Field, r.Reason)
}

// excerpt returns the start of some input as one short line of valid UTF-8.
func excerpt(text []byte) string {
	const most = 60
	shown := string(text[:min(len(text), most)])
	if len(text) > most {
		shown += "…"
	}
	return strings.Map(func(r rune) rune { return max(r, ' ') }, shown)
}
