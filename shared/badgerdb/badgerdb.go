// Package badgerdb opens Badger databases that are small in memory and survive kill -9.
package badgerdb

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// Open opens or creates the database in dir. With durable, a commit survives a loss of power.
func Open(dir string, durable bool) (*badger.DB, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	// A kill between creating a file and sizing it leaves it empty, which Badger refuses to open.
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		ext := filepath.Ext(entry.Name())
		if info, err := entry.Info(); err == nil && info.Size() == 0 && (ext == ".mem" || ext == ".vlog") {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return nil, err
			}
		}
	}
	o := badger.DefaultOptions(dir).
		WithLogger(nil).WithMetricsEnabled(false).WithSyncWrites(durable).WithDetectConflicts(false).
		WithMemTableSize(8 << 20).WithNumMemtables(2).WithNumCompactors(2).
		WithCompression(options.None).WithBlockCacheSize(0).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithValueThreshold(64 << 10).WithValueLogFileSize(256 << 20)
	var db *badger.DB
	if err = checkTables(o); err == nil {
		db, err = badger.Open(o)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open Badger in %s: %w", dir, err)
	}
	return db, nil
}
