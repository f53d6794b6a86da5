package columnfile

import (
	"bufio"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/parquetcheck"
)

const (
	sampleBytes    = 16 << 10
	minSampleBytes = 256
	maxHeaderBytes = 64
	// snappyBestRatio is more than Snappy can shrink anything by: a copy of 64 bytes takes 3.
	snappyBestRatio = 22
)

// pageWriter writes the pages of one chunk after another, and accounts for them.
type pageWriter struct {
	out          *bufio.Writer
	offset       int64
	chunk        format.ColumnMetaData
	chunkSum     uint32
	freeToChoose bool // the chunk's codec
	compressed   []byte
}

func (w *pageWriter) write(b []byte) error {
	w.offset += int64(len(b))
	_, err := w.out.Write(b)
	return err
}

// beginChunk starts a chunk of f. It takes the codec of the column's previous chunk, if
// there is one, because some readers, parquet-go among them, assume one codec per column.
func (w *pageWriter) beginChunk(f column.Field, previous *format.ColumnMetaData) {
	w.chunk = format.ColumnMetaData{Type: physicalType(f.Type), PathInSchema: schemaPath(f), Encoding: []format.Encoding{format.RLE}}
	w.chunk.Codec, w.freeToChoose, w.chunkSum = format.Snappy, previous == nil, 0
	if previous != nil {
		w.chunk.Codec = previous.Codec
	}
}

func (w *pageWriter) endChunk() format.ColumnMetaData {
	w.chunk.KeyValueMetadata = []format.KeyValue{{Key: chunkSumKey, Value: spellSum(w.chunkSum)}}
	return w.chunk
}

// chooseCodec turns compression off, for a chunk that is free to choose, unless it saves
// a quarter of the first page's body and of the given bytes that follow and will not shrink.
// With too little to judge by it stays on, as a wrong yes costs less than a wrong no.
func (w *pageWriter) chooseCodec(body []byte, incompressible int) {
	free := w.freeToChoose
	if w.freeToChoose = false; !free || len(body)+incompressible < minSampleBytes {
		return
	}
	sample := body[max(len(body)-sampleBytes, 0):] // levels and lengths come before the values
	saved := 1 - float64(len(w.compress(sample)))/float64(len(sample))
	if saved*float64(len(body)) < float64(len(body)+incompressible)/4 {
		w.chunk.Codec = format.Uncompressed
	}
}

func (w *pageWriter) compress(body []byte) []byte {
	w.compressed = column.Resize(w.compressed, s2.MaxEncodedLen(len(body)))
	return s2.EncodeSnappy(w.compressed, body)
}

func (w *pageWriter) dictionaryPage(body []byte, entries int) error {
	w.chunk.DictionaryPageOffset = w.offset
	header := format.DictionaryPageHeader{NumValues: int32(entries), Encoding: format.Plain}
	return w.page(&format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, header.Encoding, body)
}

// dataPage writes a page of slots levels, present of which have a value.
func (w *pageWriter) dataPage(body []byte, encoding format.Encoding, slots, present int) error {
	if w.chunk.DataPageOffset == 0 {
		w.chunk.DataPageOffset = w.offset
	}
	header := format.DataPageHeader{
		NumValues:               int32(slots),
		Encoding:                encoding,
		DefinitionLevelEncoding: format.RLE,
		RepetitionLevelEncoding: format.RLE,
		Statistics:              format.Statistics{NullCount: int64(slots - present)},
	}
	w.chunk.NumValues += int64(slots)
	w.chunk.Statistics.NullCount += header.Statistics.NullCount
	return w.page(&format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, encoding, body)
}

func (w *pageWriter) page(header *format.PageHeader, encoding format.Encoding, body []byte) error {
	header.UncompressedPageSize = int32(len(body))
	if w.chunk.Codec == format.Snappy {
		body = w.compress(body)
	}
	header.CompressedPageSize, header.CRC = int32(len(body)), int32(crc32.ChecksumIEEE(body))
	head, err := thrift.Marshal(&thrift.CompactProtocol{}, header)
	if err != nil {
		return err
	}
	if !slices.Contains(w.chunk.Encoding, encoding) {
		w.chunk.Encoding = append(w.chunk.Encoding, encoding)
	}
	w.chunkSum = crc32.Update(crc32.Update(w.chunkSum, crc32.IEEETable, head), crc32.IEEETable, body)
	w.chunk.TotalUncompressedSize += int64(len(head)) + int64(header.UncompressedPageSize)
	w.chunk.TotalCompressedSize += int64(len(head) + len(body))
	if err := w.write(head); err != nil {
		return err
	}
	return w.write(body)
}

// page is a stored page whose checksum has matched.
type page struct {
	stored   []byte
	size     int // of the body, once decompressed
	encoding format.Encoding
	slots    int // a dictionary's entries, or a data page's levels
	present  int // slots that have a value
}

// splitPages checks the bytes of a chunk and returns its pages. The dictionary may be nil.
func splitPages(data []byte, chunk *format.ColumnMetaData) (dictionary *page, pages []page, err error) {
	// The pages' own checksums leave out their headers, which parquet-go must not see unchecked.
	if spellSum(crc32.ChecksumIEEE(data)) != lookUp(chunk.KeyValueMetadata, chunkSumKey) {
		return nil, nil, corrupt("the pages do not match their checksum")
	}
	for len(data) > 0 {
		var header format.PageHeader
		used, err := parquetcheck.DecodeThrift(data[:min(len(data), maxHeaderBytes)], &header)
		if err != nil {
			return nil, nil, corrupt("page header: %v", err)
		}
		data = data[used:]
		length := int(header.CompressedPageSize)
		if length < 0 || length > len(data) {
			return nil, nil, corrupt("a page ends outside its chunk")
		}
		p := page{stored: data[:length], size: int(header.UncompressedPageSize)}
		data = data[length:]
		if p.size < 0 || p.size > snappyBestRatio*length {
			return nil, nil, corrupt("a page of %d bytes claims to hold %d", length, p.size)
		}
		if h, ok := header.DictionaryPageHeader.Get(); ok && h.NumValues >= 0 {
			dictionary = &page{stored: p.stored, size: p.size, slots: int(h.NumValues)}
			continue
		}
		h := header.DataPageHeader.V
		p.encoding, p.slots, p.present = h.Encoding, int(h.NumValues), int(h.NumValues)-int(h.Statistics.NullCount)
		if p.present < 0 || p.present > p.slots {
			return nil, nil, corrupt("a page has %d values in %d slots", p.present, p.slots)
		}
		pages = append(pages, p)
	}
	return dictionary, pages, nil
}

// body returns the page's bytes, decompressed into scratch if need be.
func (p *page) body(codec format.CompressionCodec, scratch *[]byte) ([]byte, error) {
	if codec == format.Uncompressed {
		return p.stored, nil
	}
	if size, err := s2.DecodedLen(p.stored); err != nil || size != p.size {
		return nil, s2.ErrCorrupt
	}
	*scratch = column.Resize(*scratch, p.size)
	return s2.Decode(*scratch, p.stored)
}
