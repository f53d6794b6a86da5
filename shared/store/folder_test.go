package store_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t *testing.T, dir string) *store.Folder {
	t.Helper()
	folder, err := store.NewFolder(dir)
	must(t, err)
	return folder
}

func expectEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	if !slices.EqualFunc(entries, want, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
		t.Errorf("%s holds %v, want %v", dir, entries, want)
	}
}

func TestFolderKeepsTheContract(t *testing.T) {
	storetest.Contract(t, func(t *testing.T) store.Store { return newFolder(t, filepath.Join(t.TempDir(), "new", "store")) })
}

func TestKeysStayInTheFolder(t *testing.T) {
	parent := t.TempDir()
	folder, outside := newFolder(t, filepath.Join(parent, "store")), filepath.Join(parent, "outside")
	must(t, os.WriteFile(outside, nil, 0o600))
	for _, key := range []string{"../outside", "a/../../outside", outside, "", ".", "a//b", ".staging/x", "a\x00"} {
		_, readErr := store.ReadAll(t.Context(), folder, key)
		_, listErr := folder.List(t.Context(), key+"/", "")
		errs := []error{readErr, listErr, store.PutBytes(t.Context(), folder, key, nil), folder.Delete(t.Context(), key)}
		if slices.Contains(errs, nil) {
			t.Errorf("key %q was accepted: %v", key, errs)
		}
	}
	expectEntries(t, parent, "outside", "store")
}

func TestFolderLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	staging := filepath.Join(dir, ".staging")
	newFolder(t, dir)
	must(t, os.WriteFile(filepath.Join(staging, "live"), nil, 0o600))
	must(t, os.WriteFile(filepath.Join(staging, "stale"), nil, 0o600))
	must(t, os.Chtimes(filepath.Join(staging, "stale"), time.Time{}, time.Now().Add(-2*time.Hour)))

	folder := newFolder(t, dir)
	must(t, store.Commit(t.Context(), folder, "a/b/c", []byte("x")))
	must(t, store.Commit(t.Context(), folder, "a/b/c", []byte("x")))
	must(t, folder.Delete(t.Context(), "a/b/c"))
	expectEntries(t, staging, "live")
	expectEntries(t, dir, ".staging")
	if infos, err := folder.List(t.Context(), "", ""); err != nil || len(infos) > 0 {
		t.Errorf("listed %v, %v", infos, err)
	}
}
