// Package secret keeps known secrets out of text that others wrote, such as a server's error.
package secret

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// Shortest is the length from which a value is hidden. Shorter ones, such as 1h or true, turn up in any text by chance.
	Shortest = 8
	// telling is how much of a value's start is enough to know it by, where a message has cut it short.
	telling = 24
)

// Mask replaces secrets with names for them. The zero value hides nothing.
type Mask struct{ hidden []hidden }

type hidden struct{ spelling, name string }

// Add hides a value: as it is, in any letter case, and as Go and SQL quote it.
func (m *Mask) Add(value, name string) {
	if value = strings.TrimSpace(value); len(value) < Shortest {
		return
	}
	quoted := strconv.Quote(value)
	for _, spelling := range []string{value, quoted[1 : len(quoted)-1], strings.ReplaceAll(value, "'", "''")} {
		if h := (hidden{lower(spelling), name}); !slices.Contains(m.hidden, h) {
			m.hidden = append(m.hidden, h)
		}
	}
}

// Text returns text without the secrets.
func (m Mask) Text(text string) string {
	if len(m.hidden) == 0 {
		return text
	}
	var shown strings.Builder
	for at, folded := 0, lower(text); at < len(text); {
		if size, name := m.match(folded[at:]); size > 0 {
			shown.WriteString(name)
			at += size
		} else {
			shown.WriteByte(text[at])
			at++
		}
	}
	return shown.String()
}

// match returns the longest secret that text starts with.
func (m Mask) match(text string) (size int, name string) {
	for _, h := range m.hidden {
		n := 0
		for n < min(len(text), len(h.spelling)) && text[n] == h.spelling[n] {
			n++
		}
		if n > size && n >= min(len(h.spelling), telling) {
			size, name = n, h.name
		}
	}
	return size, name
}

// lower keeps the length, which strings.ToLower may not.
func lower(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}

// Error returns an error that wraps err, and whose text lacks the secrets.
func (m Mask) Error(err error) error {
	if err == nil || len(m.hidden) == 0 {
		return err
	}
	return &maskedError{m.Text(err.Error()), err}
}

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }
