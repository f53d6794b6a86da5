package reload

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/store"
)

// Read returns the definition in a file, or why it cannot replace the running one.
// Its schemas are checked against those in s, unless that is nil.
func Read(ctx context.Context, file string, running *Definition, s store.Store) (*Definition, error) {
	cfg, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	faults := needingRestart(file, running.Config, cfg)
	for i := 0; i < len(cfg.Datasets) && s != nil; i++ {
		faults = append(faults, checkSchema(ctx, readOnly{s}, cfg.Datasets[i]))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, cfg.Variables.Error(err)
	}
	return Compile(cfg)
}

func needingRestart(file string, now, next *config.Config) (faults []error) {
	check := func(was, is any, path ...string) {
		if !reflect.DeepEqual(was, is) { // the values may be secrets, so they are not quoted
			faults = append(faults, locate(file, path...).Errorf(
				"`%s` differs from what is running, and cannot change in a reload: change it back, or restart the server", path[len(path)-1]))
		}
	}
	check(now.Store, next.Store, "store")
	check(now.Cache, next.Cache, "cache")
	check(now.Kafka, next.Kafka, "kafka")
	check(now.TLS, next.TLS, "tls")
	check(now.Roles, next.Roles, "roles")
	check(now.Token, next.Token, "auth", "token")
	for _, d := range next.Datasets {
		before, ok := now.Dataset(d.Name)
		if ok && !slices.Equal(before.DedupeBy, d.DedupeBy) {
			check(before.DedupeBy, d.DedupeBy, "datasets", d.Name, "dedupe_by")
		}
		if ok && now.Kafka != nil {
			check(before.Topic, d.Topic, "datasets", d.Name, "topic")
		}
	}
	return faults
}

// readOnly takes a new object without storing it.
type readOnly struct{ store.Store }

func (readOnly) Create(context.Context, string, io.ReadSeeker, int64) error { return nil }

// checkSchema rehearses a registration and, if that fails, does so part by part to find the line at fault.
func checkSchema(ctx context.Context, s readOnly, d config.Dataset) error {
	try := func(fields ...schema.Field) error {
		_, err := dataset.Register(ctx, s, d.Name, schema.Schema{Time: d.Schema.Time, Fields: fields}, d.Sensitive...)
		return err
	}
	whole := try(d.Schema.Fields...)
	if whole == nil || errors.Is(whole, store.ErrUnavailable) {
		return whole
	}
	if errors.Is(whole, schema.ErrExposes) {
		return locate(d.At.File, "datasets", d.Name, "fields").Errorf("%w", whole)
	}
	if err := try(); err != nil && !errors.Is(err, schema.ErrExposes) {
		return locate(d.At.File, "datasets", d.Name, "time").Errorf("%w", err)
	}
	for _, f := range d.Schema.Fields {
		if err := try(f); err != nil && !errors.Is(err, schema.ErrExposes) {
			return locate(d.At.File, "datasets", d.Name, "fields", f.Name).Errorf("%w", err)
		}
	}
	return d.At.Errorf("%w", whole)
}

// locate returns the line of a key or, if it is not written out, that of the nearest key above it.
func locate(file string, path ...string) config.Position {
	at := config.Position{File: file, Line: 1}
	var document yaml.Node
	data, err := os.ReadFile(file)
	if err != nil || yaml.Unmarshal(data, &document) != nil || len(document.Content) == 0 {
		return at
	}
	entries := document.Content[0].Content
	for _, key := range path {
		for len(entries) >= 2 && entries[0].Value != key {
			entries = entries[2:]
		}
		if len(entries) < 2 {
			break
		}
		at.Line, entries = entries[0].Line, entries[1].Content
	}
	return at
}
