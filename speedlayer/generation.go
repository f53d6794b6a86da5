package speedlayer

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/speedlayer/badgerdb"
)

// generation indexes the events past one snapshot's cut.
type generation struct {
	lane     *lane
	snapshot *snapshot.Manifest
	disk     *disk
	keys     *dedupe.Index
	want     eventlog.Selection
	excluded rules.Filter

	mu    sync.Mutex
	state state
	// settled is false while master data is being read: its files are not in
	// order of position, so until the last one no cut describes what is indexed.
	settled bool
	// loading is true until master data has been looked at for loads, and while one is partly indexed.
	loading    bool
	backfilled bool                    // master data has loads that only a newer snapshot will show
	loaded     []delta.File            // the files of loads that are indexed
	dirty      bool                    // there is something to save
	wanted     map[uint64]unsummarized // by part

	// gate is held while part of a request is indexed. A channel serves its
	// waiters in order, so queries get in between any two requests.
	gate       chan struct{}
	midRequest bool // guarded by mu, and changed only by follow

	saving   sync.Mutex // held by whoever merges or saves parts
	nudge    chan struct{}
	newLoads chan struct{}

	users   sync.WaitGroup
	stop    context.CancelCauseFunc
	stopped chan struct{}
	err     error // why it stopped
}

// errDamaged stops a generation whose files are of no more use.
var errDamaged = errors.New("the speed layer's files are damaged, and are being rebuilt")

func openGeneration(ctx context.Context, l *lane, m *snapshot.Manifest) (*generation, error) {
	views := l.Distinct()
	g := &generation{
		lane: l, snapshot: m, disk: newDisk(l.folder(m), l.cache, l.options.Disk), want: eventlog.Selection{Columns: l.Columns(views)},
		state: newState(m, l.ID, l.options.Shard, views), settled: true, loading: true, wanted: map[uint64]unsummarized{},
		gate: make(chan struct{}, 1), nudge: make(chan struct{}, 1), newLoads: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	if len(l.DedupeBy) > 0 {
		g.want.Columns = slices.Compact(slices.Sorted(slices.Values(append(g.want.Columns, l.Dedupe().Columns()...))))
	}
	var err error
	if g.excluded, err = m.Exclusions().Compile(l.Master.Schema()); err != nil {
		return nil, err
	}
	g.want = g.excluded.Select(g.want)
	if err := g.resume(ctx); err != nil {
		return nil, err
	}
	ctx, g.stop = context.WithCancelCause(ctx)
	go func() {
		work, working := errgroup.WithContext(ctx)
		work.Go(problem.Guard(func() error { return g.follow(working) }))
		work.Go(problem.Guard(func() error { return g.followLoads(working) }))
		work.Go(func() error { return g.maintain(working) })
		if g.err = work.Wait(); ctx.Err() != nil {
			g.err = context.Cause(ctx)
		}
		close(g.stopped)
	}()
	return g, nil
}

// resume takes up the state in Badger, or deletes it if it cannot be trusted.
func (g *generation) resume(ctx context.Context) error {
	saved, err := g.disk.load()
	if saved != nil && err == nil {
		var end eventlog.Cut
		var registered epochs
		if end, err = g.lane.Log.End(ctx); err == nil { // first, as it registers a new topic
			registered, err = g.lane.epochs(ctx, epochsPast(g.snapshot.Cut, saved.Cut))
		}
		if err != nil {
			return errors.Join(err, g.disk.close(keepFiles))
		}
		if err = g.state.usable(saved, end, registered); err == nil {
			err = g.openKeys(saved.Keys)
		}
		if err == nil {
			g.state.adopt(saved)
			return nil
		}
	}
	if err != nil {
		g.lane.logger.Info("rebuilding the speed layer", "reason", err)
	}
	if err := g.disk.close(deleteFiles); err != nil {
		return err
	}
	return g.openKeys(nil)
}

func (g *generation) running() bool {
	select {
	case <-g.stopped:
		return false
	default:
		return true
	}
}

func (g *generation) close(files fate) error {
	g.users.Wait()
	g.stop(context.Canceled)
	<-g.stopped
	if errors.Is(g.err, errDamaged) || errors.Is(g.err, eventlog.ErrTruncated) || errors.Is(g.err, badgerdb.ErrDamaged) || errors.Is(g.err, dedupe.ErrDamaged) {
		files = deleteFiles
	}
	var err error
	if files == keepFiles {
		err = g.saveIfRoom()
	}
	g.dropSummaries(copyParts(g.state.allParts()))
	return errors.Join(err, g.keys.Close(), g.disk.close(files))
}

func (g *generation) cut() eventlog.Cut {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state.Cut.Max(nil)
}

func (g *generation) reached(end eventlog.Cut) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.settled && !g.loading && g.state.Cut.Covers(end)
}

// change indexes events, if there are any, and records that in one step. It then keeps memory within budget.
func (g *generation) change(ctx context.Context, events *column.Block, record func()) (err error) {
	if events != nil {
		if err := g.prepareKeys(ctx, events); err != nil {
			return err
		}
	}
	g.mu.Lock()
	if events != nil {
		err = problem.Guard(func() error { return g.index(events) })()
	}
	if g.dirty = true; err == nil {
		record()
	} else {
		g.settled = false // so that nothing answers from it, or saves it
	}
	open, unsaved := g.state.sizes()
	if open > g.lane.budget {
		g.state.sealAll()
		g.wake()
	}
	g.mu.Unlock()
	g.lane.changed.Notify()
	if err == nil && unsaved > g.lane.budget {
		return g.whenRoom(ctx, g.save)
	}
	return err
}

// index adds events to every view. The caller holds mu.
func (g *generation) index(events *column.Block) error {
	kept := g.excluded.Drop(events)
	g.state.Excluded += int64(events.Rows - kept.Rows)
	events, err := g.dropRepeats(kept)
	if err != nil {
		return err
	}
	extents := extentsByDay(events.Column(g.lane.Schema.Time.Column))
	for day, extent := range extents {
		g.state.Days[day] = g.state.Days[day].Hull(extent)
	}
	for _, ix := range g.state.Views {
		for from := 0; from < events.Rows; from += rollup.AtomicRows {
			if some := events.Slice(from, min(from+rollup.AtomicRows, events.Rows)); ix.open.AddEvents(some) != nil {
				g.indexByDay(ix, some)
			}
		}
	}
	return nil
}

// indexByDay adds events of which some make an expression fail, and gives up only their days.
func (g *generation) indexByDay(ix *index, events *column.Block) {
	master.SplitByDay(events, g.lane.Schema.Time.Column, func(day int64, rows *column.Block) {
		if ix.Failed[day] {
			return
		}
		if err := ix.open.AddEvents(rows); err != nil {
			ix.Failed[day] = true
			g.lane.logger.Warn("cannot index a day, so queries will scan it", "view", ix.view.Name, "day", calendar.DayName(day), "error", err)
		}
	})
}

func extentsByDay(times *column.Vector) map[int64]calendar.Span {
	extents := map[int64]calendar.Span{}
	var day, extent calendar.Span
	for _, t := range times.Flat().Ints {
		if !day.Contains(t) {
			if !day.Empty() {
				extents[day.From] = extent
			}
			day = calendar.DayOf(t)
			extent = extents[day.From].Hull(calendar.Span{From: t, To: t + 1})
		}
		extent = calendar.Span{From: min(extent.From, t), To: max(extent.To, t+1)}
	}
	if !day.Empty() {
		extents[day.From] = extent
	}
	return extents
}
