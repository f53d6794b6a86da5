// Package loader sends files to a server as loads.
//
// A load's id comes from its content, and the server remembers how far each id has got.
// So the loader keeps no state, and whatever it does is safe to do again.
package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

// Loader loads files into one dataset.
type Loader struct {
	Client  *client.Client
	Dataset string
	Reading

	ID       string // of the only file, in place of its hash
	DryRun   bool
	Backfill bool
	Replace  *client.Selection

	Progress Progress
	Warn     func(format string, args ...any)

	followed map[string]bool // the ids of followed files, which a plain load must not repeat
}

// Load makes all the sources part of the dataset in one step, or none. It returns a load for each.
func (l *Loader) Load(ctx context.Context, sources []Source) (result runs.Committed, err error) {
	if l.ID != "" && len(sources) > 1 {
		return result, fmt.Errorf("cannot give %d files one --id: load them one by one, or leave it out", len(sources))
	}
	if l.ID == "" && l.Replace == nil {
		if l.followed, err = l.loadedIDs(ctx, followPrefix); err != nil {
			return result, err
		}
	}
	var ids []string
	for _, source := range sources {
		load, err := l.stage(ctx, source)
		if err != nil && !strings.HasPrefix(err.Error(), "cannot read "+source.Name) {
			err = fmt.Errorf("cannot load %s: %w", source.Name, err)
		}
		if err != nil {
			return result, err
		}
		if load.File = source.Name; slices.Contains(ids, load.ID) {
			load.Repeated = true
		} else {
			ids = append(ids, load.ID)
		}
		result.Loads = append(result.Loads, load)
	}
	if err := l.checkReplacement(ctx, &result); err != nil || l.DryRun {
		return result, err
	}
	// Files that were loaded before take part too: the reply then shows that queries see them.
	l.Progress("waiting for queries to show the events", 0, 0)
	committed, err := client.Retry(ctx, l.Client, func() (runs.Committed, error) {
		return l.Client.CommitLoads(ctx, l.Dataset, client.Commit{Loads: ids, Backfill: l.Backfill, Replace: l.Replace})
	})
	if err != nil {
		return result, err
	}
	byID := map[string]runs.Load{}
	for _, load := range committed.Loads {
		byID[load.ID] = load
	}
	for i, staged := range result.Loads {
		load := byID[staged.ID]
		load.File, load.Repeated, load.ResumedAt, load.Notes = staged.File, staged.Repeated, staged.ResumedAt, staged.Notes
		result.Loads[i] = load
	}
	result.Rule = cmp.Or(committed.Rule, result.Rule)
	return result, nil
}

// stage brings a source to the server, where it waits for a commit.
func (l *Loader) stage(ctx context.Context, source Source) (runs.Load, error) {
	content, err := l.open(ctx, source)
	switch {
	case err != nil:
		return runs.Load{}, err
	case content == nil:
		return l.stageStream(ctx, source)
	}
	defer content.Close()
	if err := l.refuseFollowed(content, source.Name); err != nil {
		return runs.Load{}, err
	}
	id := l.ID
	if id == "" {
		if id, err = hash(l.fromStart(ctx, "reading "+source.Name, content)); err != nil {
			return runs.Load{}, err
		}
	}
	load, err := client.Retry(ctx, l.Client, func() (runs.Load, error) {
		if load, held, err := l.held(ctx, id, source.Name); held || err != nil {
			return load, err
		}
		body := l.fromStart(ctx, "sending "+source.Name, content)
		if l.ID == "" {
			body = unchanged{body, xxh3.New(), id}
		}
		return l.send(ctx, id, source.Name, body)
	}, http.StatusConflict)
	if errors.Is(err, errChanged) && !l.DryRun {
		l.drop(ctx, id)
	}
	return load, err
}

// open returns no content for a stream that has an id, and so need not be read twice.
func (l *Loader) open(ctx context.Context, source Source) (store.Object, error) {
	if source.stream == nil {
		return source.open(ctx)
	}
	if l.ID != "" {
		return nil, nil
	}
	stream, err := source.stream()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return spool(l.metered(ctx, "reading "+source.Name, stream, -1))
}

func (l *Loader) stageStream(ctx context.Context, source Source) (runs.Load, error) {
	stream, err := source.stream()
	if err != nil {
		return runs.Load{}, err
	}
	defer stream.Close()
	load, held, err := l.held(ctx, l.ID, source.Name)
	if err != nil {
		return load, err
	}
	if held { // the writer would fail on a closed pipe
		_, err = io.Copy(io.Discard, l.metered(ctx, "passing over "+source.Name, stream, -1))
		return load, err
	}
	return l.send(ctx, l.ID, source.Name, l.metered(ctx, "sending "+source.Name, stream, -1))
}

// held reports whether the server has all of a file, so that it need not be sent.
func (l *Loader) held(ctx context.Context, id, name string) (runs.Load, bool, error) {
	load, err := l.Client.FindLoad(ctx, l.Dataset, id)
	sameOptions := load.Options == l.options().Encode()
	switch {
	case err != nil, l.DryRun && !sameOptions:
		return load, false, err
	case load.State == runs.Loaded:
		if load.Repeated, load.ResumedAt, load.Notes = true, 0, nil; !sameOptions {
			l.Warn("%s was loaded before with other options (%s), and stays as it is; to load it with these, first run `millrace undo %s %s`",
				name, describeOptions(load.Options), l.Dataset, id)
		}
		return load, true, nil
	case load.State != runs.Staged || l.DryRun:
		return load, false, nil
	case l.ID != "": // a given id does not prove that what is held is this file, and all of it
		_, err = l.Client.UndoLoad(ctx, l.Dataset, id)
		return load, false, err
	}
	return load, sameOptions && (load.Rejected == 0 || l.OnError == "skip"), nil
}

func (l *Loader) send(ctx context.Context, id, name string, body io.Reader) (runs.Load, error) {
	params := l.params(name)
	if l.DryRun {
		params.Set("dry_run", "true")
	} else {
		params.Set("hold", "true")
	}
	return l.Client.SendLoad(ctx, l.Dataset, id, params, body)
}

// drop removes rows that were staged under the hash of other content.
func (l *Loader) drop(ctx context.Context, id string) {
	_, err := client.Retry(ctx, l.Client, func() (client.Reply[runs.Load], error) {
		return l.Client.UndoLoad(ctx, l.Dataset, id)
	}, http.StatusConflict)
	if err != nil && !client.HasStatus(err, http.StatusNotFound) {
		l.Warn("cannot drop what was sent: %v; run `millrace undo %s %s`", err, l.Dataset, id)
	}
}
