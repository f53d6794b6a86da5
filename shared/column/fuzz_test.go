package column_test

import (
	"encoding/binary"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/fuzztest"
)

func FuzzDecodeBlock(f *testing.F) {
	g := columntest.NewGenerator(1)
	for _, field := range columntest.Fields() {
		f.Add(columntest.Body(g.Block([]column.Field{field}, 3)))
	}
	const kindInt, list, coded = byte(column.KindInt), 1, 2
	many := binary.AppendUvarint(nil, 1<<27)
	// One row, with a dictionary or a list of 2^27 numbers that take no bytes.
	f.Add(append(append([]byte{1, 1, 0, kindInt, 0, 0, coded}, many...), kindInt, 0, 0, 0, 0, 0, 0))
	f.Add([]byte{1, 1, 0, kindInt, 0, 0, list, 4, 0, 0, 0, 8, kindInt, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, body []byte) {
		fuzztest.LimitMemory(t, len(body))
		if b := columntest.FromBody(body); b != nil {
			again, err := column.DecodeBlock(column.AppendBlock(nil, b))
			if err != nil {
				t.Fatal(err)
			}
			for i, v := range b.Columns {
				columntest.RequireValues(t, "the column", columntest.Values(again.Columns[i]), columntest.Values(v))
			}
		}
	})
}
