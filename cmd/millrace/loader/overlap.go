package loader

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

// A plain load is named by the hash of a whole file, and a followed one by that of its start.
// So the server takes them for two loads, and the checks here keep a file from counting as both.

const followPrefix = "follow-"

// loadedIDs returns the ids with a prefix whose loads have events that count.
func (l *Loader) loadedIDs(ctx context.Context, prefix string) (map[string]bool, error) {
	loads, err := client.Retry(ctx, l.Client, func() ([]runs.Load, error) { return l.Client.LoadsNamed(ctx, l.Dataset, prefix) })
	ids := map[string]bool{}
	for _, load := range loads {
		if load.State == runs.Loaded && load.Accepted > 0 {
			ids[load.ID] = true
		}
	}
	return ids, err
}

// refuseFollowed fails if the content starts as a file that was followed.
func (l *Loader) refuseFollowed(content store.Object, name string) error {
	var text io.Reader = io.NewSectionReader(content, 0, content.Size())
	if len(l.followed) > 0 && compressed(name) {
		if plain, err := gzip.NewReader(io.NewSectionReader(content, 0, content.Size())); err == nil { // else the server says what it is
			text = plain
		}
	}
	id, err := findStart(text, headLines, followPrefix, l.followed)
	if id != "" {
		return fmt.Errorf("it starts as the followed file %s does, so its events would count twice; "+
			"go on with --follow, run `millrace undo %s %[1]s` first, or load it all the same with --id", id, l.Dataset)
	}
	return err
}

// refuseLoaded fails if the file to follow starts with all of one that was loaded.
func (f *follower) refuseLoaded(ctx context.Context, file *os.File) error {
	ids, err := f.loadedIDs(ctx, "")
	id, readErr := findStart(io.NewSectionReader(file, 0, math.MaxInt64), math.MaxInt, "", ids)
	if id != "" {
		return fmt.Errorf("its start was loaded as %s, so those events would count twice; run `millrace undo %s %[1]s` first", id, f.Dataset)
	}
	return cmp.Or(err, readErr)
}

// findStart returns the one of ids that is prefix and the hash of text up to the end of one of its first lines, or "".
func findStart(text io.Reader, lines int, prefix string, ids map[string]bool) (string, error) {
	hasher, buffered := xxh3.New(), bufio.NewReader(text)
	for err := error(nil); len(ids) > 0 && lines > 0 && !errors.Is(err, io.EOF); {
		var line []byte
		line, err = buffered.ReadSlice('\n')
		_, _ = hasher.Write(line) // it cannot fail
		switch id := prefix + idOf(hasher.Sum128()); {
		case ids[id]:
			return id, nil
		case err == nil:
			lines--
		case !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, io.EOF):
			return "", err
		}
	}
	return "", nil
}
