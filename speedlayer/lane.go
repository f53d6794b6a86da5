package speedlayer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/millrace/millrace/shared/blockcache"
	"github.com/millrace/millrace/shared/broadcast"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
)

// lane runs the generations of one dataset, and the handoffs between them.
type lane struct {
	*dataset.Handle
	options          Options
	dir              string
	cache, summaries *blockcache.Cache // of parts; results over them are held with the summaries
	budget           int               // bytes of open tables, and again of unsaved parts
	logger           *slog.Logger
	register         register
	standing         standing

	mu       sync.Mutex
	current  *generation   // answers queries; nil while there is none
	alive    []*generation // the current one, its successor, and those that queries still hold
	trouble  error         // why the lane last failed to advance
	retiring sync.WaitGroup
	changed  broadcast.Signal // with every change of the above, or of a generation's progress
}

func (l *lane) run(ctx context.Context) {
	_ = retry.Until(ctx, l.logger, "run the speed layer", func() error { // it returns when ctx ends
		err := l.serve(ctx)
		l.report(err)
		return err
	})
}

func (l *lane) report(trouble error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trouble = trouble; trouble != nil {
		l.changed.Notify()
	}
}

func (l *lane) lastTrouble() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trouble
}

// serve keeps a generation for the newest snapshot answering, until one fails or ctx ends.
func (l *lane) serve(ctx context.Context) error {
	latest, newer := l.Snapshots.Latest()
	if err := l.removeAllBut(l.folder(latest)); err != nil {
		return err
	}
	current, err := l.start(ctx, latest)
	if err != nil {
		return err
	}
	l.switchTo(current)
	defer func() {
		l.switchTo(nil)
		l.retire(current, keepFiles)
		l.retiring.Wait()
	}()
	for {
		select {
		case <-current.stopped:
			return current.err
		case <-newer:
		}
		var next *generation
		err := retry.Until(ctx, l.logger, "hand off to a new snapshot", func() (err error) {
			if latest, newer = l.Snapshots.Latest(); current.running() {
				next, err = l.build(ctx, latest, newer)
			}
			return err
		})
		if err != nil || next == nil {
			continue // the current generation has stopped
		}
		l.switchTo(next)
		l.retire(current, deleteFiles)
		current = next
		l.logger.Info("handed off", "snapshot", latest.Number)
	}
}

// build returns a generation that has caught up with the log, for a snapshot that is ready to be served.
// In trouble it gives way to a newer snapshot, which may have mended what this one lacks.
func (l *lane) build(ctx context.Context, m *snapshot.Manifest, newer <-chan struct{}) (*generation, error) {
	g, err := l.start(ctx, m)
	if err != nil {
		return nil, err
	}
	if err := l.options.Prepare(ctx, l.Name, m.Number); err != nil && ctx.Err() == nil {
		l.logger.Warn("cannot load a snapshot ahead of queries", "snapshot", m.Number, "error", err)
	}
	end, err := l.end(ctx)
	for err == nil {
		changed := l.changed.Next()
		if g.reached(end) {
			return g, nil
		}
		var overtaken <-chan struct{}
		trouble := l.lastTrouble()
		if trouble != nil {
			overtaken = newer
		}
		select {
		case <-changed:
		case <-overtaken:
			err = trouble
		case <-g.stopped:
			err = g.err
		}
	}
	<-l.retire(g, deleteFiles)
	return nil, err
}

func (l *lane) start(ctx context.Context, m *snapshot.Manifest) (*generation, error) {
	g, err := openGeneration(ctx, l, m)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.alive = append(l.alive, g)
	return g, nil
}

func (l *lane) switchTo(g *generation) {
	defer l.changed.Notify()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = g
}

type fate bool

const (
	keepFiles   fate = true
	deleteFiles fate = false
)

// retire closes a generation once no query holds it, and then closes the channel.
func (l *lane) retire(g *generation, files fate) <-chan struct{} {
	done := make(chan struct{})
	l.retiring.Go(func() {
		defer close(done)
		if err := g.close(files); err != nil {
			l.logger.Warn("cannot close a generation", "snapshot", g.snapshot.Number, "error", err)
		}
		defer l.changed.Notify()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.alive = slices.DeleteFunc(l.alive, func(other *generation) bool { return other == g })
	})
	return done
}

// hold returns the current generation, or nil. The caller ends with its users.Done.
func (l *lane) hold() *generation {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil {
		l.current.users.Add(1)
	}
	return l.current
}

func (l *lane) awaitHandoff(ctx context.Context, snapshot int64) error {
	l.standing.awaited.Store(&snapshot, nil)
	defer l.standing.awaited.Delete(&snapshot)
	l.changed.Notify()
	return l.await(ctx, snapshot, func() bool {
		return !slices.ContainsFunc(l.alive, func(g *generation) bool { return g.snapshot.Number < snapshot })
	})
}

// await waits for something that follows from a snapshot. It calls reached with mu held, and a current generation.
func (l *lane) await(ctx context.Context, snapshot int64, reached func() bool) error {
	if latest, _ := l.Snapshots.Latest(); latest.Number < snapshot {
		// Another process published it, and there is no need to wait for the next look.
		if _, err := l.Snapshots.Get(ctx, snapshot); errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("the speed layer finds no snapshot %d in its store: do all roles use the same one?", snapshot)
		}
	}
	for {
		changed := l.changed.Next()
		l.mu.Lock()
		done := l.current != nil && reached()
		l.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *lane) folder(m *snapshot.Manifest) string { return filepath.Join(l.dir, m.ID) }

func (l *lane) removeAllBut(keep string) error {
	entries, err := os.ReadDir(l.dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if name := filepath.Join(l.dir, entry.Name()); name != keep {
			err = errors.Join(err, os.RemoveAll(name))
		}
	}
	return err
}
