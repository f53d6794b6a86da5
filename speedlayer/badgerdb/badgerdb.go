// Package badgerdb keeps data that can be rebuilt in a Badger database that is
// small in memory, and that neither kill -9, damage nor a full disk turns into a crash.
//
// Badger writes through mapped files, where a full disk is a SIGBUS, and trusts
// sizes that it has not verified. So it does no work in the background here:
// each write and compaction follows a check, and has ended when its call returns.
package badgerdb

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/millrace/millrace/shared/diskspace"
)

const (
	memTableSize = 8 << 20
	valueLogSize = 64 << 20
	// largeValue is the size from which a value goes to the value log, and leaves only a pointer in the memtable.
	largeValue = 64 << 10
)

// ErrDamaged means that the database is of no more use.
var ErrDamaged = errors.New("a file of Badger's is damaged")

// DB is an open database. Its methods but Read must not overlap. Writes are not synced.
type DB struct {
	badger *badger.DB
	dir    string
	disk   diskspace.Disk
	stuck  atomic.Bool // Badger panicked, and may hold a lock for good
	logged int64       // bytes of large values since the last compaction
}

// Open opens or creates the database in dir, which the caller keeps other processes out of.
func Open(dir string, disk diskspace.Disk) (*DB, error) {
	o := badger.DefaultOptions(dir).
		WithLogger(nil).WithMetricsEnabled(false).WithDetectConflicts(false).WithBypassLockGuard(true).
		WithMemTableSize(memTableSize).WithNumMemtables(2).
		WithNumCompactors(0).WithNumLevelZeroTables(youngTables - 1).WithNumLevelZeroTablesStall(math.MaxInt32).
		WithCompression(options.None).WithBlockCacheSize(0).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithValueThreshold(largeValue).WithValueLogFileSize(valueLogSize)
	db := &DB{dir: dir, disk: disk}
	err := db.guard(func() (err error) {
		if err = disk.Require(diskspace.ForIndex); err != nil {
			return err
		}
		if err = errors.Join(os.MkdirAll(dir, 0o750), removeUnsized(dir), checkTables(o)); err != nil {
			return err
		}
		if db.badger, err = badger.Open(o); err != nil {
			return err
		}
		return awaitFlush(dir)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open Badger in %s: %w", dir, err)
	}
	return db, nil
}

// guard turns a panic, or a fault in a mapped file, into ErrDamaged.
func (db *DB) guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			db.stuck.Store(true)
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return work()
}

// Entry is a key and its new value, which is nil to delete it.
type Entry struct{ Key, Value []byte }

// Write stores entries, not all in one transaction. With diskspace.ErrLow it has stored none.
func (db *DB) Write(entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var size, large int64
	for _, e := range entries {
		if size += int64(len(e.Key) + len(e.Value)); len(e.Value) >= largeValue {
			large += int64(len(e.Value))
		}
	}
	if err := db.disk.Require(diskspace.ForIndex + size); err != nil {
		return err
	}
	if err := db.checkLogs(); err != nil {
		return err
	}
	db.logged += large
	batch := db.badger.NewWriteBatch()
	defer batch.Cancel()
	var err error
	for i := 0; i < len(entries) && err == nil; i++ {
		if e := entries[i]; e.Value == nil {
			err = batch.Delete(e.Key)
		} else {
			err = batch.Set(e.Key, e.Value)
		}
	}
	return errors.Join(err, batch.Flush(), awaitFlush(db.dir))
}

// closable is false if closing could crash or hang: it writes the memtable, and takes every lock.
func (db *DB) closable() bool {
	return !db.stuck.Load() && db.disk.Lacks(2*memTableSize) == 0 && db.checkLogs() == nil
}

// Close closes the database or, where that is not safe, leaves it as kill -9 would.
func (db *DB) Close() error {
	if !db.closable() {
		return nil
	}
	return db.guard(db.badger.Close)
}

// Discard is Close for a database whose folder is about to be deleted.
func (db *DB) Discard() error {
	if db.closable() {
		return db.guard(db.badger.Close)
	}
	return emptyFiles(db.dir) // they stay mapped, so deleting them would free nothing
}

// Reader sees the database as it was at one moment. It is safe for concurrent use.
type Reader struct {
	db  *DB
	txn *badger.Txn
}

// Read returns a reader, which must be closed.
func (db *DB) Read() *Reader { return &Reader{db, db.badger.NewTransaction(false)} }

// Close ends the reader.
func (r *Reader) Close() { r.txn.Discard() }

// Value passes a key's value to use. Badger hides some damage behind a missing
// key, an older value or an empty one, so values need checksums of their own.
func (r *Reader) Value(key []byte, use func([]byte) error) error {
	return r.db.guard(func() error {
		// Only an open iterator keeps Tidy from deleting a value's file between finding and reading it.
		defer r.txn.NewKeyIterator(key, badger.IteratorOptions{}).Close()
		item, err := r.txn.Get(key)
		if err != nil {
			return err
		}
		return item.Value(use)
	})
}

// Keys passes the keys that have a prefix to each.
func (r *Reader) Keys(prefix []byte, each func(key []byte)) error {
	return r.db.guard(func() error {
		keys := r.txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer keys.Close()
		for keys.Rewind(); keys.Valid(); keys.Next() {
			each(keys.Item().Key())
		}
		return nil
	})
}
