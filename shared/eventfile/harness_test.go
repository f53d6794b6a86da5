package eventfile_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/schema"
)

type options = eventfile.Options

// declare returns a schema whose time is "at", of fields written name:type or name:type:path.
// A name may end in ! if it is required, or in ~ if it is retired.
func declare(t testing.TB, fields string) schema.Schema {
	t.Helper()
	s := schema.Schema{Time: schema.Time{Column: "at", Path: "at"}}
	for _, spelled := range strings.Fields(fields) {
		parts := strings.Split(spelled+":", ":")
		f, err := schema.NewField(strings.TrimRight(parts[0], "!~"), parts[1], parts[2], strings.HasSuffix(parts[0], "!"))
		must(t, err)
		f.Retired = strings.HasSuffix(parts[0], "~")
		s.Fields = append(s.Fields, f)
	}
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// result is a file as it was read. Its rows are JSON arrays or, for rejects, "!" and the line.
type result struct {
	eventfile.Summary
	rows    []string
	rejects []event.Reject
	records [][]byte
	pieces  []eventfile.Piece
}

func spellRow(b *column.Block, row int) string {
	text := []byte{'['}
	for _, v := range b.Columns {
		text = append(column.AppendJSON(text, v, row), ',')
	}
	text[len(text)-1] = ']'
	return originMember.ReplaceAllString(strings.ReplaceAll(string(text), `"{\"_file.1\":{\"format\":\"csv\"}}"`, "null"), "")
}

// originMember is left out of spelled rows. What it is for shows in the fields that are declared later.
var originMember = regexp.MustCompile(`,\\"_file\.1\\":\{[^{}]*(\{[^{}]*\})?\}`)

func (r *result) keep(p eventfile.Piece) error {
	r.pieces = append(r.pieces, p)
	return nil
}

// spell waits until all is read, so that a piece that shares memory with a later one shows.
func (r *result) spell() {
	for _, p := range r.pieces {
		next := 0
		for row := 0; row <= p.Events.Rows; row++ {
			for ; next < len(p.Rejects) && p.After[next] == row; next++ {
				r.rows = append(r.rows, fmt.Sprint("!", p.Rejects[next].Line))
			}
			if row < p.Events.Rows {
				r.rows = append(r.rows, spellRow(p.Events, row))
			}
		}
		r.rejects, r.records = append(r.rejects, p.Rejects...), append(r.records, p.JSON...)
	}
}

func readFrom(file io.Reader, s schema.Schema, o options) (r result, err error) {
	r.Summary, err = eventfile.Read(context.Background(), file, s, o, r.keep)
	r.spell()
	return r, err
}

func read[T string | []byte](t testing.TB, file T, s schema.Schema, o options) result {
	t.Helper()
	r, err := readFrom(bytes.NewReader([]byte(file)), s, o)
	must(t, err)
	return r
}

func (r result) expect(t testing.TB, what string, want ...string) {
	t.Helper()
	for i := range min(len(r.rows), len(want)) {
		if r.rows[i] != want[i] {
			t.Fatalf("%s: row %d is %.300s, want %.300s; rejects: %.300s", what, i, r.rows[i], want[i], r.reasons())
		}
	}
	if len(r.rows) != len(want) {
		t.Fatalf("%s: %d rows, want %d; rejects: %.300s", what, len(r.rows), len(want), r.reasons())
	}
}

func (r result) reasons() (all string) {
	for _, bad := range r.rejects[:min(len(r.rejects), 3)] {
		all += bad.Error() + "\n"
	}
	return all
}

func contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

func refused[T string | []byte](t testing.TB, file T, s schema.Schema, o options, words ...string) {
	t.Helper()
	_, err := readFrom(bytes.NewReader([]byte(file)), s, o)
	if p, ok := errors.AsType[*problem.Problem](err); !ok || p.Status != http.StatusBadRequest {
		t.Fatalf("%.60q: got %v, want a refusal with %q", file, err, words)
	}
	contains(t, err.Error(), words...)
}

// decodeAgain returns the row that the dataset's own decoder makes of JSON, or "!".
func decodeAgain(t testing.TB, s schema.Schema, raw []byte) string {
	t.Helper()
	d, err := event.NewDecoder(s)
	must(t, err)
	if d.Decode(raw) != nil {
		return "!"
	}
	return spellRow(d.Block(), 0)
}
