package eventfile_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/fuzztest"
)

// withoutChecksums turns the CRC of each page into a 0 of the same length, which stands for none.
func withoutChecksums(file []byte) []byte {
	for rest := file[len("PAR1"):]; ; {
		var header format.PageHeader
		r := new(thrift.CompactProtocol).NewReaderFromBytes(rest)
		if thrift.NewDecoder(r).Decode(&header) != nil || header.CRC == 0 {
			return file
		}
		crc := binary.AppendVarint(nil, int64(header.CRC))
		head := rest[:r.BytesRead()]
		copy(head, bytes.Replace(head, crc, append(bytes.Repeat([]byte{0x80}, len(crc)-1), 0), 1))
		rest = rest[r.BytesRead()+int(header.CompressedPageSize):]
	}
}

func FuzzParquet(f *testing.F) {
	orders, s := someOrders(4), declare(f, orderFields)
	for i := range orders {
		orders[i].Note = "n"
	}
	for _, with := range [][]parquet.WriterOption{
		{parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.RLEDictionary)},
		{parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.DeltaByteArray), parquet.DefaultEncodingFor(parquet.Double, &parquet.ByteStreamSplit)},
		{parquet.Compression(&parquet.Snappy), parquet.DefaultEncodingFor(parquet.Boolean, &parquet.RLE)},
		{parquet.Compression(&parquet.Zstd)},
	} {
		file := withoutChecksums(writeParquet(f, orders, with...))
		read(f, file, s, options{})
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		fuzztest.LimitMemory(t, len(file))
		if _, err := readFrom(bytes.NewReader(file), s, options{}); err != nil && bytes.HasPrefix(file, []byte("PAR1")) {
			contains(t, err.Error(), "cannot read the file: ")
		}
	})
}
