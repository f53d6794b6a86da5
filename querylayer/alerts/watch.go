package alerts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/broadcast"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/view"
)

const (
	// saveEvery bounds how much a restart repeats, when nothing fires or resolves.
	saveEvery = time.Minute
	// patience is how long a failure goes unlogged: a burst of events makes checks fail for a moment.
	patience   = time.Minute
	mostFiring = 1000
	mostUnsent = 10_000
	writeTries = 3
)

var errDecided = errors.New("another process has checked it meanwhile")

// check is one kind of alert.
type check interface {
	condition() string
	pause() time.Duration
	// find returns what meets the condition now, and what to remember. With more, it has not reached the present.
	find(ctx context.Context, before state, fresh bool) (now findings, m memory, more bool, err error)
}

// watch runs one alert.
type watch struct {
	*view.Alert
	check   check
	journal journal
	targets []config.Target
	logger  *slog.Logger

	checking sync.Mutex // an erasure checks too

	writing sync.Mutex // held while state is replaced
	saved   time.Time
	tenure  tenure

	mu            sync.Mutex
	state         state
	known         bool // state is the store's newest, as far as this process can tell
	checked       time.Time
	failure       string
	warnAt        time.Time         // zero once the failure is logged
	undeliverable map[string]string // by target
	changed       broadcast.Signal
}

func newWatch(a *view.Alert, o Options) *watch {
	w := &watch{Alert: a, journal: journalOf(o.Store, a.Name), logger: o.Logger.With("alert", a.Name), undeliverable: map[string]string{}}
	w.tenure.owner = o.Owner
	w.targets = slices.DeleteFunc(slices.Clone(o.Targets), func(t config.Target) bool { return !slices.Contains(a.Notify, t.Name) })
	base := builtIn{a, o.Engine}
	w.check = map[config.AlertKind]check{
		config.WindowAlert: &sliding{Alert: a, engine: o.Engine}, config.QuietAlert: quiet{base}, config.VolumeAlert: volume{base},
		config.RejectsAlert: rejects{base}, config.RunsAlert: lateRuns{base, o.Runs},
	}[a.Kind]
	return w
}

func (w *watch) run(ctx context.Context) {
	for fresh := true; ctx.Err() == nil; {
		began := time.Now()
		var more bool
		err := problem.Guard(func() (err error) {
			more, err = w.checkOnce(ctx, fresh)
			return err
		})()
		if ctx.Err() != nil {
			return
		}
		if !errors.Is(err, errDecided) {
			w.report(err)
		}
		if fresh = err != nil; err != nil {
			retry.Sleep(ctx, max(time.Since(began), min(5*w.check.pause(), time.Second)))
		} else if !more {
			retry.Sleep(ctx, max(time.Since(began), w.check.pause())) // so a costly alert takes at most half a processor
		}
	}
}

func (w *watch) report(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch now := time.Now().UTC(); {
	case err == nil:
		w.checked, w.failure = now, ""
		return
	case w.failure == "":
		w.warnAt = now.Add(patience)
	case !w.warnAt.IsZero() && now.After(w.warnAt):
		w.logger.Warn("cannot check an alert, so it stays as it is", "error", err)
		w.warnAt = time.Time{}
	}
	w.failure = err.Error()
}

// current returns the state, which it reads from the store after any failure to write it. The caller holds writing.
func (w *watch) current(ctx context.Context) (state, error) {
	w.mu.Lock()
	s, known := w.state, w.known
	w.mu.Unlock()
	if known {
		return s, nil
	}
	s, err := w.journal.read(ctx)
	if err == nil {
		w.set(s, true)
	}
	return s, err
}

func (w *watch) set(s state, known bool) {
	defer w.changed.Notify()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.known = known; known {
		w.state = s
	}
}

// update replaces the state with what edit makes of it, in the store too if edit says so.
// If another process has replaced it first, edit is given that one's.
func (w *watch) update(ctx context.Context, edit func(*state) (save bool, err error)) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	for try := 1; ; try++ {
		s, err := w.current(ctx)
		if err != nil {
			return err
		}
		save, err := edit(&s)
		if err != nil {
			return err
		}
		if save {
			s, err = w.save(ctx, s)
		}
		if w.set(s, err == nil); !overtaken(err) || try == writeTries {
			return err
		}
	}
}

func (w *watch) save(ctx context.Context, s state) (state, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewAfter) // so that a stop does not leave a sent message unrecorded
	defer cancel()
	w.saved = time.Now()
	s, err := w.journal.write(ctx, s)
	if err == nil {
		s.Erasure = w.settleErasure(ctx, s)
	}
	return s, err
}

func (w *watch) checkOnce(ctx context.Context, fresh bool) (more bool, err error) {
	w.checking.Lock()
	defer w.checking.Unlock()
	var before state
	began := time.Now().UTC()
	err = w.update(ctx, func(s *state) (bool, error) {
		declared := subject{w.Kind, w.Dataset, w.check.condition(), w.Notify}
		if s.Of.Kind != declared.Kind || s.Of.Dataset != declared.Dataset {
			s.Memory = memory{}
		}
		if !slices.Equal(s.Of.Notify, declared.Notify) {
			s.Outbox = slices.DeleteFunc(slices.Clone(s.Outbox), func(l letter) bool { return !slices.Contains(w.Notify, l.Target) })
		}
		s.Of, s.Memory = declared, s.Memory.at(time.Now().UTC())
		before = *s
		return false, nil
	})
	if err != nil {
		return false, err
	}
	erased := before.Erasure == inFiring
	now, remembered, more, err := w.check.find(ctx, before, fresh || erased)
	if err != nil {
		return false, err
	}
	remembered.Checked = began
	var surplus int
	err = w.update(ctx, func(s *state) (bool, error) {
		if newest(s.History) != newest(before.History) || erased != (s.Erasure == inFiring) {
			return false, errDecided
		}
		var changes []Change
		s.Memory = remembered
		changes, surplus = w.compare(s, now)
		if w.post(s, changes); erased {
			s.Erasure, s.History = inOutbox, withoutGroups(s.History)
		}
		return erased || len(changes) > 0 || time.Since(w.saved) > saveEvery, nil
	})
	if err == nil && surplus > 0 {
		err = fmt.Errorf("%d more groups meet the condition than the %d that may fire at once: narrow it", surplus, mostFiring)
	}
	return more, err
}

func newest(history []Change) string {
	if len(history) == 0 {
		return ""
	}
	return history[0].ID
}

// compare makes now the state's findings, as far as there is room, and returns what that changes.
func (w *watch) compare(s *state, now findings) (changes []Change, surplus int) {
	at, next := time.Now().UTC(), findings{}
	change := func(f Finding, to string) {
		changes = append(changes, Change{ID: uuid.NewString(), Alert: w.Name, State: to, Group: f.Group, Values: f.Values, At: at})
	}
	for _, group := range slices.Sorted(maps.Keys(s.Firing)) {
		if f, still := now[group]; still {
			f.Since = s.Firing[group].Since
			next[group] = f
		} else {
			change(s.Firing[group], resolved)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(now)) {
		switch _, known := next[group]; {
		case known:
		case len(next) == mostFiring:
			surplus++
		default:
			next[group] = Finding{Group: now[group].Group, Values: now[group].Values, Since: at}
			change(next[group], firing)
		}
	}
	s.Firing = next
	return changes, surplus
}

// post adds changes to the history and the outbox.
func (w *watch) post(s *state, changes []Change) {
	if len(changes) == 0 {
		return
	}
	if len(s.Outbox) == 0 {
		s.Sender = w.tenure.take()
	}
	s.Outbox = slices.Clone(s.Outbox)
	for _, c := range changes {
		s.History = append([]Change{c}, s.History[:min(len(s.History), historyKept-1)]...)
		for _, target := range w.Notify {
			s.Outbox = append(s.Outbox, letter{Change: c, Target: target})
		}
	}
	if surplus := len(s.Outbox) - mostUnsent; surplus > 0 {
		w.logger.Error("cannot keep more undelivered messages, so the oldest are dropped", "dropped", surplus)
		s.Outbox = s.Outbox[surplus:]
	}
}
