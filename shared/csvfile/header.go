package csvfile

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// The header lies within so much of the start of a file.
const (
	headBytes = 256 << 10
	headLines = 100
)

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])`)

// dialect is how a file sets its cells apart.
type dialect struct {
	separator rune
	spaced    bool // spaces after a separator belong to it
}

func (d dialect) reader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.TrimLeadingSpace, r.FieldsPerRecord, r.ReuseRecord = d.separator, d.spaced, -1, true
	return r
}

// header is one line of a file, read as the names of its columns.
type header struct {
	dialect
	offset, linesAbove int
	names              []string
	positions          []int // of the wanted names; -1 if absent
	found              int
}

// findHeader returns the first row of head that has all the wanted names, with the separator that yields them.
func findHeader(head []byte, wanted []string) (header, error) {
	separators := ",;\t|"
	if declared := separatorLine.FindSubmatch(head); declared != nil {
		separators = string(declared[1])
	}
	var best header
	offset, linesAbove := 0, 0
	for line := range bytes.Lines(head) {
		for _, separator := range separators {
			h := readHeader(head[offset:], separator, wanted)
			h.offset, h.linesAbove = offset, linesAbove
			if h.found > best.found || h.found == best.found && len(h.names) > len(best.names) {
				best = h
			}
		}
		offset += len(line)
		if linesAbove++; linesAbove == headLines || best.names != nil && best.found == len(wanted) {
			break
		}
	}
	if at := firstNonText(string(head[:offset])); at >= 0 && at < headBytes-3 { // head may end within a character
		return header{}, notText(1 + bytes.Count(head[:at], []byte{'\n'}))
	}
	return best, best.check(wanted)
}

// readHeader reads the first line of text as a header, which has no names if the line is blank or malformed.
func readHeader(text []byte, separator rune, wanted []string) header {
	if bytes.HasPrefix(text, []byte("\n")) || bytes.HasPrefix(text, []byte("\r\n")) {
		return header{}
	}
	h := header{dialect: dialect{separator: separator}}
	cells, err := h.reader(bytes.NewReader(text)).Read()
	unspaced := func(cell string) bool { return !strings.HasPrefix(cell, " ") }
	// encoding/csv would take the tabs of empty cells for spaces.
	if separator != '\t' && (err != nil || len(cells) > 1 && !slices.ContainsFunc(cells[1:], unspaced)) {
		h.spaced = true
		cells, err = h.reader(bytes.NewReader(text)).Read()
	}
	if err != nil || blank(cells) {
		return header{}
	}
	for _, cell := range cells {
		h.names = append(h.names, strings.TrimSpace(cell))
	}
	for _, name := range wanted {
		position := indexOf(h.names, name)
		if h.positions = append(h.positions, position); position >= 0 {
			h.found++
		}
	}
	return h
}

func (h *header) check(wanted []string) error {
	if h.names == nil {
		return &Error{Line: 1, Reason: "there is no header; start the file with the line " + strings.Join(wanted, ",")}
	}
	for i, position := range h.positions {
		bad := &Error{Line: h.linesAbove + 1, Column: wanted[i]}
		if position < 0 {
			bad.Reason = fmt.Sprintf("the header %s has no such column; spell it alike in the file and the configuration, or add a header",
				quote(strings.Join(h.names, string(h.separator))))
			return bad
		}
		if gap := indexOf(h.names[position+1:], wanted[i]); gap >= 0 {
			bad.Reason = fmt.Sprintf("the header has it twice, as cells %d and %d; rename or delete one", position+1, position+gap+2)
			return bad
		}
	}
	return nil
}

func indexOf(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return sameName(other, name) })
}

// sameName ignores the byte order mark that stays in the middle of joined files.
func sameName(cell, name string) bool {
	return strings.EqualFold(strings.TrimSpace(strings.TrimPrefix(cell, "\ufeff")), name)
}
