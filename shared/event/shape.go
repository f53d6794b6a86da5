package event

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

// shape is all of an event but its values: the keys, brackets and spaces between
// them. Most producers write a few shapes over and over, and an event that has
// a known one needs no keys looked up and no paths followed. Matching accepts
// only what the scanner would, with the same values, and leaves all else to it.
type shape struct {
	steps  []step
	tail   []byte
	absent []*field
	text   []byte   // of the event it was learned from
	pieces [][]byte // of the remainder, around the undeclared values
	marked []byte   // what pieces lie in
}

// step is the text before a value, and what takes the value.
type step struct {
	head, mask [2]uint64 // the first 16 bytes of before
	plain      plainKind
	before     []byte
	field      *field // nil if the value is undeclared
	onPath     bool   // an object here would be looked into
	start, end int    // in the event it was learned from
}

// shapeDepth is the nesting that a shape may have, and again its values.
const shapeDepth = MaxDepth / 2

// learn takes the shape of the event of size bytes that d has just accepted, if it has one.
func (sh *shape) learn(d *Decoder, size int) bool {
	s := &d.scanner
	sh.steps, sh.absent = sh.steps[:0], sh.absent[:0]
	for i := range d.fields {
		f := &d.fields[i]
		switch n := f.locate(s); {
		case f.Retired || s.anyRepeat:
			return false
		case n == nil:
			sh.absent = append(sh.absent, f)
		default:
			sh.steps = append(sh.steps, step{field: f, plain: f.plain, start: n.start, end: n.end})
		}
	}
	sh.learnRemainder(s, size)
	slices.SortFunc(sh.steps, func(a, b step) int { return cmp.Compare(a.start, b.start) })
	end, depth := 0, 0
	for i := range sh.steps {
		st := &sh.steps[i]
		if st.start < end { // two fields share a value
			return false
		}
		st.before, end = sh.text[end:st.start], st.end
		depth += bytes.Count(st.before, []byte{'{'})
		st.head, st.mask = wordsOf(st.before)
	}
	sh.tail = sh.text[end:]
	return depth <= shapeDepth
}

// learnRemainder has the scanner write the remainder of a copy of the event in
// which each undeclared value is a zero byte, which JSON text never has.
func (sh *shape) learnRemainder(s *scanner, size int) {
	sh.text = append(sh.text[:0], s.data[:size]...)
	for i := range s.members {
		if m := &s.members[i]; !m.entered && (m.node == nil || m.node.consumed != s.scans) {
			sh.steps = append(sh.steps, step{onPath: m.node != nil, start: m.start, end: m.end})
			sh.text[m.start], m.end = 0, m.start+1
		}
	}
	s.data = sh.text
	sh.marked, _ = s.appendRemainder(sh.marked[:0], s.members)
	sh.pieces = slices.AppendSeq(sh.pieces[:0], bytes.SplitSeq(sh.marked, []byte{0}))
}

// match stages the event that data starts with, and returns its size, if it has the shape and is good.
func (sh *shape) match(d *Decoder, data []byte) int {
	slot, kept, piece, i := uint8(d.staged), len(d.kept), 0, 0
	for k := range sh.steps {
		st := &sh.steps[k]
		if len(st.before) <= 16 && i+16 <= len(data) {
			if !startsWith((*[16]byte)(data[i:]), &st.head, &st.mask) {
				return failed
			}
		} else if !bytes.HasPrefix(data[i:], st.before) {
			return failed
		}
		i += len(st.before)
		switch first := byteAt(data, i); {
		case first == '"' && (st.plain == plainString || st.plain == plainTime):
			end := plainEnd(data, i+1)
			if byteAt(data, end) != '"' {
				break
			}
			if f := st.field; st.plain == plainString {
				f.texts[slot] = data[i+1 : end]
			} else if f.convertTime(&token{kind: tokenString}, data[i+1:end]) == "" {
				f.words[slot], f.absent[slot] = f.integer, false
			} else {
				return failed
			}
			i = end + 1
			continue
		case isDigit(first) && (st.plain == plainInt || st.plain == plainFloat):
			digits, end := accumulate(0, data, i)
			if next := byteAt(data, end); end-i > 15 || first == '0' && end-i > 1 || next == '.' || next|0x20 == 'e' {
				break
			}
			if st.plain == plainFloat {
				digits = math.Float64bits(float64(int64(digits)))
			}
			st.field.words[slot], st.field.absent[slot], i = int64(digits), false, end
			continue
		}
		start := i
		if i = st.read(&d.scanner, i, slot); i == failed {
			return failed
		}
		if st.field == nil {
			d.kept, piece = append(append(d.kept, sh.pieces[piece]...), data[start:i]...), piece+1
		}
	}
	if !bytes.HasPrefix(data[i:], sh.tail) {
		return failed
	}
	for _, f := range sh.absent {
		f.present = false
		f.stage(slot)
	}
	if d.extra.texts[slot] = nil; piece > 0 {
		d.kept = append(d.kept, sh.pieces[piece]...)
		d.extra.texts[slot] = d.kept[kept:]
	}
	return i + len(sh.tail)
}

// read stages any value, by the scanner's and the field's own rules.
func (st *step) read(s *scanner, i int, slot uint8) int {
	t, f := &s.alone, st.field
	end := s.value(t, i, shapeDepth)
	switch {
	case end == failed || f == nil && st.onPath && t.kind == tokenObject:
		return failed
	case f == nil:
		return end
	}
	if f.present = t.kind != tokenNull; f.present && f.convert(s, t) != "" || !f.present && f.Required {
		return failed
	}
	f.stage(slot)
	return end
}

// shapes is those that a decoder knows, and whether they have been worth trying.
type shapes struct {
	known  []*shape // the last to match first
	credit int      // rises with each match and falls with each miss
	wait   int      // events until the next is learned
}

const (
	mostShapes  = 4
	mostCredit  = 64
	learnEvery  = 8    // misses
	restingTime = 4096 // events, once shapes have proved useless
)

// match is shape.match for whichever shape fits.
func (all *shapes) match(d *Decoder, data []byte) int {
	kept := len(d.kept)
	for i, sh := range all.known {
		if size := sh.match(d, data); size != failed {
			if all.credit = min(all.credit+1, mostCredit); i > 0 {
				all.known[0], all.known[i] = sh, all.known[0]
			}
			return size
		}
		d.kept = d.kept[:kept]
	}
	return failed
}

// missed is told of each good event that matched no shape.
func (all *shapes) missed(d *Decoder, size int) {
	if len(all.known) > 0 {
		all.credit--
	}
	if all.wait--; all.wait > 0 {
		return
	}
	if all.wait = learnEvery; all.credit < -mostCredit {
		all.known, all.credit, all.wait = all.known[:0], 0, restingTime
		return
	}
	// Shapes that were given up stay past the end of known, and lend their memory.
	n := min(len(all.known), mostShapes-1)
	all.known = slices.Grow(all.known[:n], 1)[:n+1]
	if all.known[n] == nil {
		all.known[n] = new(shape)
	}
	if !all.known[n].learn(d, size) {
		all.known, all.wait = all.known[:n], restingTime
	}
}
