package diskcache

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/zeebo/xxh3"
)

// A copy is the object's bytes, then formatMark, then the big-endian XXH3 of
// the key and the bytes. It is not synced: the checksum catches what a power cut loses.
const (
	formatMark   = "MRCOPY01"
	trailerBytes = int64(len(formatMark) + 8)
	// chunkBytes is the size of a read from the store, where each is a request.
	chunkBytes = 8 << 20
)

// ownName matches the name of a copy, and with its group that of an unfinished one.
var ownName = regexp.MustCompile(`^[0-9a-f]{64}\.copy(\.\d+)?$`)

func nameOf(key string) string { return fmt.Sprintf("%x.copy", sha256.Sum256([]byte(key))) }

func newChecksum(key string) *xxh3.Hasher {
	checksum := xxh3.New()
	_, _ = checksum.WriteString(key) // hashing cannot fail
	return checksum
}

// A sourceError is a failure to read what was to be copied, and no fault of the disk.
type sourceError struct{ error }

func writeCopy(file io.Writer, key string, source io.Reader, size int64) error {
	checksum, buffer := newChecksum(key), make([]byte, min(size, chunkBytes))
	for left := size; left > 0; left -= chunkBytes {
		chunk := buffer[:min(left, chunkBytes)]
		if _, err := io.ReadFull(source, chunk); err != nil {
			return sourceError{fmt.Errorf("cannot copy %s: %w", key, err)}
		}
		if _, err := io.MultiWriter(checksum, file).Write(chunk); err != nil {
			return err
		}
	}
	_, err := file.Write(checksum.Sum([]byte(formatMark)))
	return err
}

// A localObject is an open copy. It stays readable when the copy is evicted.
type localObject struct {
	*io.SectionReader
	file *os.File
}

func (o localObject) Close() error { return o.file.Close() }

func (o localObject) intact(key string) bool {
	checksum, trailer := newChecksum(key), make([]byte, trailerBytes)
	_, readErr := io.Copy(checksum, io.NewSectionReader(o.file, 0, o.Size()))
	_, trailerErr := o.file.ReadAt(trailer, o.Size())
	return readErr == nil && trailerErr == nil && bytes.Equal(trailer, checksum.Sum([]byte(formatMark)))
}
