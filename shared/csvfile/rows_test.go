package csvfile_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/csvfile"
)

func spellRows(h *csvfile.Header, text string, line int) (spelled []string) {
	for rows := h.Rows([]byte(text), line); ; {
		switch row, err := rows.Next(); {
		case errors.Is(err, io.EOF):
			return spelled
		case err != nil:
			spelled = append(spelled, err.Error())
		default:
			spelled = append(spelled, fmt.Sprintf("%d %q", rows.Line(0), row))
		}
	}
}

// byLibrary reports false for text that encoding/csv refuses.
func byLibrary(text string) (spelled []string, ok bool) {
	r := csv.NewReader(strings.NewReader(text))
	r.FieldsPerRecord = 2
	for {
		row, err := r.Read()
		if err != nil {
			return spelled, errors.Is(err, io.EOF)
		}
		if line, _ := r.FieldPos(0); strings.TrimSpace(row[0]+row[1]) != "" {
			spelled = append(spelled, fmt.Sprintf("%d %q", line, row))
		}
	}
}

func TestRowsAgreeWithTheLibraryWhereverTheTextIsCut(t *testing.T) {
	h, err := csvfile.FindHeader([]byte("k,v\n"), nil, csvfile.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(3, 4))
	bits := []string{"a,b\n", "é,\"c\r\nd\"\r\n", "\"long enough for words\",\"\"\"\"\n", "a", ",", `"`, `""`, `","`, "\n", "\r\n"}
	compared := 0
	for range 1500 {
		var text string
		for range 1 + random.IntN(8) {
			text += bits[random.IntN(len(bits))]
		}
		got := spellRows(h, text, 1)
		if want, ok := byLibrary(text); ok {
			if compared++; !slices.Equal(got, want) {
				t.Fatalf("%q: got %q, want %q", text, got, want)
			}
		}
		for range 4 {
			cut := h.WholeRows([]byte(text[:random.IntN(len(text))]))
			joined := append(spellRows(h, text[:cut], 1), spellRows(h, text[cut:], 1+strings.Count(text[:cut], "\n"))...)
			if !slices.Equal(joined, got) {
				t.Fatalf("%q cut at %d: got %q, want %q", text, cut, joined, got)
			}
		}
	}
	if compared < 100 {
		t.Fatalf("only %d texts were well formed", compared)
	}
}
