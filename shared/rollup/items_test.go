package rollup_test

import (
	"errors"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/rollup"
)

// longLists returns 3,000 events that share a list of 1,000 items. Only the last has a k that is no number.
func longLists(t *testing.T, key string) (*rollup.Table, *column.Block) {
	t.Helper()
	b := column.NewBlock([]column.Field{{Name: "k", Type: column.String()}})
	for b.Rows = 1; b.Rows < 3000; b.Rows++ {
		b.Columns[0].AppendString("1")
	}
	b.Columns[0].AppendString("x")
	const list = "string_split(repeat('a ', 999), ' ')"
	r, err := rollup.Compile(rollup.Spec{Grouping: rollup.Grouping{Unnest: list, Keys: []rollup.Key{{Name: "key", SQL: key}}}}, "", expr.Scope{Columns: b.Fields()})
	if err != nil {
		t.Fatal(err)
	}
	return r.NewTable(), b
}

func TestAFailureLateInLongListsAddsNothing(t *testing.T) {
	table, events := longLists(t, "k::int")
	if err := table.AddEvents(events); err == nil || table.Added() != 0 {
		t.Errorf("got %d rows and the error %v, want none and an error", table.Added(), err)
	}
	if err := table.AddEvents(events.Slice(0, 2999)); err != nil || table.Added() != 2_999_000 {
		t.Errorf("got %d rows and the error %v, want 2999000", table.Added(), err)
	}
}

func TestLongListsAreCheckedPartWay(t *testing.T) {
	table, events := longLists(t, "k")
	stop := errors.New("enough")
	if err := table.AddEventsChecked(events, func() error { return stop }); !errors.Is(err, stop) || table.Added() > 1_500_000 {
		t.Errorf("got %d of 3000000 rows and the error %v, want a stop before half", table.Added(), err)
	}
}
