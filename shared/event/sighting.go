package event

import (
	"slices"
	"strings"
)

// Sighting is what a decoder has met of one field in JSON events, good or bad.
type Sighting struct {
	Seen      bool   // its key, if only with null
	Lookalike string // a path that differs from its own only in letter case or spaces, in an event that lacks its key
}

// Watch makes the decoder keep sightings, of the time and then of each field, in the
// slice that it returns. It must be called before the first event.
func (d *Decoder) Watch() []Sighting {
	d.sightings = make([]Sighting, len(d.fields))
	return d.sightings
}

// sight need not see an event that matches a shape, which has the keys of an earlier one.
func (d *Decoder) sight() {
	s := &d.scanner
	for i := range d.sightings {
		if at, f := &d.sightings[i], &d.fields[i]; !f.Retired {
			if f.locate(s) != nil {
				at.Seen = true
			} else if at.Lookalike == "" {
				at.Lookalike = f.lookalike(s, &s.root, s.members)
			}
		}
	}
}

// lookalike returns the field's path from parent on as the members of that object misspell it, or "".
func (f *field) lookalike(s *scanner, parent *node, members []member) string {
	level := slices.IndexFunc(f.places, func(n *node) bool { return n.parent == parent })
	if level < 0 {
		return ""
	}
	path := f.places[level].key
	first, rest, dotted := strings.Cut(path, ".")
	for i := 0; i < len(members); i += 1 + members[i].inside {
		m := &members[i]
		switch key := borrow(s.data[m.keyStart+1 : m.keyEnd-1]); {
		case m.node != nil:
			if inner := f.lookalike(s, m.node, members[i+1:][:m.inside]); inner != "" {
				return key + "." + inner
			}
		case Alike(key, path):
			return strings.Clone(key)
		case dotted && s.data[m.start] == '{' && Alike(key, first):
			return key + "." + rest
		}
	}
	return ""
}

// Alike reports whether two names differ at most in letter case and in the spaces around them.
func Alike(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }
