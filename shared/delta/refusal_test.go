package delta_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestBadChangesStoreNothing(t *testing.T) {
	table := open(storetest.NewMemory())
	_, err := table.Commit(t.Context(), latest(t, table), delta.Change{Fields: fields()[1:]})
	expectRefusal(t, err, `no timestamp column "Time"`)

	base := grow(t, table, 0)
	adding := func(f delta.File) delta.Change { return delta.Change{Add: []delta.File{f}} }
	for want, change := range map[string]delta.Change{
		"cannot be dropped":    {Fields: fields()[:1]},
		"from int to float":    {Fields: append(fields()[:1], column.Field{Name: "n", Type: column.Float()})},
		`"N" is taken`:         {Fields: fields(column.Field{Name: "N", Type: column.Int()})},
		`"_Date" is taken`:     {Fields: fields(column.Field{Name: "_Date", Type: column.Int()})},
		"white space":          {Fields: fields(column.Field{Name: "a b", Type: column.Int()})},
		"type hugeint":         {Fields: fields(column.Field{Name: "h", Type: column.HugeInt()})},
		"not in the table":     {Remove: []delta.File{file("other", 0)}},
		"already in the table": {Add: base.Files},
		"3 rows into 0":        {Remove: base.Files, Rearrange: true},
		"clean, relative":      adding(delta.File{Path: "../x", Day: "2026-03-01"}),
		"hidden name":          adding(delta.File{Path: "_tmp/x", Day: "2026-03-01"}),
		"YYYY-MM-DD":           adding(delta.File{Path: "x", Day: "2026-3-1"}),
		"impossible":           adding(delta.File{Path: "x", Day: "2026-03-01", MinTime: 1}),
	} {
		_, err := table.Commit(t.Context(), base, change)
		expectRefusal(t, err, want)
	}
	expectState(t, latest(t, table), base)
}

func TestBadLogsAreRefused(t *testing.T) {
	for want, commit := range map[string]string{
		"reader 3 and writer 7": `{"add":{}}` + "\n" + `{"protocol":{"minReaderVersion":3,"minWriterVersion":7}}`,
		"reader 1 and writer 4": `{"protocol":{"minReaderVersion":1,"minWriterVersion":4}}`,
		"partitioned by _date":  `{"metaData":{"format":{"provider":"parquet"},"partitionColumns":[]}}`,
		"no numRecords":         `{"add":{"path":"x"}}`,
		"line 2":                `{"add":{"pa`,
	} {
		s := storetest.NewMemory()
		table := open(s)
		grow(t, table, 0)
		must(t, store.PutBytes(t.Context(), s, logKey(1, "json"), commitOf(commit)))
		_, err := table.Latest(t.Context())
		expectRefusal(t, err, want)
	}
}

func TestADamagedCommitIsNamedUnlessACheckpointCoversIt(t *testing.T) {
	s := storetest.NewMemory()
	writer, behind := open(s), open(s)
	grow(t, writer, 17)
	latest(t, behind)
	want := grow(t, writer, 21)

	must(t, errors.Join(s.Delete(t.Context(), logPrefix+"_spare_19"), s.Delete(t.Context(), logPrefix+"_spare_01")))
	must(t, store.PutBytes(t.Context(), s, logKey(19, "json"), nil))
	expectState(t, latest(t, behind), want)
	_, err := open(s).At(t.Context(), 19)
	expectRefusal(t, err, logKey(19, "json"))

	key := logKey(21, "json")
	older, err := store.ReadAll(t.Context(), s, logKey(1, "json"))
	must(t, errors.Join(err, store.PutBytes(t.Context(), s, logPrefix+"_spare_01", older)))
	sound, err := store.ReadAll(t.Context(), s, key)
	must(t, err)
	for at := range sound {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, sound[:at]} {
			must(t, store.PutBytes(t.Context(), s, key, damaged))
			if at%64 == 0 { // each look for a checkpoint decodes one
				_, err = open(s).Latest(t.Context())
				expectRefusal(t, err, key)
			}
			if _, err = store.ReadChecked(t.Context(), s, key); !errors.Is(err, store.ErrDamaged) {
				t.Fatalf("damage at byte %d gives %v", at, err)
			}
		}
	}
}

func TestGapsAreRefused(t *testing.T) {
	for _, c := range []struct {
		missing, last int64
		want          string
	}{{0, 2, "version 0 is missing"}, {1, 2, "version 1 is missing"}, {21, 22, "version 21 is missing"}} {
		s := storetest.NewMemory()
		grow(t, open(s), c.last)
		must(t, s.Delete(t.Context(), logKey(int(c.missing), "json")))
		_, err := open(s).Latest(t.Context())
		expectRefusal(t, err, c.want)
		_, err = open(s).At(t.Context(), c.last)
		expectRefusal(t, err, c.want)
	}
}

func TestBoundsThatCannotBeSpelledAreOpen(t *testing.T) {
	table := open(storetest.NewMemory())
	f := file("x", 0)
	f.MinTime, f.MaxTime = math.MinInt64+1, math.MaxInt64-1
	state, err := table.Commit(t.Context(), latest(t, table), delta.Change{Fields: fields(), Add: []delta.File{f}})
	must(t, err)
	expectState(t, state, &delta.State{Fields: fields(), Files: []delta.File{f}})
}
