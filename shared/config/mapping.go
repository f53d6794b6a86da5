package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An entry is a key of a mapping and its value.
type entry struct {
	key string
	node
}

// entries returns a mapping's entries in order, with those of a merge key (<<)
// in its place. example shows the user what an entry looks like.
func (n node) entries(example string) []entry {
	if n.blank() {
		return nil
	}
	if !n.is(yaml.MappingNode) {
		n.fail("expected keys with values, as in `%s`, with a space after each colon and no dashes", example)
		return nil
	}
	written := n.writtenEntries()
	taken := make(map[string]bool, len(written))
	for _, e := range written {
		taken[e.key] = true
	}
	var all []entry
	for _, e := range written {
		if e.key != "<<" {
			all = append(all, e)
			continue
		}
		for _, source := range e.items() {
			source.path = n.path
			for _, merged := range source.entries(example) {
				if !taken[merged.key] {
					taken[merged.key] = true
					all = append(all, merged)
				}
			}
		}
	}
	return all
}

// writtenEntries returns the entries that stand in the mapping itself, without repeats.
func (n node) writtenEntries() []entry {
	var written []entry
	lines := map[string]int{}
	for rest := n.yaml.Content; len(rest) > 0; {
		keyNode := n.child("", rest[0].Line, rest[0])
		value := rest[1]
		pieces := n.piecesCutFrom(rest[0].Value, value, rest[2:])
		rest = rest[2+2*len(pieces):]

		key, ok := keyNode.key()
		if !ok {
			continue
		}
		if first, repeated := lines[key]; repeated {
			keyNode.fail("key %.100q is already on line %d; remove or rename one of them", key, first)
			continue
		}
		lines[key] = keyNode.line
		written = append(written, entry{key, n.child(key, keyNode.line, value).rejoin(pieces)})
	}
	return written
}

func (n node) key() (string, bool) {
	if n.is(yaml.ScalarNode) {
		return n.expand()
	}
	if !n.absent() {
		n.fail("a key cannot be a list or a mapping; write a name, or put it in quotes")
	}
	return "", false
}

// piecesCutFrom returns the rest of a value such as f(a, b), or of prose. Inside { }, YAML
// ends the value at the comma and takes each further piece for a key without a value.
func (n node) piecesCutFrom(key string, value *yaml.Node, rest []*yaml.Node) []string {
	open := key == "description" || key == "owner" || strings.Count(value.Value, "(") > strings.Count(value.Value, ")") || strings.Count(value.Value, "'")%2 == 1
	if n.yaml.Style&yaml.FlowStyle == 0 || value.Style != 0 || !open {
		return nil
	}
	var pieces []string
	for ; len(rest) > 0 && isNull(rest[1]) && rest[1].Value == ""; rest = rest[2:] {
		pieces = append(pieces, rest[0].Value)
	}
	return pieces
}

var decimalType = regexp.MustCompile(`(?i)^decimal\s*\(\s*\d+,\d+\s*\)$`)

// rejoin mends a decimal type that was cut at its comma. Any other value is
// refused, since the spaces and quotes around its commas are lost.
func (n node) rejoin(pieces []string) node {
	if len(pieces) == 0 || n.absent() {
		return n
	}
	whole := *n.yaml
	whole.Value += "," + strings.Join(pieces, ",")
	n.yaml = &whole
	if !decimalType.MatchString(whole.Value) {
		n.fail("inside { }, YAML ends a value at its first comma; put the whole value in double quotes")
		n.yaml = nil
	}
	return n
}

// A section is a mapping whose keys are fixed.
type section struct {
	node
	values map[string]node
}

// section reads a mapping and reports the keys that are not among known.
func (n node) section(known ...string) section {
	s := section{n, map[string]node{}}
	for _, e := range n.entries(known[0] + ": …") {
		if slices.Contains(known, e.key) {
			s.values[e.key] = e.node
			continue
		}
		here := n
		here.line = e.line
		meant := here.failUnknown("key", e.key, known)
		if _, given := s.values[meant]; !given {
			s.values[meant] = node{r: n.r} // so that it is not reported as missing too
		}
	}
	return s
}

// get returns the value of a key that may be left out.
func (s section) get(key string) node {
	if value, given := s.values[key]; given {
		return value
	}
	return node{r: s.r}
}

// need returns the value of a key that must be there and hold something.
func (s section) need(key, example string) node {
	value, given := s.values[key]
	switch {
	case !given && !s.absent() && (s.blank() || s.is(yaml.MappingNode)):
		s.fail("%q is missing; add it, as in `%s`", key, example)
	case !value.absent() && (value.blank() || !value.is(yaml.ScalarNode) && len(value.yaml.Content) == 0):
		value.fail("it is empty; fill it in, as in `%s`", example)
	case given:
		return value
	}
	return node{r: s.r}
}
