package remote

import (
	"encoding/binary"
	"testing"

	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/fuzztest"
	"github.com/millrace/millrace/shared/partial"
)

func FuzzReply(f *testing.F) {
	head, err := encodeReply(&partial.Result{SnapshotID: "a"})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(head, columntest.Body(columntest.NewGenerator(1).Block(columntest.Fields()[:2], 2)))
	f.Fuzz(func(t *testing.T, head, body []byte) {
		fuzztest.LimitMemory(t, len(head)+len(body))
		block := columntest.WithChecksum(body)
		result, again := new(partial.Result), new(partial.Result)
		if decodeReply(append(binary.LittleEndian.AppendUint64(head[:len(head):len(head)], uint64(len(block))), block...), result) != nil {
			return
		}
		data, err := encodeReply(result)
		if err == nil {
			err = decodeReply(data, again)
		}
		if err != nil || again.SnapshotID != result.SnapshotID || len(again.Blocks) != len(result.Blocks) {
			t.Fatalf("%+v comes back as %+v, %v", result, again, err)
		}
		for i, b := range result.Blocks {
			for c, v := range b.Columns {
				columntest.RequireValues(t, "the column", columntest.Values(again.Blocks[i].Columns[c]), columntest.Values(v))
			}
		}
	})
}
