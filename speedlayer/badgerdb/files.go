package badgerdb

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const flushPatience = time.Minute

// filesOf returns the files with an extension, oldest first.
func filesOf(dir, ext string) (names []string) {
	entries, _ := os.ReadDir(dir) // a folder that is gone has none
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ext {
			names = append(names, filepath.Join(dir, entry.Name()))
		}
	}
	return names
}

func shorter(name string, size int64) bool {
	info, err := os.Stat(name)
	return err != nil || info.Size() < size
}

// removeUnsized deletes what a kill between creating a file and sizing it leaves, which Badger refuses to open.
func removeUnsized(dir string) (err error) {
	for _, name := range append(filesOf(dir, ".mem"), filesOf(dir, ".vlog")...) {
		if shorter(name, 1) {
			err = errors.Join(err, os.Remove(name))
		}
	}
	return err
}

// checkLogs makes sure that the two files that Badger is writing still reach as far as it has mapped them.
func (db *DB) checkLogs() error {
	for ext, size := range map[string]int64{".mem": memTableSize, ".vlog": valueLogSize} {
		if names := filesOf(db.dir, ext); len(names) == 0 || shorter(names[len(names)-1], size) {
			return fmt.Errorf("%w: the newest %s file in %s is missing or cut short", ErrDamaged, ext, db.dir)
		}
	}
	return nil
}

// awaitFlush waits until full memtables have become tables, which Badger tells only by deleting their files.
func awaitFlush(dir string) error {
	for began := time.Now(); len(filesOf(dir, ".mem")) > 1; time.Sleep(time.Millisecond) {
		if time.Since(began) > flushPatience {
			return fmt.Errorf("%w: a memtable in %s cannot be written", ErrDamaged, dir)
		}
	}
	return nil
}

func emptyFiles(dir string) (err error) {
	for _, ext := range []string{".mem", ".vlog", ".sst"} {
		for _, name := range filesOf(dir, ext) {
			err = errors.Join(err, os.Truncate(name, 0))
		}
	}
	return err
}
