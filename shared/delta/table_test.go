package delta_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(s store.Store) *delta.Table { return delta.Open(s, "master/events", "Time") }

const logPrefix = "master/events/_delta_log/"

func logKey(version int, suffix string) string {
	return fmt.Sprintf("%s%020d.%s", logPrefix, version, suffix)
}

// commitOf gives lines of actions the checksum that a commit needs.
func commitOf(lines string) []byte {
	return store.SetChecksum([]byte(`{"commitInfo":{"millrace.checksum":"` + store.BlankChecksum + "\"}}\n" + lines))
}

func fields(more ...column.Field) []column.Field {
	return append([]column.Field{{Name: "Time", Type: column.Timestamp()}, {Name: "n", Type: column.Int()}}, more...)
}

func file(name any, at int64) delta.File {
	day := time.UnixMicro(at).UTC().Format(time.DateOnly)
	return delta.File{Path: fmt.Sprintf("_date=%s/%v.parquet", day, name), Day: day, Size: 100, Rows: 3, MinTime: at, MaxTime: at + 12345}
}

func latest(t *testing.T, table *delta.Table) *delta.State {
	t.Helper()
	state, err := table.Latest(t.Context())
	must(t, err)
	return state
}

// grow adds one file in each commit until the table is at version.
func grow(t *testing.T, table *delta.Table, version int64) *delta.State {
	t.Helper()
	state := latest(t, table)
	for state.Version < version {
		var err error
		state, err = table.Commit(t.Context(), state, delta.Change{
			Fields: fields(), Add: []delta.File{file(state.Version+1, 0)}, Txns: map[string]int64{"log": state.Version + 1},
		})
		must(t, err)
	}
	return state
}

func expectState(t *testing.T, got, want *delta.State) {
	t.Helper()
	sameFile := func(got, want delta.File) bool {
		below, above := want.MinTime-got.MinTime, got.MaxTime-want.MaxTime
		got.MinTime, got.MaxTime = want.MinTime, want.MaxTime
		return min(below, above) >= 0 && max(below, above) < 2000 && reflect.DeepEqual(got, want)
	}
	if got.Version != want.Version || !slices.Equal(got.Fields, want.Fields) ||
		!maps.Equal(got.Txns, want.Txns) || !slices.EqualFunc(got.Files, want.Files, sameFile) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

// randomChange returns a change and the state that it must lead to.
func randomChange(random *rand.Rand, base *delta.State) (delta.Change, *delta.State) {
	types := []column.Type{
		column.Bool(), column.Float(), column.Decimal(9, 2), column.Decimal(38, 0),
		column.String(), column.Bytes(), column.ListOf(column.String()),
	}
	c := delta.Change{Fields: slices.Clone(base.Fields), Txns: map[string]int64{fmt.Sprint("log/", random.IntN(9)): random.Int64N(3) << 60}}
	if base.Version < 0 {
		c.Fields = fields()
	} else if n := len(c.Fields); random.IntN(6) == 0 {
		c.Fields = slices.Insert(c.Fields, 1, column.Field{Name: fmt.Sprint("Field", n), Type: types[n%len(types)]})
	}
	next := &delta.State{Version: base.Version + 1, Fields: c.Fields, Txns: map[string]int64{}}
	for _, f := range base.Files {
		if random.IntN(25) == 0 {
			c.Remove = append(c.Remove, f)
		} else {
			next.Files = append(next.Files, f)
		}
	}
	for range random.IntN(3) {
		f := file(fmt.Sprint(random.Uint64(), " 100%é+"), random.Int64N(4e15)-2e15)
		if random.IntN(2) == 0 {
			f.Tags = map[string]string{"from": fmt.Sprint(random.Int()), "empty": ""}
		}
		c.Add = append(c.Add, f)
	}
	c.Rearrange = len(c.Add) == len(c.Remove)
	next.Files = append(next.Files, c.Add...)
	maps.Copy(next.Txns, base.Txns)
	maps.Copy(next.Txns, c.Txns)
	return c, next
}

func TestHistorySurvivesFaultsAndRestarts(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, inner := rand.New(rand.NewPCG(seed, 0)), storetest.NewMemory()
			s := storetest.Faulty(inner, func(op, _ string) storetest.Fault {
				if op == storetest.OpOpen && random.IntN(8) > 0 {
					return storetest.Pass
				}
				return []storetest.Fault{storetest.Pass, storetest.FailBefore, storetest.FailAfter}[random.IntN(3)]
			})
			table, history := open(s), []*delta.State{{Version: -1}}
			for len(history) < 120 {
				if random.IntN(15) == 0 {
					table = open(s)
				}
				past := history[random.IntN(len(history))]
				if got, err := table.At(t.Context(), past.Version); !errors.Is(err, storetest.ErrInjected) {
					must(t, err)
					expectState(t, got, past)
				}
				base, err := table.Latest(t.Context())
				if errors.Is(err, storetest.ErrInjected) {
					continue
				}
				must(t, err)
				current := history[len(history)-1]
				change, next := randomChange(random, current)
				got, err := table.Commit(t.Context(), base, change)
				expectState(t, base, current)
				if !errors.Is(err, store.ErrUnknown) {
					must(t, err)
					expectState(t, got, next)
				} else if latest(t, open(inner)).Version == current.Version {
					continue
				}
				history = append(history, next)
			}
			for _, want := range history {
				got, err := open(inner).At(t.Context(), want.Version)
				must(t, err)
				expectState(t, got, want)
			}
		})
	}
}

func TestRacingWritersEachCommitOnce(t *testing.T) {
	const writers, commits = 4, 15
	folder, err := store.NewFolder(t.TempDir())
	must(t, err)
	tables := []*delta.Table{open(folder), open(folder)}
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			table := tables[writer%len(tables)]
			for done := 0; done < commits; {
				base, err := table.Latest(t.Context())
				if err == nil {
					_, err = table.Commit(t.Context(), base, delta.Change{
						Fields: fields(), Add: []delta.File{file(writer*commits+done, 0)},
						Txns: map[string]int64{"count": base.Txns["count"] + 1},
					})
				}
				if err == nil {
					done++
				} else if !errors.Is(err, delta.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	state := latest(t, open(folder))
	if len(state.Files) != writers*commits || state.Txns["count"] != writers*commits {
		t.Errorf("got %d files and count %d, want %d", len(state.Files), state.Txns["count"], writers*commits)
	}
}

func TestIdenticalChangesConflict(t *testing.T) {
	table := open(storetest.NewMemory())
	base := grow(t, table, 0)
	_, err := table.Commit(t.Context(), base, delta.Change{})
	must(t, err)
	if _, err := table.Commit(t.Context(), base, delta.Change{}); !errors.Is(err, delta.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
}

func TestStoreCallsDoNotGrowWithTheLog(t *testing.T) {
	var calls []string
	s := storetest.Faulty(storetest.NewMemory(), func(op, _ string) storetest.Fault {
		calls = append(calls, op)
		return storetest.Pass
	})
	expectCalls := func(want string) {
		t.Helper()
		if got := strings.Join(calls, " "); got != want {
			t.Errorf("got calls %q, want %q", got, want)
		}
		calls = nil
	}
	grow(t, open(s), 101)
	calls = nil
	table := open(s)
	latest(t, table)
	expectCalls("open list open open open") // hint, log, checkpoint 100, commit 101, probe
	grow(t, table, 102)
	expectCalls("open create list put")
	for range 2 {
		_, err := table.At(t.Context(), 61)
		must(t, err)
	}
	expectCalls("list open open")
}
