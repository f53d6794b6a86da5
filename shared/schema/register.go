package schema

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/shared/store"
)

const formatVersion = 1

// ErrExposes marks the removal of a sensitive field.
var ErrExposes = errors.New("without it, its values would be in _extra for every reader")

// record is a version of a schema as the store keeps it.
type record struct {
	Schema
	Sensitive []string `json:"sensitive,omitempty"` // the names of the sensitive fields
}

// Register makes declared the dataset's schema and returns it, followed by the
// fields that only earlier versions declared, which are Retired. It refuses to
// change a field's type or path, or where the time is, and to drop a field that
// was last named as sensitive. Processes may race.
func Register(ctx context.Context, s store.Store, dataset string, declared Schema, sensitive ...string) (Schema, error) {
	registered, err := register(ctx, s, prefixOf(dataset), declared, sensitive)
	if err != nil {
		return Schema{}, fmt.Errorf("cannot register the schema of dataset %q: %w", dataset, err)
	}
	return registered, nil
}

// Added returns the declared fields that a dataset's stored schema lacks.
func Added(ctx context.Context, s store.Store, dataset string, declared Schema) ([]Field, error) {
	stored, _, err := latest(ctx, s, prefixOf(dataset))
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema of dataset %q: %w", dataset, err)
	}
	return slices.DeleteFunc(slices.Clone(declared.Fields), func(f Field) bool {
		return slices.ContainsFunc(stored.Fields, func(old Field) bool { return old.Name == f.Name })
	}), nil
}

func prefixOf(dataset string) string { return "schemas/" + dataset + "/" }

func register(ctx context.Context, s store.Store, prefix string, declared Schema, sensitive []string) (Schema, error) {
	if err := declared.Validate(); err != nil {
		return Schema{}, err
	}
	for {
		stored, version, err := latest(ctx, s, prefix)
		if err != nil {
			return Schema{}, err
		}
		next := declared
		if version > 0 {
			if next, err = grow(stored.Schema, declared); err != nil {
				return Schema{}, err
			}
			if err := checkHidden(stored, record{next, sensitive}); err != nil {
				return Schema{}, err
			}
			if next.Time == stored.Time && slices.Equal(next.Fields, stored.Fields) && slices.Equal(sensitive, stored.Sensitive) {
				return next, nil
			}
		}
		// The document needs no id: a rival that wrote the same bytes did our work.
		if err := store.CommitJSON(ctx, s, fmt.Sprintf("%s%020d.json", prefix, version+1), formatVersion, record{next, sensitive}); !errors.Is(err, store.ErrExists) {
			return next, err
		}
	}
}

// latest returns the newest stored schema and its version, which is 0 if there is none.
func latest(ctx context.Context, s store.Store, prefix string) (record, uint64, error) {
	objects, err := s.List(ctx, prefix, "")
	if err != nil {
		return record{}, 0, err
	}
	for _, object := range slices.Backward(objects) {
		if version, ok := versionOf(object.Key); ok {
			stored, err := read(ctx, s, object.Key)
			return stored, version, err
		}
	}
	return record{}, 0, nil
}

func versionOf(key string) (uint64, bool) {
	version, err := strconv.ParseUint(strings.TrimSuffix(path.Base(key), ".json"), 10, 64)
	return version, err == nil
}

// Latecomers returns the names of those fields that some stored version of a dataset's
// schema did not declare. Only these can have values in Extra that do not fit them.
func Latecomers(ctx context.Context, s store.Store, dataset string, fields []Field) (map[string]bool, error) {
	objects, err := s.List(ctx, prefixOf(dataset), "")
	if err != nil {
		return nil, fmt.Errorf("cannot list the schemas of dataset %q: %w", dataset, err)
	}
	late := map[string]bool{}
	for _, object := range objects {
		if _, ok := versionOf(object.Key); !ok {
			continue
		}
		stored, err := read(ctx, s, object.Key)
		if err != nil {
			return nil, err
		}
		for _, f := range fields {
			if !slices.ContainsFunc(stored.Fields, func(old Field) bool { return old.Name == f.Name && !old.Retired }) {
				late[f.Name] = true
			}
		}
	}
	return late, nil
}

func read(ctx context.Context, s store.Store, key string) (record, error) {
	stored, err := store.GetJSON[record](ctx, s, key, formatVersion)
	if err != nil {
		return record{}, err
	}
	if err := stored.Validate(); err != nil {
		return record{}, fmt.Errorf("cannot read %s: %w", key, err)
	}
	return stored, nil
}

// grow returns declared with the stored fields that it leaves out.
func grow(stored, declared Schema) (Schema, error) {
	if stored.Time.Column != declared.Time.Column || stored.Time.Path != declared.Time.Path {
		return Schema{}, fmt.Errorf("its time is at %q and cannot move to %q; change it back, or declare a dataset with a new name",
			stored.Time.Path, declared.Time.Path)
	}
	next := Schema{Time: declared.Time, Fields: slices.Clone(declared.Fields)}
	for _, old := range stored.Fields {
		i := slices.IndexFunc(declared.Fields, func(f Field) bool { return strings.EqualFold(f.Name, old.Name) })
		if i < 0 {
			old.Required, old.Retired = false, true
			next.Fields = append(next.Fields, old)
		} else if err := unchanged(old, declared.Fields[i]); err != nil {
			return Schema{}, err
		}
	}
	return next, nil
}

// checkHidden refuses to retire a sensitive field, unless another with its path keeps the values hidden.
func checkHidden(stored, next record) error {
	for _, old := range next.Fields {
		hides := func(f Field) bool { return f.Path == old.Path && slices.Contains(next.Sensitive, f.Name) }
		if old.Retired && slices.Contains(stored.Sensitive, old.Name) && !slices.ContainsFunc(next.Fields, hides) {
			return fmt.Errorf("field %q is sensitive, and %w: keep it, or a sensitive field with its path; to allow that, first run with it not sensitive", old.Name, ErrExposes)
		}
	}
	return nil
}

func unchanged(old, f Field) error {
	var change string
	switch {
	case f.Name != old.Name:
		change = fmt.Sprintf("cannot be renamed to %q, which differs only in letter case", f.Name)
	case f.Type != old.Type:
		change = fmt.Sprintf("is stored as %s and cannot become %s", old.Type, f.Type)
	case f.Path != old.Path:
		change = fmt.Sprintf("has path %q, which cannot become %q", old.Path, f.Path)
	default:
		return nil
	}
	return fmt.Errorf("field %q %s; change it back, or declare a new name in its place, such as `%s_2: {type: %q, path: %q}`",
		old.Name, change, f.Name, f.Type, f.Path)
}
