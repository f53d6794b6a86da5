package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"
)

// A file of keys is a header and marks in order of key, each followed by a CRC-32C. See docs/formats.md.
const (
	keyFileExt    = ".keys"
	keyHeaderSize = 1 + 16 + 8 + 8 + 4
	recordSize    = 16 + 7*8 + 4
)

// origin is a life of the log, by which a file of keys tells the store that it was written for.
type origin struct {
	Life  uuid.UUID
	Epoch int64
}

type keyHeader struct {
	Format uint8
	Origin origin
	Count  int64
}

// keyFile never changes. It finds a mark with 4 bytes of memory for each.
type keyFile struct {
	file     *os.File
	origin   origin
	prefixes []uint32 // of the keys
	expires  int64    // when the last mark does
}

func (k keyHash) prefix() uint32 { return binary.BigEndian.Uint32(k[:]) }

// appendChecksum ends the record that begins at start.
func appendChecksum(data []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data[start:], castagnoli()))
}

func intact(record []byte) bool {
	end := len(record) - 4
	return crc32.Checksum(record[:end], castagnoli()) == binary.LittleEndian.Uint32(record[end:])
}

var errDamagedKeys = errors.New("it is damaged")

func damagedKeys(name string) error { return fmt.Errorf("cannot read %s: %w", name, errDamagedKeys) }

// encodeKeys sorts the marks.
func encodeKeys(from origin, marks []mark) []byte {
	slices.SortFunc(marks, func(a, b mark) int { return bytes.Compare(a.Key[:], b.Key[:]) })
	data := make([]byte, 0, keyHeaderSize+len(marks)*recordSize)
	data, _ = binary.Append(data, binary.LittleEndian, keyHeader{format, from, int64(len(marks))}) // it has a fixed size
	data = appendChecksum(data, 0)
	for _, m := range marks {
		data = appendChecksum(m.append(data), len(data))
	}
	return data
}

// writeKeyFile durably creates or replaces a file.
func writeKeyFile(name string, from origin, marks []mark) (*keyFile, error) {
	dir := filepath.Dir(name)
	if err := makeDir(dir); err != nil {
		return nil, err
	}
	staged, err := os.OpenFile(filepath.Join(dir, "staged"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return nil, err
	}
	_, err = staged.Write(encodeKeys(from, marks))
	if err = errors.Join(err, staged.Sync(), staged.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(staged.Name()))
	}
	if err := errors.Join(os.Rename(staged.Name(), name), syncDir(dir)); err != nil {
		return nil, err
	}
	return openKeyFile(name, from, marks)
}

// openKeyFile takes the file's contents from the caller, who has just read or written them.
func openKeyFile(name string, from origin, marks []mark) (f *keyFile, err error) {
	f = &keyFile{origin: from, prefixes: make([]uint32, len(marks))}
	for i, m := range marks {
		f.prefixes[i], f.expires = m.Key.prefix(), max(f.expires, m.Expires)
	}
	f.file, err = os.Open(name)
	return f, err
}

func readKeyFile(name string) (origin, []mark, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return origin{}, nil, err
	}
	return decodeKeys(name, data)
}

func decodeKeys(name string, data []byte) (origin, []mark, error) {
	var header keyHeader
	if len(data) < keyHeaderSize || !intact(data[:keyHeaderSize]) {
		return origin{}, nil, damagedKeys(name)
	}
	_, _ = binary.Decode(data, binary.LittleEndian, &header) // it is long enough
	if header.Format != format {
		return origin{}, nil, otherFormat(name, header.Format)
	}
	if data = data[keyHeaderSize:]; int64(len(data)) != header.Count*recordSize {
		return origin{}, nil, damagedKeys(name)
	}
	marks := make([]mark, 0, len(data)/recordSize)
	for record := range slices.Chunk(data, recordSize) {
		if !intact(record) {
			return origin{}, nil, damagedKeys(name)
		}
		marks = append(marks, decodeMark(record))
	}
	return header.Origin, marks, nil
}

// find returns a key's mark that expires last, or the zero mark.
func (f *keyFile) find(key keyHash) (found mark, err error) {
	at, _ := slices.BinarySearch(f.prefixes, key.prefix())
	for ; at < len(f.prefixes) && f.prefixes[at] == key.prefix(); at++ {
		record := make([]byte, recordSize)
		if _, err := f.file.ReadAt(record, keyHeaderSize+int64(at)*recordSize); err != nil || !intact(record) {
			return mark{}, errors.Join(fmt.Errorf("%w: restart the server, which replaces it from the store", damagedKeys(f.file.Name())), err)
		}
		if m := decodeMark(record); m.Key == key && m.Expires > found.Expires {
			found = m
		}
	}
	return found, nil
}

func (f *keyFile) remove() error {
	err := os.Remove(f.file.Name())
	if errors.Is(err, os.ErrNotExist) { // an operator has deleted it
		err = nil
	}
	return errors.Join(err, f.file.Close())
}
