package speedlayer

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/badgerdb"
	"github.com/millrace/millrace/shared/blockcache"
	"github.com/millrace/millrace/shared/column"
)

const (
	stateKey   = "state"
	partPrefix = "part/"
)

func partKey(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte(partPrefix), id) }

// disk is a generation's Badger database, created when there is first
// something to save. Deleting its folder frees the space at once, which
// deleting keys would not. Writes are not synced: all of it can be rebuilt.
type disk struct {
	dir    string
	name   string // in caches: a generation that is rebuilt has the same folder, and numbers its parts anew
	cache  *blockcache.Cache
	db     atomic.Pointer[badger.DB]
	stored map[uint64]bool // parts in the database
}

func newDisk(dir string, cache *blockcache.Cache) *disk {
	return &disk{dir: dir, name: uuid.NewString(), cache: cache, stored: map[uint64]bool{}}
}

func (d *disk) cacheKey(id uint64) string { return d.name + "/" + strconv.FormatUint(id, 10) }

func (d *disk) open() (db *badger.DB, err error) {
	if db = d.db.Load(); db == nil {
		if db, err = badgerdb.Open(d.dir, false); err == nil {
			d.db.Store(db)
		}
	}
	return db, err
}

// load returns the state last saved, or nil.
func (d *disk) load() (*state, error) {
	if _, err := os.Stat(d.dir); errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	db, err := d.open()
	if err != nil {
		return nil, err
	}
	saved := new(state)
	return saved, db.View(func(txn *badger.Txn) error {
		keys := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(partPrefix)})
		defer keys.Close()
		for keys.Rewind(); keys.Valid(); keys.Next() {
			d.stored[binary.BigEndian.Uint64(keys.Item().Key()[len(partPrefix):])] = true
		}
		return readValue(txn, []byte(stateKey), func(value []byte) error {
			if len(value) < 8 || binary.LittleEndian.Uint64(value) != xxh3.Hash(value[8:]) {
				return errDamaged
			}
			return json.Unmarshal(value[8:], saved)
		})
	})
}

func readValue(txn *badger.Txn, key []byte, read func([]byte) error) error {
	item, err := txn.Get(key)
	if err != nil {
		return err
	}
	return item.Value(read)
}

// write stores those of parts that are only in memory. Then, given a state
// that lists exactly these parts, it publishes that and deletes all others.
func (d *disk) write(parts []part, state []byte) error {
	db, err := d.open()
	if err != nil {
		return err
	}
	live := map[uint64]bool{}
	err = inBatch(db, func(batch *badger.WriteBatch) (err error) {
		for _, p := range parts {
			if live[p.ID] = true; p.rows != nil {
				err = errors.Join(err, batch.Set(partKey(p.ID), column.AppendBlock(make([]byte, 0, p.Size), p.rows)))
				d.stored[p.ID] = true
				d.cache.Put(d.cacheKey(p.ID), p.rows)
			}
		}
		return err
	})
	if err != nil || state == nil {
		return err
	}
	value := append(binary.LittleEndian.AppendUint64(nil, xxh3.Hash(state)), state...)
	if err := db.Update(func(txn *badger.Txn) error { return txn.Set([]byte(stateKey), value) }); err != nil {
		return err
	}
	err = inBatch(db, func(batch *badger.WriteBatch) (err error) {
		for id := range d.stored {
			if !live[id] {
				err = errors.Join(err, batch.Delete(partKey(id)))
				delete(d.stored, id)
				d.cache.Drop(d.cacheKey(id))
			}
		}
		return err
	})
	_ = db.RunValueLogGC(0.5) // it mostly reports that there was nothing to collect
	return err
}

func inBatch(db *badger.DB, fill func(*badger.WriteBatch) error) error {
	batch := db.NewWriteBatch()
	defer batch.Cancel()
	if err := fill(batch); err != nil {
		return err
	}
	return batch.Flush()
}

func (d *disk) close(files fate) (err error) {
	for id := range d.stored {
		d.cache.Drop(d.cacheKey(id))
	}
	clear(d.stored)
	if db := d.db.Swap(nil); db != nil {
		err = db.Close()
	}
	if files == deleteFiles {
		return os.RemoveAll(d.dir)
	}
	return err
}

// partReader reads the parts that existed when it was made, even if they are merged away since.
type partReader struct {
	disk *disk
	txn  *badger.Txn // nil if no part was stored
}

func (d *disk) reader() partReader {
	r := partReader{disk: d}
	if db := d.db.Load(); db != nil {
		r.txn = db.NewTransaction(false)
	}
	return r
}

func (r partReader) close() {
	if r.txn != nil {
		r.txn.Discard()
	}
}

func (r partReader) rows(ctx context.Context, p part) (*column.Block, error) {
	if p.rows != nil {
		return p.rows, nil
	}
	blocks, err := r.disk.cache.Get(ctx, r.disk.cacheKey(p.ID), func(context.Context) ([]*column.Block, error) {
		blocks := make([]*column.Block, 1)
		return blocks, readValue(r.txn, partKey(p.ID), func(value []byte) (err error) {
			blocks[0], err = column.DecodeBlock(value)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("%w: part %d in %s: %w", errDamaged, p.ID, r.disk.dir, err)
	}
	return blocks[0], nil
}
