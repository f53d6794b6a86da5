package badgerdb

import (
	"errors"

	"github.com/dgraph-io/badger/v4"

	"github.com/millrace/millrace/shared/diskspace"
)

const (
	// youngTables is how many tables pile up before they are worth compacting.
	youngTables = 5
	// flushKey is no caller's key or the start of one.
	flushKey = "\x00flush"
)

// Tidy frees the space of deleted values, as far as there is room to copy the others.
func (db *DB) Tidy() error {
	if err := db.compact(); err != nil || db.disk.Lacks(diskspace.ForIndex+valueLogSize/2) > 0 {
		return err
	}
	return db.guard(func() error {
		if err := db.badger.RunValueLogGC(0.5); !errors.Is(err, badger.ErrNoRewrite) {
			return errors.Join(err, awaitFlush(db.dir))
		}
		return nil
	})
}

// compact rewrites all tables, so it waits until they are outweighed by what is new.
func (db *DB) compact() error {
	var all int64
	levels := db.badger.Levels()
	for _, level := range levels {
		all += level.Size
	}
	manyTables, manyValues := levels[0].NumTables >= youngTables && levels[0].Size >= all/3, db.logged >= max(all, valueLogSize)
	if !manyTables && !manyValues || db.disk.Lacks(diskspace.ForIndex+all) > 0 {
		return nil
	}
	if err := checkTables(db.badger.Opts()); err != nil {
		return err
	}
	if db.logged = 0; manyValues {
		if err := db.flush(); err != nil {
			return err
		}
	}
	return db.badger.Flatten(1)
}

// flush compacts the memtable into the tables. Badger learns that a large value is dead only from a compaction,
// and pointers alone would hardly ever fill the memtable. Dropping a key is the one call that does this.
func (db *DB) flush() error {
	if err := db.Write(Entry{Key: []byte(flushKey), Value: []byte{0}}); err != nil {
		return err
	}
	return db.guard(func() error { return db.badger.DropPrefix([]byte(flushKey)) })
}
