package dataset_test

import (
	"testing"

	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store/storetest"
	"github.com/millrace/millrace/shared/view"
)

func TestAnAcceptedLossThatWasArchivedAfterAllHidesNoLaterOne(t *testing.T) {
	h := &dataset.Handle{Dataset: &view.Dataset{}, Store: storetest.NewMemory()}
	expect := func(p eventlog.Progress, want int64) {
		t.Helper()
		if got, err := h.Unaccepted(t.Context(), p); got != want || err != nil {
			t.Fatalf("%d offsets are not accepted, want %d: %v", got, want, err)
		}
	}
	loseAndAccept := func(p eventlog.Progress, lost int64) {
		t.Helper()
		p.Advance(&eventlog.Batch{Next: p.Cut[eventlog.Stream{}] + lost, Counts: eventlog.Counts{Lost: lost}})
		p.Advance(&eventlog.Batch{Next: p.Cut[eventlog.Stream{}] + 5, Counts: eventlog.Counts{Events: 5}})
		expect(p, lost)
		if got, err := h.AcceptLoss(t.Context(), p); got != lost || err != nil {
			t.Fatalf("%d offsets were accepted, want %d: %v", got, lost, err)
		}
		expect(p, 0)
	}
	speed, master := eventlog.Progress{}.Clone(), eventlog.Progress{}.Clone()
	loseAndAccept(speed, 10)
	master.Advance(&eventlog.Batch{Next: 15, Counts: eventlog.Counts{Events: 15}})
	expect(master, 0)
	loseAndAccept(master, 4)
	loseAndAccept(master, 2)
}
