package badgerdb_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/diskspace"
	"github.com/millrace/millrace/speedlayer/badgerdb"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func diskWith(free *int64) diskspace.Disk {
	return diskspace.Disk{Measure: func(string) (int64, error) { return *free, nil }}
}

func entry(i, size int) badgerdb.Entry {
	return badgerdb.Entry{Key: fmt.Append(nil, i), Value: bytes.Repeat([]byte{byte(i + 1)}, size)}
}

func read(db *badgerdb.DB, e badgerdb.Entry) error {
	r := db.Read()
	defer r.Close()
	return r.Value(e.Key, func(value []byte) error {
		if !bytes.Equal(value, e.Value) {
			return errors.New("another value")
		}
		return nil
	})
}

func files(t *testing.T, dir, pattern string) []string {
	names, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	return names
}

func TestNothingIsWrittenToAFullDisk(t *testing.T) {
	t.Parallel()
	dir, free := t.TempDir(), int64(diskspace.ForIndex-1)
	if _, err := badgerdb.Open(dir, diskWith(&free)); !errors.Is(err, diskspace.ErrLow) || len(files(t, dir, "*")) > 0 {
		t.Fatalf("opening gave %v, and left %v", err, files(t, dir, "*"))
	}
	free = diskspace.ForIndex + 1000
	db, err := badgerdb.Open(dir, diskWith(&free))
	must(t, err)
	must(t, db.Write(entry(1, 100)))
	if err := db.Write(entry(2, 2000)); !errors.Is(err, diskspace.ErrLow) || read(db, entry(2, 2000)) == nil {
		t.Fatalf("a write past the reserve gave %v", err)
	}
	free = 0
	must(t, errors.Join(read(db, entry(1, 100)), db.Tidy(), db.Close()))
	if tables := files(t, dir, "*.sst"); len(tables) > 0 {
		t.Fatalf("closing wrote %v", tables)
	}
	free = 1 << 40
	db, err = badgerdb.Open(dir, diskWith(&free))
	must(t, err)
	must(t, errors.Join(read(db, entry(1, 100)), db.Close()))
}

// withTables returns an open database with a table for each of five entries.
func withTables(t *testing.T, dir string, disk diskspace.Disk) *badgerdb.DB {
	for i := 0; ; i++ {
		db, err := badgerdb.Open(dir, disk)
		if must(t, err); i == 5 {
			return db
		}
		must(t, errors.Join(db.Write(entry(i, 20)), db.Close()))
	}
}

func TestTablesAreCompactedOnlyWholeAndWithRoom(t *testing.T) {
	t.Parallel()
	dir, free := t.TempDir(), int64(1<<40)
	db := withTables(t, dir, diskWith(&free))
	tables := files(t, dir, "*.sst")
	whole, err := os.ReadFile(tables[2])
	must(t, err)
	file, err := os.OpenFile(tables[2], os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for at := range whole {
		_, err := file.WriteAt([]byte{whole[at] ^ 1<<random.IntN(8)}, int64(at))
		must(t, err)
		if err := db.Tidy(); !errors.Is(err, badgerdb.ErrDamaged) {
			t.Fatalf("with a flip at byte %d of %d, tidying gave %v", at, len(whole), err)
		}
		_, err = file.WriteAt(whole, 0)
		must(t, err)
	}
	for _, free = range []int64{diskspace.ForIndex, 1 << 30} {
		must(t, db.Tidy())
		if left := files(t, dir, "*.sst"); slices.Contains(left, tables[2]) != (free == diskspace.ForIndex) {
			t.Fatalf("with %d bytes free, the tables are %v", free, left)
		}
	}
	for i := range 5 {
		must(t, read(db, entry(i, 20)))
	}
	must(t, db.Close())
}

func TestAMappedFileThatIsCutShortIsAnError(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"*.vlog", "*.mem"} {
		dir, large := t.TempDir(), entry(1, 100<<10)
		db, err := badgerdb.Open(dir, diskspace.Disk{})
		must(t, err)
		must(t, db.Write(large))
		must(t, os.Truncate(files(t, dir, pattern)[0], 0))
		if err := read(db, large); pattern == "*.vlog" && !errors.Is(err, badgerdb.ErrDamaged) {
			t.Errorf("reading gave %v", err)
		}
		if err := db.Write(entry(2, 100<<10)); !errors.Is(err, badgerdb.ErrDamaged) {
			t.Errorf("with %s cut short, writing gave %v", pattern, err)
		}
		must(t, db.Discard())
	}
}

func TestLargeValuesThatAreReplacedGiveUpTheirFile(t *testing.T) {
	t.Parallel()
	dir, kept, replaced := t.TempDir(), entry(1, 100<<10), entry(2, 4<<20)
	db, err := badgerdb.Open(dir, diskspace.Disk{})
	must(t, err)
	must(t, db.Write(kept))
	first := files(t, dir, "*.vlog")[0]
	for range 20 {
		must(t, errors.Join(db.Write(replaced), db.Tidy()))
	}
	if left := files(t, dir, "*.vlog"); slices.Contains(left, first) {
		t.Errorf("the files are %v", left)
	}
	must(t, errors.Join(read(db, kept), read(db, replaced), db.Discard()))
}
