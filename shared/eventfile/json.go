package eventfile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"

	"github.com/millrace/millrace/shared/event"
)

func (p *plan) readJSON(ctx context.Context, f *file, each func(Piece) error) error {
	for _, in := range p.inputs {
		p.locate(in, p.names(in)[0])
	}
	if origin := p.originOf(event.FromJSON); origin.Timezone != "" {
		p.origin = origin.Member()
	}
	f.text.line += p.part.SkippedLines
	workers, err := p.run(ctx, func(submit func(task) error) error {
		return f.cutJSON(func(s stretch) error {
			return submit(func(w *worker) error {
				defer f.text.release(s)
				return f.decodeJSON(w.decoder, s, func(_ []byte, bad *event.Reject) error { return w.decoded(bad) })
			})
		})
	}, each)
	if err != nil {
		return err
	}
	return p.checkSightings(workers, p.inputs)
}

func (f *file) decodeJSON(d *event.Decoder, s stretch, each func(raw []byte, bad *event.Reject) error) error {
	err := d.DecodePart(s.text, f.format == JSON, func(raw []byte, bad *event.Reject) error {
		if bad != nil {
			bad.Line += s.line - 1
		}
		return each(raw, bad)
	})
	if broken, ok := err.(*event.Reject); ok { //nolint:errorlint // the decoder's own, never wrapped
		broken.Line += s.line - 1
		refusal := f.refuse("%v", broken)
		refusal.Line, refusal.Field = broken.Line, broken.Field
		return refusal
	}
	return err
}

// cutJSON passes on stretches that are each a whole array, or whole objects.
func (f *file) cutJSON(each func(stretch) error) error {
	w := &f.text
	for !w.ended {
		var err error
		if f.format == JSON {
			err = f.cutArray(each)
		} else {
			err = f.cutObjects(each)
		}
		if err == nil {
			err = w.fill()
		}
		if err != nil {
			return err
		}
	}
	return each(w.take(len(w.data)))
}

// cutArray makes two arrays of one, at the comma after the window's last whole element.
func (f *file) cutArray(each func(stretch) error) error {
	w := &f.text
	comma := event.LastAtDepth(w.data, 1, ',')
	if comma < 0 {
		return f.tooLarge()
	}
	s := w.take(comma)
	s.text, w.data[0] = append(s.text, ']'), '['
	return each(s)
}

func (f *file) cutObjects(each func(stretch) error) error {
	w := &f.text
	size := event.LastObjectLine(w.data)
	if size == 0 {
		size = event.LastAtDepth(w.data, 0, '}') + 1
	}
	if size > 0 {
		return each(w.take(size))
	}
	first, rest, _ := bytes.Cut(bytes.TrimSpace(w.data), []byte{'\n'})
	if bytes.HasPrefix(first, []byte("{")) && bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`)) {
		return f.tooLarge()
	}
	if size = bytes.LastIndexByte(w.data, '\n') + 1; size > 0 {
		return each(w.take(size))
	}
	// The start of this line is enough to reject it.
	s := w.take(len(w.data))
	s.text = s.text[:event.MaxBytes+1]
	for err := each(s); ; w.drop(len(w.data)) {
		if err == nil {
			err = w.fill()
		}
		if end := bytes.IndexByte(w.data, '\n'); err != nil || end >= 0 || w.ended {
			if end < 0 {
				end = len(w.data)
			}
			w.drop(end)
			return err
		}
	}
}

func (f *file) tooLarge() error {
	return f.refuse("from line %d on, an event is larger than %d MiB or its brackets never close; %s",
		f.text.line, event.MaxBytes>>20, Unwrapping(cmp.Or(wrappedList(f.text.data), "events")))
}

var listOfObjects = regexp.MustCompile(`^\s*\{[^\[]*"(\w+)"\s*:\s*\[\s*\{`)

// wrappedList returns the key of the list of objects that an object starts with, or "".
func wrappedList(text []byte) string {
	if match := listOfObjects.FindSubmatch(text[:min(len(text), maxPrefixBytes)]); match != nil {
		return string(match[1])
	}
	return ""
}

// Unwrapping is the remedy for a file that has its events in a list at a dotted path, as GeoJSON and the replies of APIs do.
func Unwrapping(path string) string {
	return fmt.Sprintf("if one object wraps all the events, take them out of it, as with jq -c '.%s[]'", path)
}
