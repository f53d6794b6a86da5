package alerts

import (
	"context"
	"errors"
	"math"
	"path"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// removed stands for an alert that is no longer declared, so that what was firing resolves.
type removed struct{ was string }

func (r removed) condition() string  { return r.was }
func (removed) pause() time.Duration { return time.Hour }

func (removed) find(context.Context, state, bool) (findings, memory, bool, error) {
	return nil, memory{}, false, nil
}

// unfinished reports whether an alert has something left to say.
func unfinished(last state) bool { return len(last.Firing) > 0 || len(last.Outbox) > 0 }

// removedWatches returns a watch for each alert that is no longer declared, and whose last state is wanted.
func (s *Service) removedWatches(ctx context.Context, wanted func(state) bool) (watches []*watch, err error) {
	infos, err := s.options.Store.List(ctx, folder, "")
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, info := range infos {
		names[path.Base(path.Dir(info.Key))] = true
	}
	for _, w := range s.watches {
		delete(names, w.Name)
	}
	for name := range names {
		j := journalOf(s.options.Store, name)
		last, err := j.read(ctx)
		if errors.Is(err, store.ErrDamaged) { // nothing needs it, and it may hold what an erasure is to remove
			s.options.Logger.Warn("blanking the damaged state of an alert that was removed", "alert", name, "error", err)
			err = j.blankBefore(ctx, math.MaxInt64)
		}
		if err != nil {
			return nil, err
		}
		notify := slices.DeleteFunc(slices.Clone(last.Of.Notify), func(target string) bool {
			return !slices.ContainsFunc(s.options.Targets, func(t config.Target) bool { return t.Name == target })
		})
		if wanted(last) {
			w := newWatch(&view.Alert{Alert: config.Alert{Name: name, Dataset: last.Of.Dataset, Notify: notify}}, s.options)
			w.check, watches = removed{last.Of.Condition}, append(watches, w)
		}
	}
	return watches, nil
}
