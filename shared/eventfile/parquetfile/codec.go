package parquetfile

import (
	"bytes"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/millrace/millrace/shared/column"
)

// scratch is the memory that the pages of a group pass through, one after another.
type scratch struct {
	stored, plain []byte
	zstd          *zstd.Decoder
}

func readable(codec format.CompressionCodec) bool {
	switch codec {
	case format.Uncompressed, format.Snappy, format.Gzip, format.Zstd, format.Brotli, format.Lz4Raw:
		return true
	}
	return false
}

// decompress never makes more than the size that src is said to have.
func (s *scratch) decompress(codec format.CompressionCodec, src []byte, size int) (_ []byte, err error) {
	if codec == format.Uncompressed || size == 0 {
		return src[:min(size, len(src))], nil
	}
	s.plain = column.Resize(s.plain, size)
	dst, n := s.plain[:size:size], 0
	switch codec {
	case format.Snappy:
		if n, err = s2.DecodedLen(src); n == size {
			_, err = s2.Decode(dst, src)
		}
	case format.Lz4Raw:
		n, err = lz4.UncompressBlock(src, dst)
	case format.Brotli:
		n, err = readWhole(brotli.NewReader(bytes.NewReader(src)), dst)
	case format.Gzip:
		var r *gzip.Reader
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			n, err = readWhole(r, dst)
		}
	default:
		if s.zstd == nil {
			s.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(MaxPageBytes))
		}
		if err == nil {
			dst, err = s.zstd.DecodeAll(src, dst[:0])
			n = len(dst)
		}
	}
	if err == nil && n != size {
		err = errors.New("a page has not the size that it claims")
	}
	return dst, err
}

// readWhole goes on to the end of r, where its checksum is.
func readWhole(r io.Reader, dst []byte) (int, error) {
	n, err := io.ReadFull(r, dst)
	if err != nil {
		return n, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return n + int(more), err
}
