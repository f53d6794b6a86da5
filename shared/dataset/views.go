package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/columnfile"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// ReadView returns the named columns of a file of a view, or all.
func ReadView(ctx context.Context, s store.Store, key string, v *view.View, names ...string) (*column.Block, error) {
	object, err := s.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	r, err := columnfile.Open(object, object.Size())
	if err != nil {
		return nil, err
	}
	if r.Groups() != 1 || !slices.Equal(r.Fields(), v.Rollup.Fields()) {
		return nil, fmt.Errorf("%w: it is not one row group of the view's columns", column.ErrCorrupt)
	}
	return r.Read(0, names...)
}
