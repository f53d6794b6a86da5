package columntest

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/millrace/millrace/shared/column"
)

// Body returns a block's binary form without its version and its checksum, for a fuzzer to change.
func Body(b *column.Block) []byte {
	data := column.AppendBlock(nil, b)
	return data[1 : len(data)-crc32.Size]
}

// WithChecksum undoes Body. It returns nil if the body declares many rows, as a constant column rightly holds any number in a few bytes.
func WithChecksum(body []byte) []byte {
	if rows, _ := binary.Uvarint(body); rows > 100 {
		return nil
	}
	data := append([]byte{1}, body...)
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// FromBody returns the block of a body, or nil if it is refused.
func FromBody(body []byte) *column.Block {
	b, _ := column.DecodeBlock(WithChecksum(body))
	return b
}
