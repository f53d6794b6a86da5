package event

// appendRemainder appends, as a JSON object, those of the members that no field
// consumed, and reports whether there were any. Keys and values keep their spelling.
func (s *scanner) appendRemainder(dst []byte, members []member) ([]byte, bool) {
	separator := byte('{')
	for i := 0; i < len(members); i += 1 + members[i].inside {
		m := &members[i]
		if m.taken || m.node != nil && m.node.consumed == s.scans {
			continue
		}
		before := len(dst)
		dst = append(append(append(dst, separator), s.data[m.keyStart:m.keyEnd]...), ':')
		if m.entered {
			var left bool
			if dst, left = s.appendRemainder(dst, members[i+1:][:m.inside]); !left {
				dst = dst[:before]
				continue
			}
		} else {
			dst = append(dst, s.data[m.start:m.end]...)
		}
		separator = ','
	}
	if separator == '{' {
		return dst, false
	}
	return append(dst, '}'), true
}
