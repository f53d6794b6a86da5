package delta_test

import (
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestOldCommitsGoAndNoPausedProcessTakesTheirPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storetest.NewMemory()
		table, pausedWriter, pausedReader := open(s), open(s), open(s)
		want, stale := grow(t, table, 3), latest(t, pausedWriter)
		latest(t, pausedReader)
		for want.Version < 1010 {
			var err error
			want, err = table.Commit(t.Context(), want, delta.Change{Txns: map[string]int64{"log": want.Version + 1}})
			must(t, err)
		}
		startsAt := func(oldest int64, key string) {
			t.Helper()
			must(t, table.CleanLog(t.Context(), oldest))
			if infos, err := s.List(t.Context(), logPrefix, ""); err != nil || infos[0].Key != key {
				t.Fatalf("the log starts at %v, %v; want %s", infos[0], err, key)
			}
		}
		startsAt(100, logKey(0, "json")) // all are young
		time.Sleep(8 * 24 * time.Hour)
		startsAt(100, logKey(20, "checkpoint.parquet"))
		if old, err := open(s).At(t.Context(), 100); err != nil || old.Txns["log"] != 100 {
			t.Fatalf("the oldest version wanted is %+v, %v", old, err)
		}
		startsAt(math.MaxInt64, logKey(500, "checkpoint.parquet"))
		if infos, _ := s.List(t.Context(), logPrefix+"0", ""); len(infos) != 511+3 {
			t.Errorf("the log has %d files, want the commits from 500 on, and the checkpoints 500, 980 and 1000", len(infos))
		}

		_, err := pausedWriter.Commit(t.Context(), stale, delta.Change{Add: []delta.File{file("late", 0)}})
		if !errors.Is(err, store.ErrUnknown) {
			t.Fatalf("a commit of a freed version gave %v", err)
		}
		for _, reader := range []*delta.Table{pausedWriter, pausedReader, open(s)} {
			expectState(t, latest(t, reader), want)
		}
		startsAt(math.MaxInt64, logKey(500, "checkpoint.parquet"))
	})
}

func TestEachCommitSinceTheCheckpointIsMendedFromItsSpare(t *testing.T) {
	s, sound := storetest.NewMemory(), map[string]string{}
	want := grow(t, open(s), 39)
	for version := 21; version <= 39; version++ {
		key := logKey(version, "json")
		data, err := store.ReadAll(t.Context(), s, key)
		must(t, errors.Join(err, store.PutBytes(t.Context(), s, key, data[:len(data)/2])))
		sound[key] = string(data)
	}
	expectState(t, latest(t, open(s)), want)
	for key, want := range sound {
		if got, err := store.ReadAll(t.Context(), s, key); string(got) != want {
			t.Errorf("%s holds %s, %v", key, got, err)
		}
	}
}
