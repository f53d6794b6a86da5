package event

import "strings"

// findColumn finds a name among an object's members as it is found among a file's columns:
// whole, or else, if the file nests, split at its first dot.
func (s *scanner) findColumn(members []member, name string, nests bool) (found, bool) {
	if at, ok := s.matchColumn(members, name); ok || !nests {
		return at, ok
	}
	first, rest, _ := strings.Cut(name, ".")
	if rest == "" {
		return found{}, false
	}
	at, ok := s.matchColumn(members, first)
	if ok && !at.rival && at.kind != tokenNull {
		if at.kind != tokenObject {
			return found{}, false
		}
		at, ok = s.findColumn(s.membersAt(at.start), rest, nests)
	}
	at.member = nil
	return at, ok
}

// matchColumn prefers the very name to those that are alike.
func (s *scanner) matchColumn(members []member, name string) (at found, ok bool) {
	for i := 0; i < len(members); i += 1 + members[i].inside {
		m := &members[i]
		s.key, _ = appendUnescaped(s.key[:0], s.data[m.keyStart+1:m.keyEnd-1]) // a file's names are valid text
		if !Alike(borrow(s.key), name) {
			continue
		}
		exact := string(s.key) == name
		at, ok = found{key: string(s.key), member: m, rival: ok && !exact}, true
		if s.value(&at.token, m.start, 0); exact {
			break
		}
	}
	return at, ok
}

// membersAt lists the members of an object that the last scan found valid.
func (s *scanner) membersAt(start int) (members []member) {
	for i := start; s.data[i] != '}'; {
		if i = skipSpace(s.data, i+1); s.data[i] == '}' {
			break
		}
		m := member{keyStart: i}
		m.keyEnd, i, _ = s.keyAndColon(i)
		m.start = skipSpace(s.data, i)
		m.end = s.value(&s.skipped, m.start, 0)
		members, i = append(members, m), skipSpace(s.data, m.end)
	}
	return members
}
