package badgerdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/fb"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"google.golang.org/protobuf/proto"
)

// checkTables verifies each live table. Badger trusts the sizes at the end of
// a table and of a block, and on damaged ones panics in a goroutine of its own.
func checkTables(o badger.Options) error {
	file, err := os.Open(filepath.Join(o.Dir, badger.ManifestFilename))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, o.ExternalMagicVersion, o)
	if err != nil {
		return fmt.Errorf("%w: %s: %w", ErrDamaged, file.Name(), err)
	}
	for id := range manifest.Tables {
		name := table.NewFilename(id, o.Dir)
		if data, err := os.ReadFile(name); err != nil || !tableIsWhole(data) {
			return errors.Join(fmt.Errorf("%w: %s", ErrDamaged, name), err)
		}
	}
	return nil
}

// A table is its blocks, its index and that index's checksum; a block ends with its checksum.
func tableIsWhole(data []byte) bool {
	data, sum := cutLast(data)
	data, encoded := cutLast(data)
	if !matches(encoded, sum) {
		return false
	}
	index := fb.GetRootAsTableIndex(encoded, 0)
	for i := range index.OffsetsLength() {
		var block fb.BlockOffset
		if !index.Offsets(&block, i) || int(block.Offset())+int(block.Len()) > len(data) || !matches(cutLast(data[block.Offset():][:block.Len()])) {
			return false
		}
	}
	return true
}

// cutLast splits off a part that is followed by its size.
func cutLast(data []byte) (rest, part []byte) {
	end := len(data) - 4
	if end < 0 || int64(binary.BigEndian.Uint32(data[end:])) > int64(end) {
		return nil, nil
	}
	start := end - int(binary.BigEndian.Uint32(data[end:]))
	return data[:start], data[start:end]
}

func matches(data, checksum []byte) bool {
	var sum pb.Checksum
	return len(data) > 0 && proto.Unmarshal(checksum, &sum) == nil && sum.Algo == pb.Checksum_CRC32C && y.VerifyChecksum(data, &sum) == nil
}
