package event

import (
	"fmt"

	"github.com/millrace/millrace/shared/column"
)

// DecodeCells appends an event whose values come as bare text, or appends nothing and
// says why, without Line and Raw. There is a value for the time and then for each field:
// nil is null, and a list is a JSON array. They must stay unchanged until Block or Reset.
// extra is the JSON object of the undeclared values, or empty.
func (d *Decoder) DecodeCells(values [][]byte, extra []byte) *Reject {
	slot, size := uint8(d.staged), len(extra)
	for i, text := range values {
		f := &d.fields[i]
		size += len(text)
		switch f.present = text != nil; {
		case !f.present:
			if f.Required && !f.Retired {
				return &Reject{Field: f.Name, Reason: "the cell has no value; " + f.absenceRemedy()}
			}
		case f.plain == plainString:
			f.texts[slot] = text
			continue
		case f.plain == plainInt && len(text) > 0 && len(text) <= column.MaxNarrowDigits:
			if digits, end := accumulate(0, text, 0); end == len(text) {
				f.words[slot], f.absent[slot] = int64(digits), false
				continue
			}
			fallthrough
		default:
			if problem := f.convertCell(&d.scanner, text); problem != "" {
				if f.present = false; !f.Retired {
					return &Reject{Field: f.Name, Reason: fmt.Sprintf("%q %s", excerpt(text), problem)}
				}
			}
		}
		f.stage(slot)
	}
	if d.extra.texts[slot] = nil; len(extra) > 0 {
		d.kept = append(d.kept, extra...)
		d.extra.texts[slot] = d.kept[len(d.kept)-len(extra):]
	}
	d.keep(size)
	return nil
}

func (f *field) convertCell(s *scanner, text []byte) (problem string) {
	t := token{kind: tokenString}
	if !f.Type.List {
		return f.convertScalar(&t, text)
	}
	if s.data = text; s.value(&t, 0, 1) != len(text) {
		t.kind = tokenString
	}
	return f.convertList(s, &t)
}

// SuggestOption makes rejects name an option, such as "--time-format ", as the way to give the time's format.
func (d *Decoder) SuggestOption(option string) { d.fields[0].clock.option = option }
