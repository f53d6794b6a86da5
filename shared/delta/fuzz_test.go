package delta_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/fuzztest"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

// FuzzCommit demands that a commit which is accepted can be built on, and read again.
func FuzzCommit(f *testing.F) {
	s := storetest.NewMemory()
	_, err := open(s).Commit(f.Context(), &delta.State{Version: -1}, delta.Change{Fields: fields(), Add: []delta.File{file("a", 0)}, Txns: map[string]int64{"log": 1}})
	first, readErr := store.ReadAll(f.Context(), s, logKey(0, "json"))
	if err != nil || readErr != nil {
		f.Fatal(err, readErr)
	}
	_, actions, _ := bytes.Cut(first, []byte("\n"))
	for line := range strings.Lines(string(actions)) {
		f.Add(line)
	}
	f.Add(`{"remove":{"path":"_date=1970-01-01/a.parquet"}}` + "\n" + `{"add":{"path":"b","stats":"{\"numRecords\":1}","tags":{"millrace.replaces":"_date=1970-01-01/a.parquet"}}}`)
	f.Fuzz(func(t *testing.T, lines string) {
		fuzztest.LimitMemory(t, len(lines))
		s := storetest.NewMemory()
		must(t, store.PutBytes(t.Context(), s, logKey(0, "json"), first))
		must(t, store.PutBytes(t.Context(), s, logKey(1, "json"), commitOf(lines)))
		table := open(s)
		state, err := table.Latest(t.Context())
		if err != nil {
			expectRefusal(t, err, logKey(1, "json"))
		} else if next, err := table.Commit(t.Context(), state, delta.Change{Remove: state.Files[:len(state.Files)/2]}); err == nil {
			expectState(t, latest(t, open(s)), next)
		}
	})
}
