package event

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	mostSteps     = 1 << 12
	mostShapeText = 256 << 10
	// Once a full tree has missed this many more events than it matched, it is
	// dropped, and none is tried for a while: the keys seem to come in any order.
	patience    = 256
	restingTime = 1 << 16 // events
)

// learner holds what steps refer to, in memory that serves one tree after another.
type learner struct {
	credit, resting int

	texts  []byte
	fields []*field
	pieces [][]byte

	values []value // of the event being learned
	marked []byte  // a copy of it
}

type value struct {
	start, end int
	field      *field
	onPath     bool
}

func (sh *shapes) matched() { sh.credit = min(sh.credit+1, patience) }

// missed is told of each good event, of size bytes, that the scanner had to read.
func (sh *shapes) missed(d *Decoder, size int) {
	switch full := len(sh.steps) > mostSteps || len(sh.texts) > mostShapeText; {
	case sh.resting > 0:
		sh.resting--
	case !full && size <= mostShapeText/8 && sh.learn(d, size):
	case sh.credit > -patience:
		sh.credit--
	default:
		sh.steps, sh.texts, sh.fields, sh.pieces = sh.steps[:0], sh.texts[:0], sh.fields[:0], sh.pieces[:0]
		sh.credit, sh.resting = 0, restingTime
	}
}

// learn adds the shape of the event that d has just staged, and reports whether that was new.
func (sh *shapes) learn(d *Decoder, size int) bool {
	s := &d.scanner
	event := s.data[:size]
	if !sh.findValues(d, event) {
		return false
	}
	if len(sh.steps) == 0 {
		sh.steps = append(sh.steps, step{})
	}
	known, at, end := len(sh.steps), int32(0), 0
	for _, v := range sh.values {
		at, end = sh.follow(at, step{text: event[end:v.start], field: v.field, onPath: v.onPath}), v.end
	}
	if at = sh.follow(at, step{text: event[end:]}); int(at) < known {
		return false
	}
	fields, pieces, texts := len(sh.fields), len(sh.pieces), len(sh.texts)
	for i := range d.fields {
		if d.fields[i].locate(s) == nil {
			sh.fields = append(sh.fields, &d.fields[i])
		}
	}
	s.data = sh.marked
	sh.texts, _ = s.appendRemainder(sh.texts, s.members)
	sh.pieces = slices.AppendSeq(sh.pieces, bytes.SplitSeq(sh.texts[texts:], []byte{0}))
	sh.steps[at].absent, sh.steps[at].pieces = sh.fields[fields:], sh.pieces[pieces:]
	return true
}

// findValues lists the event's values in order, and reports whether it has a shape.
// In a copy it makes each undeclared value one zero byte, which JSON text never
// has, so that the scanner's remainder of that copy shows where they go.
func (sh *shapes) findValues(d *Decoder, event []byte) bool {
	s := &d.scanner
	sh.values, sh.marked = sh.values[:0], append(sh.marked[:0], event...)
	for i := range d.fields {
		if f := &d.fields[i]; f.Retired {
			return false
		} else if n := f.locate(s); n != nil {
			sh.values = append(sh.values, value{start: n.start, end: n.end, field: f})
		}
	}
	for i := range s.members {
		if m := &s.members[i]; !m.entered && (m.node == nil || m.node.consumed != s.scans) {
			sh.values = append(sh.values, value{start: m.start, end: m.end, onPath: m.node != nil})
			sh.marked[m.start], m.end = 0, m.start+1
		}
	}
	slices.SortFunc(sh.values, func(a, b value) int { return cmp.Compare(a.start, b.start) })
	end, depth := 0, 0
	for _, v := range sh.values {
		if v.start < end { // two fields share a value
			return false
		}
		depth, end = depth+bytes.Count(event[end:v.start], []byte{'{'}), v.end
	}
	return depth <= shapeDepth && !s.anyRepeat
}

// follow returns the step after from that is like wanted, and adds it if there is none.
func (sh *shapes) follow(from int32, wanted step) int32 {
	for at := sh.steps[from].next; at != 0; at = sh.steps[at].other {
		if st := &sh.steps[at]; st.field == wanted.field && st.onPath == wanted.onPath && bytes.Equal(st.text, wanted.text) {
			return at
		}
	}
	sh.texts = append(sh.texts, wanted.text...)
	wanted.text = sh.texts[len(sh.texts)-len(wanted.text):]
	if wanted.head, wanted.mask = wordsOf(wanted.text); wanted.field != nil {
		wanted.plain = wanted.field.plain
	}
	added := int32(len(sh.steps))
	sh.steps = append(sh.steps, wanted)
	link := &sh.steps[from].next
	for *link != 0 && len(sh.steps[*link].text) >= len(wanted.text) { // a text that starts another must be tried after it
		link = &sh.steps[*link].other
	}
	sh.steps[added].other, *link = *link, added
	return added
}
