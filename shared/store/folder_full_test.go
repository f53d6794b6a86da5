package store_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace/millrace/shared/store"
)

// fillingBody fails halfway, as a copy to a full disk does.
type fillingBody struct{ io.ReadSeeker }

func (b fillingBody) Read(into []byte) (int, error) {
	n, _ := b.ReadSeeker.Read(into[:2])
	return n, syscall.ENOSPC
}

func TestAFullDiskIsAnOutageThatLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	folder, err := store.NewFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	err = folder.Create(t.Context(), "a", fillingBody{strings.NewReader("data")}, 4)
	if left, _ := os.ReadDir(filepath.Join(dir, ".staging")); !errors.Is(err, store.ErrUnavailable) || len(left) > 0 {
		t.Fatalf("the write gave %v, and left %v", err, left)
	}
	if err := folder.Create(t.Context(), "a", strings.NewReader("data"), 4); err != nil {
		t.Fatal(err)
	}
}
