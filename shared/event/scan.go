package event

import (
	"bytes"
	"fmt"
)

type tokenKind uint8

const (
	tokenNull tokenKind = iota
	tokenBool
	tokenNumber
	tokenString
	tokenEscaped // a string that has escapes
	tokenArray
	tokenObject
)

// token is a JSON value, data[start:end], that the scanner has found valid.
type token struct {
	kind       tokenKind
	start, end int
	number     number
}

// member is a key and its value that may belong in the extra column.
type member struct {
	keyStart, keyEnd int // with the quotes
	start, end       int
	node             *node // nil if no path knows the key
	inside           int   // how many of the members that follow are nested in this one
	entered          bool  // the value is an object with keys, which were scanned one by one
	taken            bool  // by a field whose path is not its very key
}

type faultKind uint8

const (
	faultSyntax faultKind = iota
	faultEncoding
	faultDepth
	faultSize
)

// fault is why a scan failed.
type fault struct {
	kind     faultKind
	at       int
	expected string
	field    string
}

// failed is returned in place of a position when the scanner has set its fault.
const failed = -1

// scanner validates JSON and notes where the values of declared keys are. Its
// methods take the position of a value's first byte and return that after its last.
type scanner struct {
	data      []byte
	root      node
	scans     uint64
	members   []member
	anyRepeat bool
	fault     fault
	skipped   token
	alone     token // a value read outside a scan
	key       []byte
}

// scan reads the object that data starts with.
func (s *scanner) scan(data []byte) int {
	s.data, s.members, s.anyRepeat = data, s.members[:0], false
	s.scans++
	if byteAt(data, 0) != '{' {
		return s.fail(faultSyntax, 0, "an object")
	}
	return s.object(&s.root, 0, 1)
}

func (s *scanner) fail(kind faultKind, at int, expected string) int {
	s.fault = fault{kind: kind, at: at, expected: expected}
	return failed
}

// byteAt returns 0, which is valid nowhere in JSON, past the end of data.
func byteAt(data []byte, i int) byte {
	if uint(i) < uint(len(data)) {
		return data[i]
	}
	return 0
}

const whitespace = " \t\r\n"

func skipSpace(data []byte, i int) int {
	for uint(i) < uint(len(data)) && data[i] <= ' ' && (1<<' '|1<<'\t'|1<<'\r'|1<<'\n')>>data[i]&uint64(1) != 0 {
		i++
	}
	return i
}

// object reads an object whose declared keys are the children of parent.
func (s *scanner) object(parent *node, i, depth int) int {
	data := s.data
	if i = skipSpace(data, i+1); byteAt(data, i) == '}' {
		return i + 1
	}
	guess := &parent.firstChild
	for {
		n, keyStart := *guess, i
		var keyEnd int
		if n != nil && i+16 <= len(data) && startsWith((*[16]byte)(data[i:]), &n.head, &n.mask) &&
			(len(n.spelling) <= 16 || hasAt(data, i, n.spelling)) {
			i += len(n.spelling)
			keyEnd = i - 1
		} else {
			var escaped bool
			if keyEnd, i, escaped = s.keyAndColon(i); i == failed {
				return failed
			}
			if n = s.lookUp(parent, data[keyStart+1:keyEnd-1], escaped); n != nil {
				*guess = n
			}
		}
		i = skipSpace(data, i)
		if n != nil {
			if n.seen == s.scans {
				n.repeated, s.anyRepeat = s.scans, true
			}
			n.seen, guess = s.scans, &n.next
		}
		switch {
		case n == nil || !n.owned:
			i = s.keep(n, keyStart, keyEnd, i, depth)
		case byteAt(data, i) == '"':
			n.kind, n.start = tokenString, i
			if i = plainEnd(data, i+1); byteAt(data, i) == '"' {
				i++
			} else {
				i, n.kind = s.text(n.start, i)
			}
			n.end = i
		default:
			i = s.value(&n.token, i, depth)
		}
		if i == failed {
			return s.blame(n, data[keyStart+1:keyEnd-1])
		}
		if byteAt(data, i) != ',' {
			if i = skipSpace(data, i); byteAt(data, i) == '}' {
				return i + 1
			} else if byteAt(data, i) != ',' {
				return s.fail(faultSyntax, i, "a comma or }")
			}
		}
		i = skipSpace(data, i+1)
	}
}

func hasAt(data []byte, i int, text string) bool {
	return i+len(text) <= len(data) && string(data[i:i+len(text)]) == text
}

func (s *scanner) keyAndColon(i int) (keyEnd, next int, escaped bool) {
	if byteAt(s.data, i) != '"' {
		return 0, s.fail(faultSyntax, i, "a key in double quotes"), false
	}
	keyEnd, kind := s.text(i, i+1)
	if keyEnd == failed {
		return 0, failed, false
	}
	if i = skipSpace(s.data, keyEnd); byteAt(s.data, i) != ':' {
		return 0, s.fail(faultSyntax, i, "a colon"), false
	}
	return keyEnd, i + 1, kind == tokenEscaped
}

func (s *scanner) lookUp(parent *node, key []byte, escaped bool) *node {
	if escaped {
		var ok bool
		if s.key, ok = appendUnescaped(s.key[:0], key); !ok {
			return nil
		}
		key = s.key
	}
	return parent.find(key)
}

// keep reads the value of a member that no field is sure to consume.
func (s *scanner) keep(n *node, keyStart, keyEnd, start, depth int) int {
	at := len(s.members)
	s.members = append(s.members, member{})
	m := &s.members[at]
	m.keyStart, m.keyEnd, m.start, m.node = keyStart, keyEnd, start, n
	var end int
	switch {
	case n == nil:
		end = s.value(&s.skipped, start, depth)
	case len(n.children) > 0 && byteAt(s.data, start) == '{':
		end = s.object(n, start, depth+1) // the tree is no deeper than MaxDepth
		n.kind, n.start, n.end = tokenObject, start, end
		s.members[at].inside = len(s.members) - at - 1
		s.members[at].entered = byteAt(s.data, skipSpace(s.data, start+1)) != '}'
	default:
		end = s.value(&n.token, start, depth)
	}
	s.members[at].end = end
	return end
}

// blame names the key in whose value a scan failed, unless a key inside it is named.
func (s *scanner) blame(n *node, key []byte) int {
	switch {
	case s.fault.field != "":
	case n != nil && n.field != "":
		s.fault.field = n.field
	default:
		s.fault.field = excerpt(key)
	}
	return failed
}

// value reads any value into t. depth counts the brackets around it.
func (s *scanner) value(t *token, i, depth int) int {
	kind := tokenBool
	var end int
	switch c := byteAt(s.data, i); {
	case c == '"':
		end, kind = s.text(i, i+1)
	case isDigit(c) || c == '-':
		first := i
		if c == '-' {
			first++
		}
		kind, end = tokenNumber, t.number.read(s.data, i)
		if end == failed || s.data[first] == '0' && isDigit(byteAt(s.data, first+1)) {
			return s.fail(faultSyntax, i, "a number such as 12, -0.5 or 1e3")
		}
	case c == '{':
		kind, end = tokenObject, s.container(i, '}', depth+1)
	case c == '[':
		kind, end = tokenArray, s.container(i, ']', depth+1)
	case hasAt(s.data, i, "null"):
		kind, end = tokenNull, i+4
	case hasAt(s.data, i, "true"):
		end = i + 4
	case hasAt(s.data, i, "false"):
		end = i + 5
	default:
		return s.fail(faultSyntax, i, "a value")
	}
	t.kind, t.start, t.end = kind, i, end
	return end
}

// container reads an object or an array that no path leads into.
func (s *scanner) container(i int, closer byte, depth int) int {
	if depth > MaxDepth {
		return s.fail(faultDepth, i, "")
	}
	data := s.data
	if i = skipSpace(data, i+1); byteAt(data, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if _, i, _ = s.keyAndColon(i); i == failed {
				return failed
			}
		}
		if i = s.value(&s.skipped, skipSpace(data, i), depth); i == failed {
			return failed
		}
		switch i = skipSpace(data, i); byteAt(data, i) {
		case closer:
			return i + 1
		case ',':
			i = skipSpace(data, i+1)
		default:
			return s.fail(faultSyntax, i, "a comma or "+string(closer))
		}
	}
}

// reason describes the fault of a scan of data.
func (f fault) reason(data []byte) string {
	switch {
	case f.kind == faultSize:
		return fmt.Sprintf("the event is larger than %d MiB; send less in one event", MaxBytes>>20)
	case f.kind == faultDepth:
		return fmt.Sprintf("the event is nested deeper than %d levels; flatten it", MaxDepth)
	case f.kind == faultEncoding:
		return fmt.Sprintf("%s is not valid UTF-8; convert the text to UTF-8", excerpt(data[f.at:]))
	case f.at >= len(data):
		return fmt.Sprintf("invalid JSON: the text ends where %s should follow; check that the event was not cut short", f.expected)
	}
	found := data[f.at:]
	if line := bytes.IndexByte(found, '\n'); line > 0 {
		found = found[:line]
	}
	return fmt.Sprintf("invalid JSON: expected %s but found `%s`; write events with a JSON library", f.expected, excerpt(found))
}
