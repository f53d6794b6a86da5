package kafka

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/shared/event"
)

const (
	unpackWindow = 64 << 10
	// largestWhole is above the size of any record that ingest writes, so a larger one's headers do not matter.
	largestWhole = 2 * event.MaxBytes
)

var windows = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, unpackWindow) }}

// records yields the batch's records, in memory that it reuses. It unpacks
// them as a stream, since a small batch may unpack to any size.
func (b *recordBatch) records() iter.Seq2[*kmsg.Record, error] {
	return func(yield func(*kmsg.Record, error) bool) {
		if err := b.unpack(func(r *kmsg.Record) bool { return yield(r, nil) }); err != nil {
			// Not wrapped: an EOF here is no broker's hanging up.
			yield(nil, fmt.Errorf("cannot read the record batch at offset %d: %s", b.FirstOffset, err.Error()))
		}
	}
}

func (b *recordBatch) unpack(each func(*kmsg.Record) bool) error {
	var source io.Reader = bytes.NewReader(b.Records)
	if compression := compress.Compression(b.Attributes & compressionBits); compression != compress.None {
		codec := compression.Codec()
		if codec == nil {
			return fmt.Errorf("its compression, %d, is unknown", compression)
		}
		if compression == compress.Snappy && !plausibleSnappy(b.Records) {
			return errors.New("it claims more bytes than its Snappy data can hold")
		}
		unpacked := codec.NewReader(source)
		defer unpacked.Close()
		source = unpacked
	}
	in := windows.Get().(*bufio.Reader)
	defer windows.Put(in)
	defer in.Reset(nil)
	in.Reset(source)
	var record kmsg.Record
	for range b.NumRecords {
		if err := readRecord(in, &record); err != nil {
			return err
		}
		if record.OffsetDelta > b.LastOffsetDelta { // to believe it would skip the batches that follow
			return errors.New("a record lies past its end")
		}
		if !each(&record) {
			break
		}
	}
	return nil
}

// plausibleSnappy checks the sizes that the codec would allocate on trust: of a bare block, or of each in Java's framing.
func plausibleSnappy(data []byte) bool {
	const magic, headerSize, bestRatio = "\x82SNAPPY\x00", 16, 22 // a copy of 64 bytes takes 3
	fits := func(block []byte) bool {
		size, _ := binary.Uvarint(block)
		return size <= bestRatio*uint64(len(block))
	}
	if !bytes.HasPrefix(data, []byte(magic)) {
		return fits(data)
	}
	for data = data[min(headerSize, len(data)):]; len(data) >= 4; {
		end := 4 + int(binary.BigEndian.Uint32(data))
		if end > len(data) || !fits(data[4:end]) {
			return false
		}
		data = data[end:]
	}
	return true
}

// readRecord reads a record that is valid until the next read.
func readRecord(in *bufio.Reader, record *kmsg.Record) error {
	head, err := in.Peek(binary.MaxVarintLen32) // no record is shorter
	if err != nil {
		return err
	}
	length, used := binary.Varint(head)
	if used <= 0 || length < 0 {
		return io.ErrUnexpectedEOF
	}
	var data []byte
	switch size := used + int(length); {
	case size > largestWhole:
		_, _ = in.Discard(used) // it is buffered
		return skimRecord(&io.LimitedReader{R: in, N: length}, record)
	case size > in.Size():
		data = make([]byte, size)
		_, err = io.ReadFull(in, data)
	default:
		data, err = in.Peek(size)
		_, _ = in.Discard(len(data)) // it is buffered
	}
	if err != nil {
		return err
	}
	return record.UnsafeReadFrom(data)
}

// skimRecord keeps only a record's offset, and enough of its value to tell one that is too long for an event.
func skimRecord(body io.Reader, record *kmsg.Record) error {
	in := bufio.NewReaderSize(body, unpackWindow)
	_, err := in.ReadByte() // the attributes
	number := func() (n int64) {
		if err == nil {
			n, err = binary.ReadVarint(in)
		}
		return n
	}
	number() // the time
	*record = kmsg.Record{OffsetDelta: int32(number())}
	if keySize := number(); keySize > 0 {
		_, err = in.Discard(int(keySize))
	}
	if size := number(); err == nil && size >= 0 {
		record.Value = make([]byte, min(size, event.MaxBytes+1))
		_, err = io.ReadFull(in, record.Value)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, in)
	}
	return err
}
