package speedlayer

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/blockcache"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/diskspace"
	"github.com/millrace/millrace/speedlayer/badgerdb"
)

const (
	stateKey   = "state"
	partPrefix = "part/"
	// writeBytes is about how much is written between two looks at the free space.
	writeBytes = 4 << 20
)

func partKey(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte(partPrefix), id) }

// disk is a generation's Badger database, created when there is first
// something to save. Deleting its folder frees the space at once, which
// deleting keys would not. Writes are not synced: all of it can be rebuilt.
type disk struct {
	dir    string
	name   string // in caches: a generation that is rebuilt has the same folder, and numbers its parts anew
	cache  *blockcache.Cache
	space  diskspace.Disk
	db     atomic.Pointer[badgerdb.DB]
	stored map[uint64]bool // parts in the database
}

func newDisk(dir string, cache *blockcache.Cache, space diskspace.Disk) *disk {
	return &disk{dir: dir, name: uuid.NewString(), cache: cache, space: space, stored: map[uint64]bool{}}
}

func (d *disk) cacheKey(id uint64) string { return d.name + "/" + strconv.FormatUint(id, 10) }

func (d *disk) open() (db *badgerdb.DB, err error) {
	if db = d.db.Load(); db == nil {
		if db, err = badgerdb.Open(d.dir, d.space); err == nil {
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
	reader := db.Read()
	defer reader.Close()
	saved := new(state)
	err = errors.Join(
		reader.Keys([]byte(partPrefix), func(key []byte) { d.stored[binary.BigEndian.Uint64(key[len(partPrefix):])] = true }),
		reader.Value([]byte(stateKey), func(value []byte) error {
			if len(value) < 8 || binary.LittleEndian.Uint64(value) != xxh3.Hash(value[8:]) {
				return errDamaged
			}
			return json.Unmarshal(value[8:], saved)
		}))
	return saved, err
}

// write stores those of parts that are only in memory. Then, given a state
// that lists exactly these parts, it publishes that and deletes all others.
func (d *disk) write(parts []part, state []byte) error {
	db, err := d.open()
	if err != nil {
		return err
	}
	if err := d.writeParts(db, parts); err != nil || state == nil {
		return err
	}
	value := append(binary.LittleEndian.AppendUint64(nil, xxh3.Hash(state)), state...)
	if err := db.Write(badgerdb.Entry{Key: []byte(stateKey), Value: value}); err != nil {
		return err
	}
	dead := maps.Clone(d.stored)
	for _, p := range parts {
		delete(dead, p.ID)
	}
	var deletes []badgerdb.Entry
	for id := range dead {
		deletes = append(deletes, badgerdb.Entry{Key: partKey(id)})
	}
	if err := db.Write(deletes...); err != nil {
		return err
	}
	for id := range dead {
		delete(d.stored, id)
		d.cache.Drop(d.cacheKey(id))
	}
	return db.Tidy()
}

func (d *disk) writeParts(db *badgerdb.DB, parts []part) error {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.rows == nil || d.stored[p.ID] })
	for len(parts) > 0 {
		var entries []badgerdb.Entry
		for size := 0; size < writeBytes && len(entries) < len(parts); {
			p := parts[len(entries)]
			entries, size = append(entries, badgerdb.Entry{Key: partKey(p.ID), Value: column.AppendBlock(make([]byte, 0, p.Size), p.rows)}), size+p.Size
		}
		if err := db.Write(entries...); err != nil {
			return err
		}
		for _, p := range parts[:len(entries)] {
			d.stored[p.ID] = true
			d.cache.Put(d.cacheKey(p.ID), p.rows)
		}
		parts = parts[len(entries):]
	}
	return nil
}

func (d *disk) close(files fate) error {
	for id := range d.stored {
		d.cache.Drop(d.cacheKey(id))
	}
	clear(d.stored)
	db := d.db.Swap(nil)
	switch {
	case files == deleteFiles:
		if db != nil {
			_ = db.Discard() // only the deletion matters
		}
		return os.RemoveAll(d.dir)
	case db != nil:
		return db.Close()
	}
	return nil
}

// partReader reads the parts that existed when it was made, even if they are merged away since.
type partReader struct {
	disk   *disk
	stored *badgerdb.Reader // nil if no part was stored
}

func (d *disk) reader() partReader {
	r := partReader{disk: d}
	if db := d.db.Load(); db != nil {
		r.stored = db.Read()
	}
	return r
}

func (r partReader) close() {
	if r.stored != nil {
		r.stored.Close()
	}
}

func (r partReader) rows(ctx context.Context, p part) (*column.Block, error) {
	if p.rows != nil {
		return p.rows, nil
	}
	blocks, err := r.disk.cache.Get(ctx, r.disk.cacheKey(p.ID), func(context.Context) ([]*column.Block, error) {
		blocks := make([]*column.Block, 1)
		return blocks, r.stored.Value(partKey(p.ID), func(value []byte) (err error) {
			blocks[0], err = column.DecodeBlock(value)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("%w: part %d in %s: %w", errDamaged, p.ID, r.disk.dir, err)
	}
	return blocks[0], nil
}
