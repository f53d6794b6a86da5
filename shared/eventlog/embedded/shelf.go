package embedded

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store"
)

// shelf keeps the keys of archived requests in the store too, for a folder that has lost them.
// Each commit of master data that has keys puts a file there for each stream, named by where it ends.
type shelf struct {
	store  store.Store
	prefix string
}

const shelfName = "keys/%d-%d" + keyFileExt

// Prepare puts the keys of the requests between two cuts in the store. It leaves no note: repeats never enter this log.
func (l *Log) Prepare(ctx context.Context, base eventlog.Archive, reached eventlog.Cut) (int64, error) {
	l.mu.Lock()
	marks := make([][]mark, len(l.segments))
	for i, s := range l.segments {
		marks[i] = s.marks // which is only appended to
	}
	l.mu.Unlock()
	byStream := map[eventlog.Stream][]mark{}
	for _, m := range slices.Concat(marks...) {
		if m.Next > base.Cut[m.Stream] && m.Next <= reached[m.Stream] {
			byStream[m.Stream] = append(byStream[m.Stream], m)
		}
	}
	for stream, marks := range byStream {
		key := l.shelf.prefix + fmt.Sprintf(shelfName, stream.Epoch, reached[stream])
		if err := store.PutBytes(ctx, l.shelf.store, key, encodeKeys(l.origin(), marks)); err != nil {
			return 0, err
		}
	}
	return base.Note, nil
}

// Tidy deletes the store's files of keys that have expired.
func (l *Log) Tidy(ctx context.Context, _ time.Duration) error {
	infos, err := l.shelf.store.List(ctx, l.shelf.prefix+"keys/", "")
	for i := 0; i < len(infos) && err == nil; i++ {
		if infos[i].Modified.Add(eventlog.KeyLifetime).Unix()+1 < l.keys.horizon() {
			err = l.shelf.store.Delete(ctx, infos[i].Key)
		}
	}
	return err
}

// fetchKeys gives the folder the keys of the archived requests past a cut.
func (l *Log) fetchKeys(ctx context.Context, had eventlog.Cut) error {
	infos, err := l.shelf.store.List(ctx, l.shelf.prefix+"keys/", "")
	if err != nil {
		return err
	}
	var marks []mark
	for _, info := range infos {
		var stream eventlog.Stream
		var next int64
		if _, err := fmt.Sscanf(strings.TrimPrefix(info.Key, l.shelf.prefix), shelfName, &stream.Epoch, &next); err != nil {
			return fmt.Errorf("cannot read the name of %s: %w", info.Key, err)
		}
		switch archived := next <= l.archived[stream]; {
		case !archived && l.salvaging: // its commit failed, and its events may be among the lost
			err = l.shelf.store.Delete(ctx, info.Key)
		case archived && next > had[stream]:
			marks, err = l.shelf.appendMarks(ctx, marks, info.Key)
		}
		if err == nil && len(marks) >= mostMerged {
			err, marks = l.keys.keep(l.origin(), marks, false), nil
		}
		if err != nil {
			return err
		}
	}
	return l.keys.keep(l.origin(), marks, false)
}

func (s shelf) appendMarks(ctx context.Context, marks []mark, key string) ([]mark, error) {
	data, err := store.ReadAll(ctx, s.store, key)
	if errors.Is(err, store.ErrNotFound) { // it has expired since the listing
		return marks, nil
	} else if err != nil {
		return nil, err
	}
	_, more, err := decodeKeys(key, data)
	if errors.Is(err, errDamagedKeys) {
		err = fmt.Errorf("%w: restore it or delete it, which forgets only idempotency keys", err)
	}
	return append(marks, more...), err
}
