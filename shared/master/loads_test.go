package master_test

import (
	"testing"

	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestOverlappingRowsOfALoadAreRefused(t *testing.T) {
	table := master.Rejects(storetest.NewMemory(), "any")
	for _, step := range []struct {
		from, to, want int64
		fails          bool
	}{{0, 2, 2, false}, {0, 2, 2, false}, {0, 3, 2, true}, {2, 3, 3, false}} {
		err := table.CommitLoads(t.Context(), []master.Addition{{Number: 7, From: step.from, Rows: step.to}}, false)
		version, readErr := table.Latest(t.Context())
		if readErr != nil {
			t.Fatal(readErr)
		}
		if rows, _ := version.LoadRows(7); rows != step.want || (err != nil) != step.fails {
			t.Errorf("%+v gave %d rows, and %v", step, rows, err)
		}
	}
}
