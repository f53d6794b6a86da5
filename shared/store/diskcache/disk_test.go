package diskcache_test

import (
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/shared/diskspace"
)

func TestCopiesGiveWayAsTheDiskFills(t *testing.T) {
	r, spare := newRig(t, 1000, 1<<20), int64(2500)
	r.cache.Spare(diskspace.Disk{Measure: func(string) (int64, error) {
		return diskspace.ForCache + spare - 1016*int64(len(r.files())), nil
	}})
	r.expect("abcbca", "abca")
	spare = 1500
	r.cache.Yield()
	if len(r.files()) != 1 {
		t.Fatalf("the copies are %v", r.files())
	}
	spare = -1
	r.cache.Yield()
	r.expect("aa", "aa")
	spare = 2500
	r.expect("aa", "a")
}

func TestAFlipThatLeavesNoTraceIsFoundWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1000, 2500)
		r.expect("a", "a")
		name := r.files()[0]
		info, err := os.Stat(name)
		must(t, err)
		data, err := os.ReadFile(name)
		must(t, err)
		data[500] ^= 1
		must(t, errors.Join(os.WriteFile(name, data, 0o600), os.Chtimes(name, time.Time{}, info.ModTime())))
		time.Sleep(time.Minute)
		r.expect("aa", "a")
	})
}
