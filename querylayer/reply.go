package querylayer

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
)

// flushAt is how much of a large reply is held before it is sent.
const flushAt = 256 << 10

// reply sends an answer as JSON, or as CSV if the client prefers that.
func reply(c *gin.Context, answer *engine.Answer) error {
	c.Header("Vary", "Accept")
	if c.NegotiateFormat(gin.MIMEJSON, "text/csv") == "text/csv" {
		replyCSV(c.Writer, answer)
		return nil
	}
	meta, err := json.Marshal(answer.Meta)
	if err != nil {
		return err
	}
	keys := make([][]byte, len(answer.Rows.Names))
	for i, name := range answer.Rows.Names {
		if keys[i], err = json.Marshal(name); err != nil {
			return err
		}
	}
	c.Header("Content-Type", "application/json")
	out := append(make([]byte, 0, 4<<10), `{"rows":[`...)
	for row := range answer.Rows.Rows {
		if row > 0 {
			out = append(out, ',')
		}
		if out = appendRow(out, answer, keys, row); len(out) >= flushAt {
			if _, err := c.Writer.Write(out); err != nil {
				return nil //nolint:nilerr // the client has left
			}
			out = out[:0]
		}
	}
	if answer.Values != nil {
		out = append(out, `],"values":[`...)
		for row := range answer.Values.Len() {
			out = append(column.AppendJSON(out, answer.Values, row), ',')
		}
		out = bytes.TrimSuffix(out, []byte{','})
	}
	out = append(append(append(out, `],"meta":`...), meta...), "}\n"...)
	if !c.Writer.Written() {
		c.Header("Content-Length", strconv.Itoa(len(out)))
	}
	_, _ = c.Writer.Write(out) // a failure means that the client has left
	return nil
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

func replyCSV(w http.ResponseWriter, answer *engine.Answer) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	if len(answer.Meta.Missing) > 0 {
		w.Header().Set("Millrace-Missing", strconv.QuoteToASCII(strings.Join(answer.Meta.Missing, "; ")))
	}
	var out []byte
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
		if len(out) >= flushAt {
			if _, err := w.Write(out); err != nil {
				return
			}
			out = out[:0]
		}
	}
	_, _ = w.Write(out) // a failure means that the client has left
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
	if formula.MatchString(text) {
		text = "'" + text
	}
	if text != "" && !strings.ContainsAny(text, ",;\"\t\r\n") {
		return append(out, text...)
	}
	return append(append(append(out, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
