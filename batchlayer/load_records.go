package batchlayer

import (
	"context"
	"errors"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

const (
	loadFormat = 1
	// stagedLife is how long the files of a load that nobody finishes are kept.
	stagedLife = 7 * 24 * time.Hour
)

// load is what the store keeps of a load. Master data, not this, decides whether it is committed, and the rules whether it is undone.
type load struct {
	runs.Load          // with the tally of what is committed
	Number    int64    `json:"number"`
	Appends   bool     `json:"appends,omitempty"` // it is sent in parts, each committed at once
	Schema    string   `json:"schema"`            // the id of the dataset that it was read for
	Staged    *staging `json:"staged,omitempty"`
	// Replayed has the positions of the rejects that its events were.
	Replayed dedupe.Repeats `json:"replayed,omitempty"`
}

// staging is the files of a load that are in no commit.
type staging struct {
	runs.Tally              // of the load with these files added
	Files      []delta.File `json:"files"`
	Rejects    []delta.File `json:"rejects,omitempty"`
	Whole      bool         `json:"whole"` // the body has ended
	Written    time.Time    `json:"written_at"`
}

func (l *load) report() runs.Load {
	report := l.Load
	if l.Staged != nil && !l.Appends {
		report.Tally = l.Staged.Tally
	}
	return report
}

func (l *load) committed() bool { return l.State == runs.Loaded || l.State == runs.Undone }

// loadNumber is the same in every process, so that master data can refuse a repeat. An undone load's number is spent.
func loadNumber(id string, all rules.List) int64 {
	for life := uint64(0); ; life++ {
		if number := int64(xxh3.HashStringSeed(id, life) >> 1); len(rulesOf(all, rules.Undo, number)) == 0 {
			return number
		}
	}
}

func rulesOf(all rules.List, kind rules.Kind, number int64) rules.List {
	return all.Keep(func(rule rules.Rule) bool { return rule.Kind == kind && slices.Contains(rule.Loads, number) })
}

// ledger reads loads as of one version of master data and of the rules.
type ledger struct {
	*runner
	version *master.Version
	rules   rules.List // in force
	written rules.List // also those whose loads master data lacks
}

func (r *runner) openLedger(ctx context.Context) (ledger, error) {
	latest, _ := r.Snapshots.Latest()
	written, _, err := r.book.ReadSince(ctx, latest.RulesVersion)
	if err != nil {
		return ledger{}, err
	}
	version, err := r.Master.Latest(ctx)
	if err != nil {
		return ledger{}, err
	}
	return ledger{r, version, inForce(written, version), written}, nil
}

func (r *runner) loadKey(id string) string { return "loads/" + r.Name + "/" + id + ".json" }

func (r *runner) saveLoad(ctx context.Context, l *load) error {
	return store.PutJSON(ctx, r.Store, r.loadKey(l.ID), loadFormat, l)
}

func (g ledger) newLoad(id, file string) *load {
	return &load{Load: runs.Load{ID: id, File: file, State: runs.Staging, Started: time.Now().UTC()}, Number: loadNumber(id, g.written), Schema: g.ID}
}

// find returns a load as it stands, or nil.
func (g ledger) find(ctx context.Context, id string) (*load, error) {
	l, err := store.GetJSON[*load](ctx, g.Store, g.loadKey(id), loadFormat)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	switch rows, committed := g.version.LoadRows(l.Number); {
	case committed && l.Staged != nil && l.Staged.Whole && rows == l.Staged.Rows:
		if err := g.settle(ctx, l); err != nil {
			return nil, err
		}
	case !committed && l.committed(): // a backup may have the record, and not the commit
		l.State, l.Tally, l.Staged = runs.Staging, runs.Tally{}, nil
	case committed && rows != l.Rows: // or a commit took effect after its failure was reported
		if l.Staged != nil {
			l.FirstEvent, l.LastEvent = l.Staged.FirstEvent, l.Staged.LastEvent
		}
		l.State, l.Rows, l.Accepted, l.Staged = runs.Loaded, rows, max(rows-l.Rejected, 0), nil
	}
	if l.Staged != nil && (l.Staged.Written.Before(g.clock.Latest().Ago(stagedLife)) || g.version.Discarded(l.Staged.Files)) {
		l.dropStaged()
	}
	for _, rule := range rulesOf(g.rules, rules.Replace, l.Number) {
		l.Rule = rule.ID
	}
	if len(rulesOf(g.rules, rules.Undo, l.Number)) > 0 {
		l.State = runs.Undone
	}
	return l, nil
}

func (l *load) dropStaged() {
	if l.Staged = nil; !l.committed() {
		l.State = runs.Staging
	}
}

// settle follows the commit of a load's events with that of its rejects. It does no harm to repeat.
func (r *runner) settle(ctx context.Context, l *load) error {
	if len(l.Staged.Rejects) > 0 {
		err := r.Rejects.CommitLoads(ctx, []master.Addition{{Number: l.Number, From: l.Rows, Rows: l.Staged.Rows, Files: l.Staged.Rejects}}, false)
		if errors.Is(err, master.ErrDiscarded) {
			r.logger.Warn("the rejects of a load were deleted before their commit, so they are counted but not listed", "load", l.ID)
		} else if err != nil {
			return err
		}
	}
	l.State, l.Tally, l.LoadedAt, l.Staged = runs.Loaded, l.Staged.Tally, l.Staged.Written, nil
	return nil
}

// list returns the loads whose ids start with prefix, newest first.
func (g ledger) list(ctx context.Context, prefix string) ([]*load, error) {
	infos, err := g.Store.List(ctx, strings.TrimSuffix(g.loadKey(prefix), ".json"), "")
	if err != nil {
		return nil, err
	}
	loads := make([]*load, len(infos))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(16)
	for i, info := range infos {
		readers.Go(func() (err error) {
			loads[i], err = g.find(ctx, strings.TrimSuffix(path.Base(info.Key), ".json"))
			return err
		})
	}
	err = readers.Wait()
	loads = slices.DeleteFunc(loads, func(l *load) bool { return l == nil })
	slices.SortFunc(loads, func(a, b *load) int { return b.Started.Compare(a.Started) })
	return loads, err
}

func (r *runner) listLoads(ctx context.Context, prefix string) ([]*load, error) {
	g, err := r.openLedger(ctx)
	if err != nil {
		return nil, err
	}
	return g.list(ctx, prefix)
}

var loadID = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9._-]{0,127}$`)

// get is find for an id that a client gave.
func (g ledger) get(ctx context.Context, id string) (l *load, err error) {
	if loadID.MatchString(id) {
		l, err = g.find(ctx, id)
	}
	if l == nil && err == nil {
		err = problem.NotFound("the dataset %s has no load %.140q: `millrace loads %[1]s` lists them", g.Name, id)
	}
	return l, err
}

// withLoads does work on some loads that no other request of this process is working on.
func (r *runner) withLoads(ctx context.Context, ids []string, work func(ledger) error) error {
	for _, id := range ids {
		if _, taken := r.claimed.LoadOrStore(id, true); taken {
			return problem.New(http.StatusConflict, "another request is working on the load %.140s: try again when that has ended", id)
		}
		defer r.claimed.Delete(id)
	}
	g, err := r.openLedger(ctx)
	if err != nil {
		return err
	}
	return work(g)
}
