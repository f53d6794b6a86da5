package columnfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/parquetcheck"
)

const (
	magic        = "PAR1"
	trailerBytes = 4 + len(magic) // the footer's length, then the magic
	tailBytes    = 64 << 10       // read at once, in the hope that it holds the footer

	formatVersion = "1"

	versionKey   = "millrace.version"
	fieldsKey    = "millrace.fields"
	footerSumKey = "millrace.footer_crc"
	chunkSumKey  = "millrace.chunk_crc" // in each chunk's metadata
)

func corrupt(detail string, args ...any) error {
	return fmt.Errorf("%w: %s", column.ErrCorrupt, fmt.Sprintf(detail, args...))
}

func spellSum(crc uint32) string { return fmt.Sprintf("%08x", crc) }

func lookUp(pairs []format.KeyValue, key string) string {
	for _, pair := range pairs {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}

// footerSum finds the digits of a footer's checksum, and computes what they
// should be: the CRC of all the other bytes. It needs no decoding, because no
// text that a user chose comes after the key.
func footerSum(footer []byte) (digits []byte, want string) {
	const between = 2 // Thrift's field header and length
	key := bytes.LastIndex(footer, []byte(footerSumKey))
	from := key + len(footerSumKey) + between
	to := from + 2*crc32.Size
	if key < 0 || to > len(footer) {
		return nil, spellSum(0)
	}
	return footer[from:to], spellSum(crc32.Update(crc32.ChecksumIEEE(footer[:from]), crc32.IEEETable, footer[to:]))
}

// encodeFooter returns all that follows the last row group.
func encodeFooter(fields []column.Field, groups []format.RowGroup) ([]byte, error) {
	spelled, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	meta := format.FileMetaData{
		Version:   2,
		Schema:    schemaOf(fields),
		RowGroups: append([]format.RowGroup{}, groups...), // Thrift leaves out a nil list
		// Spark ignores the statistics of strings unless this has the customary form.
		CreatedBy: "millrace version " + formatVersion + ".0.0 (build columnfile)",
		KeyValueMetadata: []format.KeyValue{
			{Key: versionKey, Value: formatVersion},
			{Key: fieldsKey, Value: string(spelled)},
			{Key: footerSumKey, Value: spellSum(0)},
		},
	}
	for _, g := range groups {
		meta.NumRows += g.NumRows
	}
	for range fields {
		meta.ColumnOrders = append(meta.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	footer, err := thrift.Marshal(&thrift.CompactProtocol{}, &meta)
	if err != nil {
		return nil, err
	}
	digits, sum := footerSum(footer)
	copy(digits, sum)
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...), nil
}

// readAt fills buf. A file that ends too soon is damaged; other errors are the medium's.
func readAt(r io.ReaderAt, buf []byte, offset int64) error {
	n, err := r.ReadAt(buf, offset)
	switch {
	case n == len(buf):
		return nil
	case errors.Is(err, io.EOF):
		return corrupt("the file ends before byte %d", offset+int64(len(buf)))
	}
	return err
}

// readFooter returns the footer's bytes once their checksum has matched.
func readFooter(r io.ReaderAt, size int64) ([]byte, error) {
	if size < int64(len(magic)+trailerBytes) {
		return nil, corrupt("the file has only %d bytes", size)
	}
	tail := make([]byte, min(size, tailBytes))
	if err := readAt(r, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	end := len(tail) - trailerBytes
	length := int64(binary.LittleEndian.Uint32(tail[end:]))
	start := size - int64(trailerBytes) - length
	if !bytes.HasSuffix(tail, []byte(magic)) || start < int64(len(magic)) {
		return nil, corrupt("the file does not end as Parquet does")
	}
	footer := tail[max(int64(end)-length, 0):end]
	if length > int64(end) {
		footer = make([]byte, length)
		if err := readAt(r, footer, start); err != nil {
			return nil, err
		}
	}
	if digits, want := footerSum(footer); string(digits) != want {
		return nil, corrupt("the footer does not match its checksum, or Millrace did not write it")
	}
	return footer, nil
}

func decodeFooter(footer []byte, size int64) ([]column.Field, []format.RowGroup, error) {
	var meta format.FileMetaData
	if _, err := parquetcheck.DecodeThrift(footer, &meta); err != nil {
		return nil, nil, corrupt("footer: %v", err)
	}
	if version := lookUp(meta.KeyValueMetadata, versionKey); version != formatVersion {
		return nil, nil, fmt.Errorf("it has format %q and this version reads format %q: use the Millrace that wrote it", version, formatVersion)
	}
	var fields []column.Field
	err := json.Unmarshal([]byte(lookUp(meta.KeyValueMetadata, fieldsKey)), &fields)
	if err := errors.Join(err, checkFields(fields)); err != nil {
		return nil, nil, corrupt("fields: %v", err)
	}
	for i, g := range meta.RowGroups {
		ok := len(g.Columns) == len(fields) && g.NumRows > 0 && g.NumRows <= maxValues
		for c := range g.Columns {
			from, to := extent(&g.Columns[c].MetaData)
			ok = ok && 0 < from && from < to && to <= size
		}
		if !ok {
			return nil, nil, corrupt("row group %d does not fit the file", i)
		}
	}
	return fields, meta.RowGroups, nil
}

// extent returns where in the file a chunk's pages lie.
func extent(chunk *format.ColumnMetaData) (from, to int64) {
	from = chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		from = chunk.DictionaryPageOffset
	}
	return from, from + chunk.TotalCompressedSize
}
