//go:build unix

package embedded_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store/storetest"
)

func withFullDisk(t *testing.T, do func()) {
	t.Helper()
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: usual.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	do()
}

func TestATrimAfterAFullDiskKeepsLaterEvents(t *testing.T) {
	// The limit is the whole process's, and would also hit the log that `go test` has it write.
	const alone = "MILLRACE_TEST_ALONE"
	if os.Getenv(alone) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), alone+"=1")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	f := newFixture(t)
	must(t, f.send("k", 1))
	f.archived = f.end()
	f.close()
	must(t, f.open())
	var refused error
	withFullDisk(t, func() {
		refused = f.send("", 2)
		_ = f.Archived(t.Context(), eventlog.Archive{Cut: f.archived}) // it cannot save the key
	})
	if refused == nil {
		t.Fatal("a write to a full disk was acknowledged")
	}
	must(t, f.send("", 3))
	must(t, f.Archived(t.Context(), eventlog.Archive{Cut: f.archived}))
	f.close()
	must(t, f.open())
	f.expect(3)
}

func TestAKeyIsForgottenWithTheEventsItStoodFor(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		f := newFixture(t)
		must(t, f.send("a", 1))
		backup := f.end()
		must(t, f.send("b", 2))
		f.archive()
		f.close()
		want := []int64{2}
		if f.archived = backup; replaced {
			f.archived, f.epochs.Store, want = nil, storetest.NewMemory(), []int64{1, 2}
		}
		must(t, f.open())
		must(t, f.send("a", 1))
		must(t, f.send("b", 2))
		f.expect(want...)
	}
}
