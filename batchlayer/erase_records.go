package batchlayer

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

const erasureFormat = 1

// errErased means that another process has finished the erasure. To go on would erase events that came after it.
var errErased = errors.New("the erasure is done")

// erasure is what the store keeps of one. It names the person only until it is done.
type erasure struct {
	runs.Erasure
	Where  string   `json:"where,omitempty"`
	Values []string `json:"values,omitempty"`

	busyLoads []string // that could not be searched
}

// erasureKey gives each state a key of its own, so that a paused process cannot make a finished erasure pending again.
func (r *runner) erasureKey(id, state string) string {
	return "erasures/" + r.Name + "/" + id + "." + state + ".json"
}

// saveErasure returns errErased once the erasure is done, whoever did it.
func (r *runner) saveErasure(ctx context.Context, e *erasure) error {
	write := store.PutJSON[*erasure]
	if e.State == runs.ErasureDone {
		write = store.CommitJSON[*erasure]
	}
	if err := write(ctx, r.Store, r.erasureKey(e.ID, e.State), erasureFormat, e); err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	return r.checkPending(ctx, e)
}

// checkPending returns errErased if the erasure is done. It then gives e the report, and deletes the record that names the person.
func (r *runner) checkPending(ctx context.Context, e *erasure) error {
	done, err := store.GetJSON[erasure](ctx, r.Store, r.erasureKey(e.ID, runs.ErasureDone), erasureFormat)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err == nil {
		err = r.Store.Delete(ctx, r.erasureKey(e.ID, runs.ErasurePending))
	}
	if err != nil {
		return err
	}
	*e = done
	return errErased
}

// listErasures returns them oldest first.
func (r *runner) listErasures(ctx context.Context) ([]*erasure, error) {
	infos, err := r.Store.List(ctx, path.Dir(r.erasureKey("", ""))+"/", "")
	if err != nil {
		return nil, err
	}
	var all []*erasure
	for _, info := range infos { // an id's record of being done comes first
		e, err := store.GetJSON[*erasure](ctx, r.Store, info.Key, erasureFormat)
		if errors.Is(err, store.ErrNotFound) { // it was finished since the listing
			id, _, _ := strings.Cut(path.Base(info.Key), ".")
			e, err = store.GetJSON[*erasure](ctx, r.Store, r.erasureKey(id, runs.ErasureDone), erasureFormat)
		}
		if err == nil && (len(all) == 0 || all[len(all)-1].ID != e.ID) {
			all = append(all, e)
		} else if err == nil {
			err = r.Store.Delete(ctx, r.erasureKey(e.ID, runs.ErasurePending))
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(all, func(a, b *erasure) int { return a.Created.Compare(b.Created) })
	return all, nil
}
