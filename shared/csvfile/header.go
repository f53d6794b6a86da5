package csvfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile/cells"
	"github.com/millrace/millrace/shared/event"
)

// The header lies within so much of the start of a file.
const (
	headBytes = 256 << 10
	headLines = 100
)

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])`)

// Settings are what the user has said of a file. The zero value leaves all to its content.
type Settings struct {
	Separator byte
	Decimal   cells.Notation
	// The options that messages name as remedies, such as "--decimal ", where the user has any.
	DecimalOption, EncodingOption string
}

// Header is the row of a file that names its columns.
type Header struct {
	Names     []string // without spaces around them
	Separator byte
	Line      int // on which it starts
	Titles    int // lines above it that are not blank

	// Where the rows below it start.
	BodyOffset, BodyLine int

	settings Settings
	spaced   bool // spaces after a separator belong to it
}

// FindHeader returns the first row that has most of the wanted columns, each given as the names
// that it may have, or else the row near the start that has the most. If none has any, it goes by their shape.
func FindHeader(text []byte, wanted [][]string, s Settings) (*Header, error) {
	final := len(text) <= headBytes
	text = text[:min(len(text), headBytes)]
	separators := []byte("\t;|,") // a comma is the likeliest to be there by chance
	declared := separatorLine.FindSubmatch(text)
	if s.Separator != 0 {
		separators = []byte{s.Separator}
	} else if declared != nil {
		separators = declared[1]
	}
	var best *Header
	var rows []*Header
	found, offset, line, titles := 0, 0, 1, 0
	for each := range bytes.Lines(text) {
		if before := len(rows); line > 1 || declared == nil {
			for _, separator := range separators {
				if h := readHeader(text[offset:], separator, final); h != nil {
					h.Line, h.Titles, h.BodyOffset, h.BodyLine, h.settings = line, titles, offset+h.BodyOffset, line+h.BodyLine, s
					if n := h.count(wanted); n > found || n > 0 && n == found && len(h.Names) > len(best.Names) {
						best, found = h, n
					}
					rows = append(rows, h)
				}
			}
			if len(rows) > before && len(bytes.Trim(each, " \r\n\t;|,\"")) > 0 {
				titles++
			}
		}
		offset += len(each)
		if line++; line > headLines || found > 0 && found == len(wanted) || found > max(1, len(wanted)/2) {
			break
		}
	}
	if best == nil {
		best = likeliest(rows)
	}
	switch {
	case best == nil:
		return nil, &Error{Line: 1, Reason: "there is no header in the first 100 lines and 256 KiB; start the file with a line that names its columns"}
	case !isText(text[:best.BodyOffset]):
		return nil, s.notText(text, 1)
	case len(best.Names) > MaxColumns:
		return nil, &Error{Line: best.Line, Reason: fmt.Sprintf("the header has %d columns; keep at most %d", len(best.Names), MaxColumns)}
	}
	if len(best.Names) == 1 && len(separators) > 1 {
		best.Separator = ','
	}
	return best, nil
}

// readHeader reads the first row of text as a header, unless it is blank or malformed.
func readHeader(text []byte, separator byte, final bool) *Header {
	s := splitter{separator: separator}
	size, result := s.split(text, final)
	if result != whole || blank(s.cells) {
		return nil
	}
	h := &Header{Separator: separator, BodyOffset: size, BodyLine: bytes.Count(text[:size], lineBreak)}
	h.spaced = len(s.cells) > 1 && bytes.Count(text[:size], []byte{separator, ' '}) >= len(s.cells)-1
	for _, cell := range s.cells {
		h.Names = append(h.Names, string(bytes.TrimSpace(cell)))
	}
	return h
}

// likeliest takes the separator and width that most rows have, and of those
// rows the first with the most cells that could be names.
func likeliest(rows []*Header) (best *Header) {
	type shape struct {
		separator byte
		width     int
	}
	counts := map[shape]int{}
	for _, h := range rows {
		counts[shape{h.Separator, len(h.Names)}]++
	}
	var most []int
	for _, h := range rows {
		names := 0
		for _, name := range h.Names {
			if name != "" && !strings.Contains("+-0123456789", name[:1]) {
				names++
			}
		}
		merit := []int{min(len(h.Names), 2), counts[shape{h.Separator, len(h.Names)}], names}
		if slices.Compare(merit, most) > 0 {
			best, most = h, merit
		}
	}
	return best
}

// Cells returns the rules for a column of the given type.
func (h *Header) Cells(t column.Type) cells.Rules {
	return cells.For(t, cells.File{CommaSeparated: h.Separator == ',', Decimal: h.settings.Decimal, DecimalOption: h.settings.DecimalOption})
}

func (h *Header) count(wanted [][]string) (found int) {
	for _, names := range wanted {
		if slices.ContainsFunc(names, func(name string) bool { return len(Matches(h.Names, name)) > 0 }) {
			found++
		}
	}
	return found
}

// Position returns where in a row the named column is, or -1.
func (h *Header) Position(name string) (int, error) {
	switch at := Matches(h.Names, name); len(at) {
	case 0:
		return -1, nil
	case 1:
		return at[0], nil
	default:
		return -1, &Error{Line: h.Line, Column: name, Reason: fmt.Sprintf("the header has it twice, as cells %d and %d; rename or delete one", at[0]+1, at[1]+1)}
	}
}

// Matches returns the positions of the columns that have the name or, failing
// that, of those that differ from it only in letter case and the spaces around them.
func Matches(columns []string, name string) []int {
	var exact, alike []int
	for i, other := range columns {
		if other == name {
			exact = append(exact, i)
		} else if event.Alike(other, name) {
			alike = append(alike, i)
		}
	}
	if exact != nil {
		return exact
	}
	return alike
}
