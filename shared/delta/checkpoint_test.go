package delta_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestFailedCheckpointIsMadeGood(t *testing.T) {
	for _, failing := range []string{".checkpoint.parquet", "_last_checkpoint"} {
		broken := true
		s := storetest.Faulty(storetest.NewMemory(), func(op, key string) storetest.Fault {
			if broken && op == storetest.OpPut && strings.HasSuffix(key, failing) {
				return storetest.FailBefore
			}
			return storetest.Pass
		})
		table := open(s)
		grow(t, table, 22)
		broken = false
		want := grow(t, table, 23)
		for version := range 24 {
			must(t, s.Delete(t.Context(), logKey(version, "json")))
		}
		expectState(t, latest(t, open(s)), want)
		if hint, err := store.ReadAll(t.Context(), s, logPrefix+"_last_checkpoint"); string(hint) != `{"version":23,"size":27}` {
			t.Errorf("the hint is %s, %v", hint, err)
		}
	}
}

func TestTombstonesPassFromCheckpointToCheckpoint(t *testing.T) {
	s := storetest.NewMemory()
	table := open(s)
	base := grow(t, table, 1)
	_, err := table.Commit(t.Context(), base, delta.Change{Remove: base.Files[:1]})
	must(t, err)
	must(t, store.PutBytes(t.Context(), s, logKey(3, "json"), commitOf(`{"remove":{"path":"expired","deletionTimestamp":1}}`)))
	grow(t, table, 20)
	grow(t, open(s), 40)

	data, err := store.ReadAll(t.Context(), s, logKey(40, "checkpoint.parquet"))
	must(t, err)
	rows, err := parquet.Read[struct {
		Remove *struct {
			Path string `parquet:"path"`
		} `parquet:"remove"`
	}](bytes.NewReader(data), int64(len(data)))
	must(t, err)
	var removed []string
	for _, row := range rows {
		if row.Remove != nil {
			removed = append(removed, row.Remove.Path)
		}
	}
	if !slices.Equal(removed, []string{base.Files[0].Path}) {
		t.Errorf("the checkpoint has the tombstones %q", removed)
	}
}

func TestWrongHintIsHarmless(t *testing.T) {
	s := storetest.NewMemory()
	want := grow(t, open(s), 45)
	for _, hint := range []string{"", "{", `{"version":-7}`, `{"version":20}`, `{"version":43}`, `{"version":900}`} {
		must(t, store.PutBytes(t.Context(), s, logPrefix+"_last_checkpoint", []byte(hint)))
		expectState(t, latest(t, open(s)), want)
	}
}

func TestDamagedCheckpointIsPassedOver(t *testing.T) {
	s, key := storetest.NewMemory(), logKey(20, "checkpoint.parquet")
	want := grow(t, open(s), 21)
	sound, err := store.ReadAll(t.Context(), s, key)
	must(t, err)
	for at := 0; at < len(sound); at += 37 {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, sound[:at]} {
			must(t, store.PutBytes(t.Context(), s, key, damaged))
			expectState(t, latest(t, open(s)), want)
		}
	}
}

func TestLargeCheckpointStandsAlone(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 0)), storetest.NewMemory()
	table, want := open(s), &delta.State{Version: -1}
	for version := range 41 {
		var change delta.Change
		change, want = randomChange(random, want)
		if version == 35 {
			for i := range 5000 {
				change.Add, want.Files = append(change.Add, file(i, 0)), append(want.Files, file(i, 0))
			}
			change.Rearrange = false
		}
		_, err := table.Commit(t.Context(), latest(t, table), change)
		must(t, err)
		must(t, s.Delete(t.Context(), logKey(version, "json")))
	}
	expectState(t, latest(t, open(s)), want)
}
