package loader

import (
	"bytes"
	"errors"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/csvfile/cells"
)

// decimals is how each column of a followed CSV file has written numbers so far, which one part alone may not show.
type decimals []cells.Rules

func (d *decimals) observe(h *csvfile.Header, records []byte) {
	for len(*d) < len(h.Names) {
		*d = append(*d, h.Cells(column.Float()))
	}
	for rows := h.Rows(bytes.ToValidUTF8(records, []byte("?")), 0); ; {
		row, err := rows.Next()
		if _, goesOn := errors.AsType[*csvfile.Error](err); err != nil && !goesOn {
			return
		}
		for i, cell := range row {
			(*d)[i].Observe(cell)
		}
	}
}

// String spells the parameter decimals_seen.
func (d *decimals) String() string {
	digits := make([]byte, len(*d))
	for i := range *d {
		digits[i] = '0' + byte((*d)[i].Notation())
	}
	return strings.TrimRight(string(digits), "0")
}
