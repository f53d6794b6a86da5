package embedded

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/badgerdb"
	"github.com/millrace/millrace/shared/eventlog"
)

type keyHash [16]byte

// mark records a request with an idempotency key, in the frame that holds its events.
type mark struct {
	Key     keyHash
	Digest  uint64
	Expires int64 // Unix seconds
	Receipt eventlog.Receipt
	// Where the request ends. In a frame these are zero, as its place there says.
	Stream eventlog.Stream
	Next   int64
}

func newMark(key string, digest uint64) mark {
	sum := sha256.Sum256([]byte(key))
	return mark{Key: keyHash(sum[:]), Digest: digest, Expires: time.Now().Add(eventlog.KeyLifetime).Unix() + 1}
}

func (m mark) append(dst []byte) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, m) // a mark has a fixed size
	return dst
}

// badgerKey starts with the format, so that the database carries a version.
func (k keyHash) badgerKey() []byte { return append([]byte{format}, k[:]...) }

// keys finds marks: in memory while their segment exists, and in Badger after it is trimmed.
type keys struct {
	dir    string
	mu     sync.Mutex
	recent map[keyHash]mark
	db     *badger.DB // nil until a mark outlives its segment
}

func newKeys(dir string) *keys { return &keys{dir: dir, recent: map[keyHash]mark{}} }

// anchor is the last segment whose marks went to Badger.
type anchor struct {
	Life   uuid.UUID
	Stream eventlog.Stream
	Next   int64
}

const anchorKey = "anchor"

func readStruct(item *badger.Item, into any) error {
	return item.Value(func(value []byte) error {
		_, err := binary.Decode(value, binary.LittleEndian, into)
		return err
	})
}

// get leaves into as it is if the key is absent.
func get(db *badger.DB, key []byte, into any) error {
	return db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if errors.Is(err, badger.ErrKeyNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		return readStruct(item, into)
	})
}

// resume opens the marks of trimmed segments. If the store was replaced or
// restored, it forgets those whose events are gone, so that they can be sent again.
func (k *keys) resume(ctx context.Context, epochs eventlog.Epochs, archived eventlog.Cut) error {
	if _, err := os.Stat(k.dir); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	db, err := k.open()
	if err != nil {
		return err
	}
	var last anchor
	if err := get(db, []byte(anchorKey), &last); err != nil || last == (anchor{}) {
		return err
	}
	holder, err := epochs.Claim(ctx, eventlog.Epoch{Number: last.Stream.Epoch, Log: last.Life.String()})
	switch {
	case err != nil:
		return err
	case holder.Log != last.Life.String():
		return db.DropAll()
	case archived[last.Stream] >= last.Next:
		return nil
	}
	batch := db.NewWriteBatch()
	defer batch.Cancel()
	err = db.View(func(txn *badger.Txn) (err error) {
		marks := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{format}})
		defer marks.Close()
		for marks.Rewind(); marks.Valid() && err == nil; marks.Next() {
			var m mark
			if err = readStruct(marks.Item(), &m); err == nil && m.Next > archived[m.Stream] {
				err = batch.Delete(marks.Item().KeyCopy(nil))
			}
		}
		return err
	})
	return errors.Join(err, batch.Flush())
}

func (k *keys) open() (db *badger.DB, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.db == nil {
		if err = makeDir(k.dir); err == nil {
			k.db, err = badgerdb.Open(k.dir, true)
		}
	}
	return k.db, err
}

func (k *keys) remember(marks []mark) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, m := range marks {
		k.recent[m.Key] = m
	}
}

func (k *keys) find(key keyHash) (mark, bool, error) {
	k.mu.Lock()
	m, ok := k.recent[key]
	db := k.db
	k.mu.Unlock()
	if !ok && db != nil {
		if err := get(db, key.badgerKey(), &m); err != nil {
			return mark{}, false, err
		}
	}
	return m, m.Expires > time.Now().Unix(), nil
}

// outlive makes a segment's marks durable apart from it.
func (k *keys) outlive(s *segment) error {
	marks := s.marks
	if len(marks) == 0 {
		return nil
	}
	db, err := k.open()
	if err != nil {
		return err
	}
	batch := db.NewWriteBatch()
	defer batch.Cancel()
	for _, m := range marks {
		if err := batch.SetEntry(&badger.Entry{Key: m.Key.badgerKey(), Value: m.append(nil), ExpiresAt: uint64(m.Expires)}); err != nil {
			return err
		}
	}
	last, _ := binary.Append(nil, binary.LittleEndian, anchor{Life: s.life, Stream: s.stream, Next: s.next}) // it has a fixed size
	if err := errors.Join(batch.Set([]byte(anchorKey), last), batch.Flush()); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, m := range marks {
		if k.recent[m.Key] == m {
			delete(k.recent, m.Key)
		}
	}
	return nil
}

func (k *keys) close() error {
	if k.db == nil {
		return nil
	}
	return k.db.Close()
}
