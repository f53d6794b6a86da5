package snapshot_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADamagedOlderSnapshotSpoilsOnlyTheTimesThatItCouldAnswer(t *testing.T) {
	const count = 7
	for damaged := int64(1); damaged < count; damaged++ {
		s := storetest.NewMemory()
		writer, err := snapshot.Open(t.Context(), s, "d")
		must(t, err)
		behind, err := snapshot.Open(t.Context(), s, "d")
		must(t, err)
		for m := snapshot.Empty(); m.Number < count; {
			m, err = writer.Publish(t.Context(), m, snapshot.Manifest{Created: time.Unix(m.Number+1, 0)})
			must(t, err)
		}
		must(t, store.PutBytes(t.Context(), s, fmt.Sprintf("snapshots/d/%020d.json", damaged), []byte("{")))

		if m, err := behind.Refresh(t.Context()); err != nil || m.Number != count {
			t.Fatalf("with %d damaged, the newest is %+v, %v", damaged, m, err)
		}
		for second := range int64(count + 1) {
			m, err := behind.Find(t.Context(), snapshot.Ref{Time: time.Unix(second, 5e8)})
			if inDoubt := second == damaged-1 || second == damaged; inDoubt != errors.Is(err, store.ErrDamaged) || !inDoubt && (err != nil || m.Number != second) {
				t.Errorf("with %d damaged, second %d gives %+v, %v", damaged, second, m, err)
			}
		}
	}
}
