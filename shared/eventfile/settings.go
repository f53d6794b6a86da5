package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	textunicode "golang.org/x/text/encoding/unicode"

	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/csvfile/cells"
	"github.com/millrace/millrace/shared/problem"
)

// ParseMap reads pairs written FIELD=COLUMN, for Options.Map.
func ParseMap(pairs []string) (map[string]string, error) {
	mapping := map[string]string{}
	for _, pair := range pairs {
		field, column, found := strings.Cut(pair, "=")
		if earlier, twice := mapping[field]; !found || twice && earlier != column {
			return nil, problem.Invalid("cannot read the mapping %.80q: write FIELD=COLUMN, once for a field", pair)
		}
		mapping[field] = column
	}
	return mapping, nil
}

// settings are options that have been checked.
type settings struct {
	Options
	request  bool // the file is the body of one
	part     Part
	csv      csvfile.Settings
	encoding encoding.Encoding
}

func (s *settings) parse() error {
	s.csv.DecimalOption, s.csv.EncodingOption = s.option("decimal"), s.option("encoding")
	if s.Format != "" && !slices.Contains([]string{NDJSON, JSON, CSV, TSV, Parquet}, s.Format) {
		return s.refuse("the format %q is unknown; use ndjson, json, csv, tsv or parquet", s.Format)
	}
	switch d := s.Delimiter; {
	case d == "tab" || d == `\t` || d == "" && s.Format == TSV:
		s.csv.Separator = '\t'
	case len(d) == 1 && d[0] <= unicode.MaxASCII && !strings.Contains("\x00\r\n\"", d):
		s.csv.Separator = d[0]
	case d != "":
		return s.refuse("the delimiter %q is not usable; give one ASCII character other than a quote or line break, or tab", d)
	}
	switch s.Decimal {
	case "":
	case "point":
		s.csv.Decimal = cells.DecimalPoint
	case "comma":
		s.csv.Decimal = cells.DecimalComma
	default:
		return s.refuse("the decimal mark %q is unknown; use point or comma", s.Decimal)
	}
	if s.Part != nil {
		s.part = *s.Part
	}
	if s.part.SkippedLines < 0 || strings.Trim(s.part.DecimalsSeen, "0123") != "" {
		return s.refuse("skipped_lines cannot be negative, and decimals_seen has only the digits 0 to 3")
	}
	var err error
	if s.encoding, err = htmlindex.Get(cmp.Or(s.Encoding, "utf-8")); err != nil || s.encoding == encoding.Replacement {
		return s.refuse("the encoding %q is unknown; use a name such as utf-8, utf-16le, windows-1252 or shift_jis", s.Encoding)
	}
	if s.encoding == textunicode.UTF8 {
		s.encoding = encoding.Nop // its decoder would replace bad bytes without a word
	}
	return nil
}

// option spells an option up to its value.
func (s *settings) option(name string) string {
	if s.request {
		return name + "="
	}
	return "--" + strings.ReplaceAll(name, "_", "-") + " "
}

func (s *settings) refuse(format string, args ...any) *problem.Problem {
	name := cmp.Or(s.Name, "the file")
	if s.request {
		name = "the body"
	}
	return problem.Invalid("cannot read %s: %s", name, fmt.Sprintf(format, args...))
}

// refuseCSV makes a problem of an error of package csvfile.
func (s *settings) refuseCSV(err error) error {
	p := s.refuse("%v", err)
	if bad, ok := errors.AsType[*csvfile.Error](err); ok {
		p.Line = bad.Line
	}
	return p
}
