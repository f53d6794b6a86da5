package querylayer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gin-gonic/gin"
	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
)

// flushAt is how much of a large reply is held before it is sent.
const flushAt = 1 << 20

// reply sends an answer as JSON, or as CSV if the client prefers that. One that is sent in one piece has an ETag.
func reply(c *gin.Context, answer *engine.Answer) error {
	c.Writer.Header().Add("Vary", "Accept")
	c.Header("Cache-Control", "private, no-cache")
	encode, kind, end := encodeJSON, "application/json", "\n"
	if c.NegotiateFormat(gin.MIMEJSON, "text/csv") == "text/csv" {
		encode, kind, end = encodeCSV, "text/csv; charset=utf-8", ""
		if len(answer.Meta.Missing) > 0 {
			c.Header("Millrace-Missing", strconv.QuoteToASCII(strings.Join(answer.Meta.Missing, "; ")))
		}
	}
	c.Header("Content-Type", kind)
	rest, tag, err := encode(answer, func(some []byte) ([]byte, error) {
		if len(some) < flushAt {
			return some, nil
		}
		_, err := c.Writer.Write(some)
		return some[:0], err
	})
	switch {
	case err != nil && c.Writer.Written():
		return nil // the client has left
	case err != nil:
		return err
	case !c.Writer.Written():
		etag := fmt.Sprintf(`"%016x"`, tag)
		c.Header("ETag", "W/"+etag) // weak, as meta differs
		if strings.Contains(strings.Join(c.Request.Header.Values("If-None-Match"), ","), etag) {
			c.Status(http.StatusNotModified)
			return nil
		}
		c.Header("Content-Length", strconv.Itoa(len(rest)+len(end)))
	}
	_, _ = c.Writer.Write(append(rest, end...)) // a failure means that the client has left
	return nil
}

// drain is given what is encoded so far after each row, and returns what it has not taken.
type drain func(some []byte) ([]byte, error)

// tagOf hashes what an answer says, given its rows as they are sent.
func tagOf(rows []byte, meta engine.Meta) uint64 {
	return xxh3.HashSeed(rows, xxh3.HashString(strings.Join(meta.Missing, "")+strconv.Itoa(meta.TotalRows)))
}

// encodeJSON returns what drain has left and, if that is all, its tag.
func encodeJSON(answer *engine.Answer, drain drain) (out []byte, tag uint64, err error) {
	meta, err := json.Marshal(answer.Meta)
	keys := make([][]byte, len(answer.Rows.Names))
	for i := 0; i < len(keys) && err == nil; i++ {
		keys[i], err = json.Marshal(answer.Rows.Names[i])
	}
	out = append(make([]byte, 0, 4<<10), `{"rows":[`...)
	for row := 0; row < answer.Rows.Rows && err == nil; row++ {
		if row > 0 {
			out = append(out, ',')
		}
		out, err = drain(appendRow(out, answer, keys, row))
	}
	if err != nil {
		return nil, 0, err
	}
	if tag = tagOf(out, answer.Meta); answer.Values != nil {
		out = append(out, `],"values":[`...)
		for row := range answer.Values.Len() {
			out = append(column.AppendJSON(out, answer.Values, row), ',')
		}
		out = bytes.TrimSuffix(out, []byte{','})
	}
	return append(append(append(out, `],"meta":`...), meta...), '}'), tag, nil
}

func appendRow(out []byte, answer *engine.Answer, keys [][]byte, row int) []byte {
	out = append(out, '{')
	for i, v := range answer.Rows.Columns {
		if i > 0 {
			out = append(out, ',')
		}
		if out = append(append(out, keys[i]...), ':'); i == 0 && answer.Zone != nil {
			out = append(calendar.AppendTime(append(out, '"'), v.Int(row), answer.Zone), '"')
		} else {
			out = column.AppendJSON(out, v, row)
		}
	}
	return append(out, '}')
}

// encodeCSV is like encodeJSON.
func encodeCSV(answer *engine.Answer, drain drain) (out []byte, tag uint64, err error) {
	for i, name := range answer.Rows.Names {
		out = endCell(appendTextCell(out, name), i == len(answer.Rows.Names)-1)
	}
	for row := range answer.Rows.Rows {
		for i, v := range answer.Rows.Columns {
			switch {
			case i == 0 && answer.Zone != nil:
				out = calendar.AppendTime(out, v.Int(row), answer.Zone)
			case v.Null(row) || v.Type.Numeric():
				out = column.AppendText(out, v, row)
			default:
				out = appendTextCell(out, string(column.AppendText(nil, v, row)))
			}
			out = endCell(out, i == len(answer.Rows.Columns)-1)
		}
		if out, err = drain(out); err != nil {
			return nil, 0, err
		}
	}
	return out, tagOf(out, answer.Meta), nil
}

func endCell(out []byte, last bool) []byte {
	if last {
		return append(out, '\n')
	}
	return append(out, ',')
}

var formula = regexp.MustCompile(`^(\s*[-=+@＝＋－＠]|[\t\r])`)

// appendTextCell writes text so that no spreadsheet takes it for a formula, even
// one that splits at semicolons. Unlike encoding/csv, it tells "" from null.
func appendTextCell(out []byte, text string) []byte {
	if first, _ := utf8.DecodeRuneInString(text); !unicode.IsLetter(first) && !unicode.IsDigit(first) && formula.MatchString(text) {
		text = "'" + text
	}
	if text != "" && !strings.ContainsAny(text, ",;\"\t\r\n") {
		return append(out, text...)
	}
	return append(append(append(out, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
