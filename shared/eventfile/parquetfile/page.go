package parquetfile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/parquetcheck"
)

// slots is a stretch of a scalar column. It has a slot for each value, null and empty list.
type slots struct {
	values     *column.Vector
	repetition []uint32 // nil where nothing repeats
	definition []uint32 // nil where every slot has a value
	improper   bool
}

func (s slots) slice(from, to int) slots {
	if s.values = s.values.Slice(from, to); s.repetition != nil {
		s.repetition = s.repetition[from:to]
	}
	if s.definition != nil {
		s.definition = s.definition[from:to]
	}
	return s
}

// chunk reads the pages of one column in one row group.
type chunk struct {
	*Node
	*scratch
	r          *io.SectionReader
	at         int64
	codec      format.CompressionCodec
	unread     int64 // slots
	dictionary slots // its last entry is null
	page       slots // what is left of the last
}

var errOverLimit = fmt.Errorf("a page has more than %d MiB or %d values; write the file with smaller pages", MaxPageBytes>>20, MaxPageValues)

// nextPage reads up to the next page of data.
func (c *chunk) nextPage() error {
	for {
		header, stored, err := c.readPage()
		if err != nil {
			return err
		}
		switch size := int(header.UncompressedPageSize); header.Type {
		case format.DictionaryPage:
			if err := c.readDictionary(&header.DictionaryPageHeader.V, stored, size); err != nil {
				return err
			}
		case format.DataPage:
			return c.readFirstVersion(&header.DataPageHeader.V, stored, size)
		case format.DataPageV2:
			return c.readSecondVersion(&header.DataPageHeaderV2.V, stored, size)
		}
	}
}

func (c *chunk) read(size int64) ([]byte, error) {
	c.stored = column.Resize(c.stored, int(max(min(size, c.r.Size()-c.at), 0)))
	_, err := c.r.ReadAt(c.stored, c.at)
	return c.stored, err
}

func (c *chunk) readPage() (*format.PageHeader, []byte, error) {
	const longestHeader = 16 << 20 // it may quote the least and the greatest value
	var header *format.PageHeader
	for tried := int64(512); ; tried *= 32 {
		start, err := c.read(tried)
		if err != nil {
			return nil, nil, err
		}
		header = new(format.PageHeader)
		size, err := parquetcheck.DecodeThrift(start, header)
		if err == nil {
			c.at += int64(size)
			break
		}
		if int64(len(start)) < tried || tried >= longestHeader {
			return nil, nil, fmt.Errorf("page header: %w", err)
		}
	}
	size := int64(header.CompressedPageSize)
	counts := []int32{header.DictionaryPageHeader.V.NumValues, header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues}
	switch {
	case size < 0 || size > c.r.Size()-c.at || header.UncompressedPageSize < 0 || slices.Min(counts) < 0:
		return nil, nil, errors.New("a page has an impossible size")
	case max(size, int64(header.UncompressedPageSize)) > MaxPageBytes || slices.Max(counts) > MaxPageValues:
		return nil, nil, errOverLimit
	}
	stored, err := c.read(size)
	if c.at += size; err == nil && header.CRC != 0 && int32(crc32.ChecksumIEEE(stored)) != header.CRC {
		err = errors.New("a page does not match its checksum")
	}
	return header, stored, err
}

func (c *chunk) readDictionary(h *format.DictionaryPageHeader, stored []byte, size int) error {
	body, err := c.decompress(c.codec, stored, size)
	if err != nil {
		return err
	}
	entries, err := c.decodeValues(body, format.Plain, int(h.NumValues))
	if err == nil {
		c.dictionary = slots{values: entries, improper: improper(entries)}
		entries.AppendNull()
	}
	return err
}

func (c *chunk) readFirstVersion(h *format.DataPageHeader, stored []byte, size int) error {
	body, err := c.decompress(c.codec, stored, size)
	if c.repeated > 0 && h.RepetitionLevelEncoding != format.RLE || c.defined > 0 && h.DefinitionLevelEncoding != format.RLE {
		err = errors.New("its levels are not in the encoding RLE")
	}
	var repetition, definition []byte
	if err == nil && c.repeated > 0 {
		repetition, body, err = parquetcheck.CutSized(body)
	}
	if err == nil && c.defined > 0 {
		definition, body, err = parquetcheck.CutSized(body)
	}
	if err != nil {
		return err
	}
	return c.decodePage(int(h.NumValues), repetition, definition, h.Encoding, body)
}

func (c *chunk) readSecondVersion(h *format.DataPageHeaderV2, stored []byte, size int) (err error) {
	middle := int(h.RepetitionLevelsByteLength)
	end := middle + int(h.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(len(stored), size) {
		return parquetcheck.ErrMiscounted
	}
	body := stored[end:]
	if !h.IsCompressed.Valid || h.IsCompressed.V {
		if body, err = c.decompress(c.codec, body, size-end); err != nil {
			return err
		}
	}
	return c.decodePage(int(h.NumValues), stored[:middle], stored[middle:end], h.Encoding, body)
}

func decodeLevels(src []byte, highest byte, count int) ([]uint32, error) {
	if highest == 0 || count == 0 {
		return nil, nil
	}
	return decodeRuns(src, bits.Len8(highest), count)
}

func (c *chunk) decodePage(count int, repetition, definition []byte, e format.Encoding, body []byte) (err error) {
	if c.unread -= int64(count); c.unread < 0 {
		return parquetcheck.ErrMiscounted
	}
	var page slots
	if page.repetition, err = decodeLevels(repetition, c.repeated, count); err != nil {
		return err
	}
	present := count
	if !isOneRun(definition, c.defined, count) {
		if page.definition, err = decodeLevels(definition, c.defined, count); err != nil {
			return err
		}
		for _, level := range page.definition {
			if level != uint32(c.defined) {
				present--
			}
		}
	}
	var codes []uint32
	if e == format.RLEDictionary || e == format.PlainDictionary { //nolint:staticcheck // writers still use the older name
		page.values, page.improper = c.dictionary.values, c.dictionary.improper
		if page.values == nil || present > 0 && len(body) == 0 {
			return parquetcheck.ErrMiscounted
		}
		if present > 0 {
			if codes, err = decodeRuns(body[1:], int(body[0]), present); err != nil || int(slices.Max(codes)) >= page.values.Len()-1 {
				return parquetcheck.ErrMiscounted
			}
		}
	} else {
		if page.values, err = c.decodeValues(body, e, present); err != nil {
			return err
		}
		if page.improper = improper(page.values); present == count {
			c.page = page
			return nil
		}
		page.values.AppendNull()
	}
	if present < count {
		codes = spread(codes, page.definition, uint32(c.defined), uint32(page.values.Len()-1))
	}
	page.values = column.Coded(page.values, codes)
	c.page = page
	return nil
}

// spread returns a code for each slot. Those with a value take the next of codes or, if that is nil, of 0, 1, 2 and so on.
func spread(codes, definition []uint32, defined, null uint32) []uint32 {
	out, next := make([]uint32, len(definition)), uint32(0)
	for slot, level := range definition {
		if out[slot] = null; level == defined {
			if out[slot] = next; codes != nil {
				out[slot] = codes[next]
			}
			next++
		}
	}
	return out
}
