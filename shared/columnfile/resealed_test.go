package columnfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/columnfile"
)

// resealer returns a function that makes the checksums match again, in a changed copy of a file of one chunk.
func resealer(sound []byte) func(file []byte) {
	end := len(sound) - 8
	footer := end - int(binary.LittleEndian.Uint32(sound[end:]))
	valueOf := func(key string) int { return bytes.LastIndex(sound, []byte(key)) + len(key) + 2 }
	chunkSum, footerSum := valueOf("millrace.chunk_crc"), valueOf("millrace.footer_crc")
	return func(file []byte) {
		copy(file[chunkSum:], fmt.Sprintf("%08x", crc32.ChecksumIEEE(file[4:footer])))
		copy(file[footerSum:], fmt.Sprintf("%08x", crc32.ChecksumIEEE(slices.Concat(file[footer:footerSum], file[footerSum+8:end]))))
	}
}

func TestWrongBytesUnderRightChecksumsNeverPanic(t *testing.T) {
	const rows = 43
	var badIndexes int
	for _, v := range []*column.Vector{
		generated(column.String(), rows, func(row int) any { return fmt.Sprint(row % 5) }),
		generated(column.String(), rows, func(row int) any { return []any{fmt.Sprint(row * row), nil}[row%9/8] }),
		generated(column.Int(), rows, func(row int) any { return row * row }),
		generated(column.Float(), rows, func(row int) any { return []any{0.5, 1.5, nil}[row%3] }),
		generated(column.Bool(), rows, func(row int) any { return row / 20 % 2 }),
		generated(column.ListOf(column.Int()), rows, func(row int) any { return []any{nil, []any{}, []any{1, nil, row % 3}}[row%3] }),
	} {
		blocks := blocksOf(v)
		sound := write(t, blocks[0].Fields(), blocks)
		reseal := resealer(sound)
		for at := range sound {
			for _, flip := range []byte{1, 2, 4, 0x10, 0x40, 0x80, 0xff} {
				file := slices.Clone(sound)
				file[at] ^= flip
				reseal(file)
				var got *column.Block
				r, err := columnfile.Open(bytes.NewReader(file), int64(len(file)))
				if err == nil && r.Groups() > 0 {
					if got, err = r.Read(0); err == nil && len(columntest.Values(got.Columns[0])) != got.Rows {
						t.Fatalf("%s, byte %d: the column has not the block's rows", v.Type, at)
					}
				}
				if err != nil && !errors.Is(err, column.ErrCorrupt) && !strings.Contains(err.Error(), "it has format") {
					t.Fatalf("%s, byte %d: %v", v.Type, at, err)
				}
				badIndexes += strings.Count(fmt.Sprint(err), "outside the dictionary")
			}
		}
	}
	if badIndexes == 0 {
		t.Error("no change gave an index outside the dictionary")
	}
}
