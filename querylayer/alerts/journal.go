package alerts

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/store"
)

const (
	format     = 1
	statesKept = 100
)

// journal keeps the versions of an alert's state.
type journal struct {
	store  store.Store
	prefix string
}

const folder = "alerts/"

func journalOf(s store.Store, alert string) journal { return journal{s, folder + alert + "/"} }

func (j journal) key(number int64) string { return fmt.Sprintf("%s%020d.json", j.prefix, number) }

// read returns the newest version. If an operator has deleted that, and the one before is blank, the alert starts anew.
func (j journal) read(ctx context.Context) (state, error) {
	for blank := ""; ; {
		infos, err := j.store.List(ctx, j.prefix, "")
		if err != nil || len(infos) == 0 {
			return state{}, err
		}
		key := infos[len(infos)-1].Key
		s, err := store.GetJSON[state](ctx, j.store, key, format)
		if err == nil {
			s.number, err = strconv.ParseInt(strings.TrimSuffix(path.Base(key), ".json"), 10, 64)
		}
		if err != nil || s.Writer != "" || key == blank {
			return s, err
		}
		blank = key // it may have been replaced since the listing
	}
}

// blankBefore empties the versions before a number. Theirs stay taken.
func (j journal) blankBefore(ctx context.Context, number int64) error {
	infos, err := j.store.List(ctx, j.prefix, "")
	for i := 0; i < len(infos) && infos[i].Key < j.key(number) && err == nil; i++ {
		if infos[i].Size != store.NullSize {
			err = store.PutJSON[*state](ctx, j.store, infos[i].Key, format, nil)
		}
	}
	return err
}

// overtaken reports whether a write failed because another process was first.
func overtaken(err error) bool {
	return errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrNotFound)
}

// write stores the version after the one that s was made from. It fails if another process did so first.
func (j journal) write(ctx context.Context, s state) (state, error) {
	if s.number > 0 { // once this one is deleted, the next number may be free again
		object, err := j.store.Open(ctx, j.key(s.number))
		if err != nil {
			return s, err
		}
		_ = object.Close()
	}
	s.number, s.Writer = s.number+1, uuid.NewString()
	if err := store.CommitJSON(ctx, j.store, j.key(s.number), format, s); err != nil {
		return s, err
	}
	if s.number > statesKept {
		_ = j.store.Delete(ctx, j.key(s.number-statesKept)) // one that stays does no harm
	}
	return s, nil
}
