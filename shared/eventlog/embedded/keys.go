package embedded

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"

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

func (k *keys) openIfPresent() error {
	if _, err := os.Stat(k.dir); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	_, err := k.open()
	return err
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
		err := db.View(func(txn *badger.Txn) error {
			item, err := txn.Get(key.badgerKey())
			if err != nil {
				return err
			}
			return item.Value(func(value []byte) error {
				_, err := binary.Decode(value, binary.LittleEndian, &m)
				return err
			})
		})
		if err != nil && !errors.Is(err, badger.ErrKeyNotFound) {
			return mark{}, false, err
		}
	}
	return m, m.Expires > time.Now().Unix(), nil
}

// outlive makes marks durable apart from their segment.
func (k *keys) outlive(marks []mark) error {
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
	if err := batch.Flush(); err != nil {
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
