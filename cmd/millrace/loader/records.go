package loader

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"sort"
	"strings"

	"github.com/millrace/millrace/shared/csvfile"
)

const byteOrderMark = "\ufeff"

var errUnfollowable = errors.New("--follow reads NDJSON, CSV and TSV, uncompressed and not in UTF-16; load the file without --follow")

// framing says where the records of a followed file end.
type framing struct {
	ndjson bool
	csv    *csvfile.Header
}

// framingOf judges a file by the options, by its name, and last by its first bytes.
func framingOf(r Reading, name string, head []byte) (framing, error) {
	text := bytes.TrimLeft(head, byteOrderMark+" \t\r\n")
	for _, start := range []string{"\xff\xfe", "\xfe\xff", "\x1f\x8b", "\x28\xb5\x2f\xfd", "PAR1", "[{", "[\n", "[\r"} {
		if bytes.HasPrefix(text, []byte(start)) {
			return framing{}, errUnfollowable
		}
	}
	var f framing
	switch extension := strings.ToLower(filepath.Ext(name)); r.Format {
	case "":
		f.ndjson = extension == ".ndjson" || extension == ".jsonl" || bytes.HasPrefix(text, []byte("{"))
	case "ndjson", "json":
		f.ndjson = true
	case "parquet":
		return f, errUnfollowable
	}
	return f, nil
}

// readHeader learns the separator from all that precedes the first row.
func (f *framing) readHeader(header []byte, r Reading) (err error) {
	var settings csvfile.Settings
	if len(r.Delimiter) == 1 {
		settings.Separator = r.Delimiter[0]
	} else if r.Delimiter != "" || r.Format == "tsv" { // the server has accepted it, so it spells a tab
		settings.Separator = '\t'
	}
	ascii := bytes.ToValidUTF8(header, []byte("?")) // the encoding has no bearing on separators
	f.csv, err = csvfile.FindHeader(ascii, nil, settings)
	return err
}

// whole returns the length of the records that have ended.
func (f framing) whole(text []byte) int {
	lines := text[:bytes.LastIndexByte(text, '\n')+1]
	if f.ndjson {
		return len(lines)
	}
	return f.csv.WholeRows(lines)
}

// atMost returns the length of some whole records, which are no more than n unless they can only end together.
func (f framing) atMost(text []byte, n int64) int {
	length := 0
	for line := range bytes.Lines(text) {
		if length, n = length+len(line), n-1; n == 0 {
			break
		}
	}
	if whole := f.whole(text[:length]); whole > 0 {
		return whole
	}
	return f.whole(text[:sort.Search(len(text), func(length int) bool { return f.whole(text[:length]) > 0 })])
}

// complete reports whether a file's last record lacks nothing but its line break.
func (f framing) complete(record []byte) bool {
	if f.ndjson {
		return json.Valid(record)
	}
	return f.whole(append(bytes.Clone(record), '\n')) > len(record)
}
