// Package dedupe implements dedupe_by: of the events with one key on one UTC
// day, the first counts. Master data keeps the others, and every reader drops them.
//
// A key is known by 128 bits of its SHA-256, so no two are ever confused. Sets
// of keys are sorted files, which both the batch and the speed layer write.
package dedupe

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"iter"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
)

// Rule says what makes two events one.
type Rule struct {
	Time string   // the time column
	By   []string // the columns of the key
}

// Columns returns those that events must have.
func (r Rule) Columns() []string {
	return append(append([]string{r.Time}, r.By...), eventlog.PositionColumns()...)
}

// hash identifies a key on a day.
type hash struct{ hi, lo uint64 }

func (h hash) compare(o hash) int {
	if h.hi != o.hi {
		return cmp.Compare(h.hi, o.hi)
	}
	return cmp.Compare(h.lo, o.lo)
}

// keyed is a row of events whose key has no null.
type keyed struct {
	row int
	day int64
	hash
}

func (r Rule) keys(events *column.Block) iter.Seq[keyed] {
	return func(yield func(keyed) bool) {
		times, columns := events.Column(r.Time), events.Only(r.By).Columns
		var key []byte
	rows:
		for row := range events.Rows {
			for _, v := range columns {
				if v.Null(row) {
					continue rows
				}
			}
			day := calendar.Floor(times.Int(row), calendar.Day)
			key = column.AppendRowKey(binary.AppendVarint(key[:0], day/calendar.Day), columns, row)
			sum := sha256.Sum256(key)
			if !yield(keyed{row, day, hash{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}}) {
				return
			}
		}
	}
}
