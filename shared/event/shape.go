package event

import (
	"bytes"
	"math"
)

// A shape is all of an event but its values: the keys, brackets and spaces
// between them. Producers write the same shapes over and over, and an event that
// has a known one needs no keys looked up and no paths followed. Matching accepts
// only what the scanner would, with the same values, and leaves all else to it.
//
// shapes is those that a decoder knows, as a tree of steps: shapes that begin
// alike share their first steps. Steps refer to each other by index; 0 is the root, and means none.
type shapes struct {
	steps      []step
	undeclared [][]byte // values of the event being matched
	learner
}

// step is the text before a value and what takes that value, or the text after the last one.
type step struct {
	head, mask  [2]uint64 // the first 16 bytes of text
	next, other int32     // the first that may follow; another in place of this one, whose text is no longer
	plain       plainKind
	onPath      bool   // an object here would be looked into
	field       *field // nil if the value is undeclared
	text        []byte

	// After the last value, where next is 0:
	absent []*field
	pieces [][]byte // of the remainder, around the undeclared values
}

// shapeDepth is the nesting that a shape may have, and again its values.
const shapeDepth = MaxDepth / 2

// match stages the event that data starts with, and returns its size, if it has a known shape and is good.
func (sh *shapes) match(d *Decoder, data []byte) int {
	if len(sh.steps) == 0 {
		return failed
	}
	slot, i := uint8(d.staged), 0
	sh.undeclared = sh.undeclared[:0]
	for at := sh.steps[0].next; at != 0; {
		st := &sh.steps[at]
		if roomy := i+16 <= len(data); roomy && !startsWith((*[16]byte)(data[i:]), &st.head, &st.mask) ||
			(!roomy || len(st.text) > 16) && !bytes.HasPrefix(data[i:], st.text) {
			at = st.other
			continue
		}
		if i, at = i+len(st.text), st.next; at == 0 {
			st.finish(d, sh.undeclared)
			return i
		}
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
			sh.undeclared = append(sh.undeclared, data[start:i])
		}
	}
	return failed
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

// finish stages the nulls and the remainder of the shape that ends with this step.
func (st *step) finish(d *Decoder, undeclared [][]byte) {
	slot, start := uint8(d.staged), len(d.kept)
	for _, f := range st.absent {
		f.present = false
		f.stage(slot)
	}
	if d.extra.texts[slot] = nil; len(undeclared) == 0 {
		return
	}
	kept := d.kept
	for i, value := range undeclared {
		kept = append(append(kept, st.pieces[i]...), value...)
	}
	d.kept = append(kept, st.pieces[len(undeclared)]...)
	d.extra.texts[slot] = d.kept[start:]
}
