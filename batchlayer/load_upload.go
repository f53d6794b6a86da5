package batchlayer

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
)

// mostUploads bounds the memory of loads: each holds up to twice stageBytes.
const mostUploads = 4

// uploadParams says how to read a file, and what to do with it.
type uploadParams struct {
	File       string       `json:"file"`
	Format     string       `json:"format"`
	Map        params.Texts `json:"map"`
	TimeFormat string       `json:"time_format"`
	Timezone   string       `json:"timezone"`
	Delimiter  string       `json:"delimiter"`
	Decimal    string       `json:"decimal"`
	Encoding   string       `json:"encoding"`
	Missing    []string     `json:"missing"`

	OnError  string `json:"on_error"`
	DryRun   bool   `json:"dry_run"`
	Backfill bool   `json:"backfill"`
	Hold     bool   `json:"hold"`
	FirstRow *int64 `json:"first_row"`

	SkippedLines int    `json:"skipped_lines"`
	DecimalsSeen string `json:"decimals_seen"`
}

// reading returns the options that decide what the file's rows are, and their one spelling.
func (p uploadParams) reading() (o eventfile.Options, spelling string, err error) {
	o = eventfile.Options{
		Name: p.File, Format: p.Format, TimeFormat: p.TimeFormat, Timezone: p.Timezone,
		Delimiter: p.Delimiter, Decimal: p.Decimal, Encoding: p.Encoding, Missing: p.Missing,
	}
	if p.FirstRow != nil {
		o.Part = &eventfile.Part{SkippedLines: p.SkippedLines, DecimalsSeen: p.DecimalsSeen}
	}
	if o.Map, err = eventfile.ParseMap(p.Map); err != nil {
		return o, "", err
	}
	values := url.Values{
		"format": {p.Format}, "map": p.Map, "time_format": {p.TimeFormat}, "timezone": {p.Timezone},
		"delimiter": {p.Delimiter}, "decimal": {p.Decimal}, "encoding": {p.Encoding}, "missing": p.Missing,
	}
	maps.DeleteFunc(values, func(_ string, given []string) bool { return len(given) == 0 || given[0] == "" })
	return o, values.Encode(), nil
}

func (p uploadParams) check(id string) error {
	switch {
	case !loadID.MatchString(id) || strings.HasPrefix(id, replayPrefix):
		return problem.Invalid("a load's id is 1 to 128 letters, digits, dots, dashes and underscores, and starts with neither a dot nor %s", replayPrefix)
	case p.OnError != "" && p.OnError != "fail" && p.OnError != "skip":
		return problem.Invalid("on_error is %.80q: use fail (the default) or skip", p.OnError)
	case p.FirstRow != nil && (*p.FirstRow < 0 || p.Hold):
		return problem.Invalid("first_row counts from 0, and does not go with hold")
	case p.FirstRow == nil && (p.SkippedLines != 0 || p.DecimalsSeen != ""):
		return problem.Invalid("skipped_lines and decimals_seen describe an append: give first_row too")
	}
	return nil
}

// upload takes a load's file, or the next part of it.
func (r *runner) upload(ctx context.Context, id string, body *params.Stream, p uploadParams) (report runs.Load, err error) {
	if err := p.check(id); err != nil {
		return report, err
	}
	if p.DryRun {
		l := &load{Load: runs.Load{ID: id, File: p.File, State: runs.Checked, Started: time.Now().UTC()}}
		read, err := r.stage(ctx, l, body, p)
		report = l.report()
		report.Read = read
		return report, err
	}
	err = r.withLoads(ctx, []string{id}, func(g ledger) error {
		l, err := g.toContinue(ctx, id, p)
		if err != nil {
			return err
		}
		had, repeated, read := l.report().Rows, l.State == runs.Loaded, int64(0)
		if !repeated || p.FirstRow != nil {
			if read, err = r.stage(ctx, l, body, p); err != nil {
				if problem.From(err).Status == http.StatusBadRequest { // a corrected file has other rows
					err = cmp.Or(r.discard(ctx, l), err)
				}
				return err
			}
			repeated = repeated && l.Staged == nil
		}
		if !p.Hold {
			err = g.commit(ctx, []*load{l}, p.Backfill)
		}
		report = l.report()
		if report.Repeated, report.Read = repeated, read; read > 0 {
			report.ResumedAt = read - (report.Rows - had)
		}
		return err
	})
	return report, err
}

// toContinue returns the load that an upload goes on with.
func (g ledger) toContinue(ctx context.Context, id string, p uploadParams) (*load, error) {
	_, options, err := p.reading()
	if err != nil {
		return nil, err
	}
	l, err := g.find(ctx, id)
	if err != nil {
		return nil, err
	}
	// Files that were read in another way cannot be continued, and a part is sent whole or not at all.
	if l != nil && l.Staged != nil && (l.Options != options || l.Schema != g.ID || l.Appends || p.FirstRow != nil) {
		l.dropStaged() // housekeeping deletes the files
	}
	if l == nil || l.State == runs.Undone || !l.committed() && l.Staged == nil {
		l = g.newLoad(id, p.File)
		l.Options = options
	}
	if l.Appends = l.Appends || p.FirstRow != nil; p.FirstRow != nil && *p.FirstRow > l.Rows {
		return nil, problem.New(http.StatusConflict, "the load has %d rows, so first_row=%d would leave a gap: send what follows them", l.Rows, *p.FirstRow)
	}
	return l, nil
}

// stage reads a body into the load's files, and returns how many rows it has.
func (r *runner) stage(ctx context.Context, l *load, body *params.Stream, p uploadParams) (int64, error) {
	options, _, err := p.reading()
	if err != nil {
		return 0, err
	}
	if !r.uploads.TryAcquire(1) {
		return 0, problem.Unavailable("%d files are being loaded already: try again", mostUploads)
	}
	defer r.uploads.Release(1)
	first := *cmp.Or(p.FirstRow, new(int64))
	s := r.newStager(l, first)
	s.skipErrors, s.dryRun = p.OnError == "skip", p.DryRun
	writing := context.WithoutCancel(ctx) // what was read before the client left need not be sent again
	summary, err := eventfile.Read(ctx, body, r.Schema, options, func(piece eventfile.Piece) error {
		if err := body.Err(); err != nil { // the piece may end in half a row
			return err
		}
		return s.take(writing, piece)
	})
	if cause := cmp.Or(body.Err(), ctx.Err()); cause != nil {
		err = problem.Unavailable("the file broke off (%v), and nothing of it shows: send it again to resume", cause)
		if s.size > 0 && !l.Appends {
			err = cmp.Or(s.flush(writing, false), err)
		}
	}
	if err != nil {
		return 0, cmp.Or(s.writing.Wait(), err)
	}
	if s.next < s.tally.Rows && p.FirstRow == nil {
		return 0, problem.Invalid("the file has %d rows, but %d were staged under this id, so it is another file: those are dropped, so send it again", s.next, s.tally.Rows)
	}
	if err := s.writing.Wait(); err != nil { // which reads the load
		return 0, err
	}
	l.Notes = summary.Notes
	return s.next - first, s.finish(ctx)
}
