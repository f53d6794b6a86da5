package event

import (
	"bytes"
	"fmt"
)

// body is one call of DecodeBody.
type body struct {
	decoder *Decoder
	data    []byte
	each    func(raw []byte, bad *Reject) error

	counted, breaks int // there are so many line breaks in data[:counted]
}

// DecodeBody decodes NDJSON, JSON objects one after another, or a JSON array of
// objects. It calls each after every event: with a nil bad if the event became a
// row. each may call Rows, Size, Block and Reset; its error ends the decoding
// and is returned.
//
// If events cannot be told apart, as in a broken array or in UTF-16, the error
// is a *Reject for the whole body, and the caller must drop what it was given.
func (d *Decoder) DecodeBody(data []byte, each func(raw []byte, bad *Reject) error) error {
	if bad := foreignBody(data); bad != nil {
		return bad
	}
	return d.DecodePart(data, IsArray(data), each)
}

// DecodePart is DecodeBody for text whose form is known: one whole array, or whole objects.
func (d *Decoder) DecodePart(data []byte, array bool, each func(raw []byte, bad *Reject) error) error {
	defer d.storeStaged() // while the caller still has data
	b := body{decoder: d, data: data, each: each}
	start := skipSpace(data, byteOrderMarkSize(data))
	if array {
		return b.array(start)
	}
	return b.objects(start)
}

func (b *body) lineAt(i int) int {
	b.breaks += bytes.Count(b.data[b.counted:i], []byte{'\n'})
	b.counted = i
	return b.breaks + 1
}

func (b *body) report(start, end int, bad *Reject) error {
	raw := b.data[start:end:end]
	if bad != nil {
		bad.Line, bad.Raw = b.lineAt(start), raw
	}
	return b.each(raw, bad)
}

func (b *body) objects(start int) error {
	d, data := b.decoder, b.data
	for start < len(data) {
		var bad *Reject
		size := d.scan(data[start:])
		end := start + size
		switch {
		case size == failed:
			end = b.brokenEnd(start)
			// The scan may have run on into the next lines, which are not at fault.
			d.scan(data[start:end])
			bad = d.malformed(data[start:end])
		case !endsEvent(data, end):
			rest := data[end:lineEnd(data, end)]
			bad, end = trailing(rest), end+len(bytes.TrimRight(rest, whitespace))
		default:
			bad = d.accept(size)
		}
		if err := b.report(start, end, bad); err != nil {
			return err
		}
		// Files that were joined have a mark at the start of each.
		if start = skipSpace(data, end); byteAt(data, start) != '{' {
			start = skipSpace(data, start+byteOrderMarkSize(data[start:]))
		}
	}
	return nil
}

// endsEvent reports whether the line ends at i, or goes on with another object.
func endsEvent(data []byte, i int) bool {
	for byteAt(data, i) == ' ' || byteAt(data, i) == '\t' {
		i++
	}
	return i == len(data) || data[i] == '\n' || data[i] == '\r' || data[i] == '{'
}

// brokenEnd returns the end of the event at start, whose scan has just failed.
func (b *body) brokenEnd(start int) int {
	data := b.data
	if b.decoder.scanner.fault.kind != faultSyntax {
		if end := balancedEnd(data, start, true); end != failed && endsEvent(data, end) {
			return end
		}
	}
	end := lineEnd(data, start)
	// A key on the next line means an object that is spread over lines. It reaches to the next
	// object that is indented no further, lest one nested in it be taken for an event.
	if data[start] == '{' && byteAt(data, skipSpace(data, end)) == '"' {
		indent := start - bytes.LastIndexByte(data[:start], '\n')
		for end < len(data) {
			next := skipSpace(data, end)
			if byteAt(data, next) == '{' && next-bytes.LastIndexByte(data[:next], '\n') <= indent {
				break
			}
			end = lineEnd(data, next)
		}
	}
	return start + len(bytes.TrimRight(data[start:end], whitespace))
}

func (b *body) array(open int) error {
	d, data := b.decoder, b.data
	i := skipSpace(data, open+1)
	for more := byteAt(data, i) != ']'; more; {
		var bad *Reject
		size := d.scan(data[i:])
		end := i + size
		if size != failed {
			bad = d.accept(size)
		} else {
			if end = b.elementEnd(i); end == failed {
				return b.brokenArray(i, d.scanner.fault)
			}
			d.scan(data[i:end])
			bad = d.malformed(data[i:end])
		}
		if err := b.report(i, end, bad); err != nil {
			return err
		}
		i = skipSpace(data, end)
		if more = byteAt(data, i) == ','; more {
			i = skipSpace(data, i+1)
		} else if byteAt(data, i) != ']' {
			return b.brokenArray(i, fault{expected: "a comma or ]"})
		}
	}
	if i = skipSpace(data, i+1); i < len(data) {
		return b.brokenArray(i, fault{expected: "nothing after the array"})
	}
	return nil
}

// elementEnd returns the end of an array's element whose scan has just failed, unless its syntax is broken.
func (b *body) elementEnd(start int) int {
	s := &b.decoder.scanner
	if byteAt(b.data, start) != '{' {
		s.data = b.data[start:]
		if size := s.value(&s.skipped, 0, 0); size != failed {
			return start + size
		}
	}
	if s.fault.kind == faultSyntax {
		return failed
	}
	return balancedEnd(b.data, start, false)
}

// brokenArray rejects the whole body for a fault in the text from start on.
func (b *body) brokenArray(start int, f fault) *Reject {
	reason := fmt.Sprintf("cannot tell the array's events apart: %s", f.reason(b.data[start:]))
	return &Reject{Line: b.lineAt(start), Field: f.field, Reason: reason, Raw: b.data}
}
