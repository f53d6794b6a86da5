package badgerdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"google.golang.org/protobuf/proto"
)

// checkTables verifies the index of each live table. Badger trusts the sizes
// at a table's end, and on a damaged one panics in a goroutine of its own.
func checkTables(o badger.Options) error {
	file, err := os.Open(filepath.Join(o.Dir, badger.ManifestFilename))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, o.ExternalMagicVersion, o)
	for id := range manifest.Tables {
		if name := table.NewFilename(id, o.Dir); !indexIsWhole(name) {
			err = errors.Join(err, fmt.Errorf("%s is missing or damaged", name))
		}
	}
	return err
}

// indexIsWhole reads a table's end: its index and that index's checksum, each followed by its size.
func indexIsWhole(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	end, err := file.Seek(0, io.SeekEnd)
	previous := func() []byte {
		var size [4]byte
		if _, err = file.ReadAt(size[:], end-4); err != nil || int64(binary.BigEndian.Uint32(size[:])) > end-4 {
			return nil
		}
		part := make([]byte, binary.BigEndian.Uint32(size[:]))
		end -= 4 + int64(len(part))
		_, err = file.ReadAt(part, end)
		return part
	}
	var sum pb.Checksum
	encoded, index := previous(), previous()
	return err == nil && len(encoded) > 0 && len(index) > 0 && proto.Unmarshal(encoded, &sum) == nil && y.VerifyChecksum(index, &sum) == nil
}
