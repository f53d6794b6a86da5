package dataset_test

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/fuzztest"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

// FuzzKeyFile reads a file of keys whose checksums are right.
func FuzzKeyFile(f *testing.F) {
	events := &column.Block{Rows: 2}
	eventlog.AddPositions(events, eventlog.Stream{Epoch: 1}, []int64{3, 4})
	f.Add(columntest.Body(events), []byte("sixteen bytes..."), uint64(1))
	f.Fuzz(func(t *testing.T, body, keys []byte, count uint64) {
		fuzztest.LimitMemory(t, len(body)+len(keys))
		order, block := binary.LittleEndian, columntest.WithChecksum(body)
		header := order.AppendUint64(order.AppendUint64([]byte{1}, uint64(len(block))), count)
		h, file := &dataset.Handle{Store: storetest.NewMemory()}, snapshot.File{Key: "keys"}
		data := order.AppendUint32(slices.Concat(header, block, keys), crc32.Checksum(keys, crc32.MakeTable(crc32.Castagnoli)))
		if err := store.PutBytes(t.Context(), h.Store, file.Key, data); err != nil {
			t.Fatal(err)
		}
		if h.CheckKeys(t.Context(), file) == nil && count != uint64(len(keys)/16) {
			t.Fatalf("%d keys in %d bytes pass the check", count, len(keys))
		}
		repeats, err := h.ReadRepeats(t.Context(), file)
		if err != nil || repeats.Rows > 0 && repeats.Columns[0].Int(0) < 0 { // no epoch is negative
			return
		}
		if left := dedupe.NewRepeats(repeats).Drop(repeats); left.Rows != 0 {
			t.Errorf("%d of the listed repeats are not dropped", left.Rows)
		}
	})
}
