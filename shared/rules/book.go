package rules

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/store"
)

const format = 1

// Book is where the store keeps a dataset's rules: each change writes the whole list under the next number.
type Book struct {
	Store   store.Store
	Dataset string
}

func (b Book) prefix() string { return "rules/" + b.Dataset + "/" }

// Read returns the rules.
func (b Book) Read(ctx context.Context) (List, error) {
	list, _, err := b.read(ctx)
	return list, err
}

// ReadSince returns the rules and their version, which must not be before one that is known to have been written.
func (b Book) ReadSince(ctx context.Context, known int64) (List, int64, error) {
	list, number, err := b.read(ctx)
	if err == nil && number < known {
		err = fmt.Errorf("%s is gone from the store, and without it excluded events would count again: restore it from a backup", b.key(known))
	}
	return list, number, err
}

func (b Book) key(number int64) string { return fmt.Sprintf("%s%020d.json", b.prefix(), number) }

func (b Book) read(ctx context.Context) (list List, number int64, err error) {
	for blank := ""; ; {
		infos, err := b.Store.List(ctx, b.prefix(), "")
		if err != nil || len(infos) == 0 {
			return nil, 0, err
		}
		key := infos[len(infos)-1].Key
		if number, err = strconv.ParseInt(strings.TrimSuffix(path.Base(key), ".json"), 10, 64); err != nil {
			return nil, 0, fmt.Errorf("cannot read the number of %s: %w", key, err)
		}
		if key == blank {
			return nil, 0, fmt.Errorf("the list of rules after %s is gone", key)
		}
		if list, err = store.GetJSON[List](ctx, b.Store, key, format); err != nil || list != nil {
			return list, number, err
		}
		blank = key // it was replaced since the listing
	}
}

// Forget blanks the lists that were replaced over grace ago. Their numbers stay taken.
func (b Book) Forget(ctx context.Context, grace time.Duration) error {
	infos, err := b.Store.List(ctx, b.prefix(), "")
	for i := 0; i < len(infos)-1 && err == nil; i++ {
		if infos[i].Size > store.NullSize && (grace == 0 || time.Since(infos[i+1].Modified) > grace) {
			err = store.PutJSON[List](ctx, b.Store, infos[i].Key, format, nil)
		}
	}
	return err
}

// Change replaces the rules with what edit makes of them. After a lost race it calls edit again.
func (b Book) Change(ctx context.Context, edit func(List) (List, error)) error {
	for {
		list, number, err := b.read(ctx)
		if err != nil {
			return err
		}
		next, err := edit(list)
		if err != nil || next.Meaning() == list.Meaning() {
			return err
		}
		err = store.CommitJSON(ctx, b.Store, b.key(number+1), format, append(List{}, next...))
		if !errors.Is(err, store.ErrExists) {
			return err
		}
	}
}
