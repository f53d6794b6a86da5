package loader

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
)

// lingerPolls is how long a rotated file stays open without growing, for writers that are late to switch.
const lingerPolls = 10

var errSameStart = errors.New("it starts with the same row as a file that was followed before, but goes on differently, " +
	"so the two cannot be told apart; move it away, and load it without --follow")

// follower follows the files that one name has in turn.
type follower struct {
	*Loader
	path    string
	live    *feed   // the file that has the name, once it has a row
	rotated []*feed // oldest first
	places  map[string]*place
	order   []*place
	noted   map[string]bool // the server's notes that were passed on
	since   time.Time       // rotated files that were last written before this are none of its business
}

// Follow loads a file as it grows and is rotated, until ctx ends. It returns a load for each physical file.
func (l *Loader) Follow(ctx context.Context, path string, interval time.Duration) ([]runs.Load, error) {
	f := &follower{Loader: l, path: path, places: map[string]*place{}, noted: map[string]bool{}}
	err := f.start(ctx)
	for err == nil && retry.Sleep(ctx, interval) {
		err = f.poll(ctx)
	}
	for _, file := range append(f.rotated, f.live) {
		if file != nil {
			_ = file.file.Close() // it was only read
		}
	}
	if ctx.Err() == nil {
		return nil, fmt.Errorf("cannot follow %s: %w", path, err)
	}
	loads := []runs.Load{}
	for _, p := range f.order {
		if p.load.ID != "" {
			p.load.Repeated, p.load.ResumedAt, p.load.Notes = false, 0, nil // they describe only the last append
			loads = append(loads, p.load)
		}
	}
	return loads, nil
}

func (f *follower) start(ctx context.Context) error {
	switch info, err := os.Stat(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		f.Warn("%s does not exist; waiting for it", f.path)
	case err != nil:
		return err
	case !info.Mode().IsRegular() || compressed(f.path):
		return errors.New("--follow takes one plain, uncompressed file")
	}
	// An unknown dataset or a wrong token is better told now than at the first row.
	if _, err := client.Retry(ctx, f.Client, func() (any, error) { return f.Client.Rules(ctx, f.Dataset) }); err != nil {
		return err
	}
	if err := f.findLastFollowed(ctx); err != nil {
		return err
	}
	if err := f.drainRotated(ctx); err != nil {
		return err
	}
	return f.poll(ctx)
}

func (f *follower) poll(ctx context.Context) error {
	if err := f.pollRotated(ctx); err != nil {
		return err
	}
	if err := f.pollLive(ctx); err != nil {
		return err
	}
	if f.live == nil {
		if err := f.takeUpLive(ctx); err != nil {
			return err
		}
	}
	var accepted, rejected int64
	for _, p := range f.order {
		accepted, rejected = accepted+p.load.Accepted, rejected+p.load.Rejected
	}
	f.Progress(fmt.Sprintf("following %s: %s events, %s rejected", f.path, humanize.Comma(accepted), humanize.Comma(rejected)), 0, 0)
	return nil
}

// pollLive reads on in the live file, and lets go of it once it was truncated or has lost the name.
func (f *follower) pollLive(ctx context.Context) error {
	file := f.live
	if file == nil {
		return nil
	}
	switch err := f.pump(ctx, file); {
	case errors.Is(err, errTruncated):
		f.live = nil
		return errors.Join(file.file.Close(), f.drainRotated(ctx))
	case err != nil:
		return err
	}
	if info, err := os.Stat(f.path); err != nil || !os.SameFile(info, file.info) {
		f.live, f.rotated = nil, append(f.rotated, file)
	}
	return nil
}

// takeUpLive starts on the file that has the name, after all that came before it.
func (f *follower) takeUpLive(ctx context.Context) error {
	file, err := f.identify(ctx, f.path)
	if gone(err) {
		return nil
	}
	if file == nil {
		return err
	}
	f.live = file
	if err := errors.Join(f.pollRotated(ctx), f.drainRotated(ctx)); err != nil {
		return err
	}
	f.rotated = slices.DeleteFunc(f.rotated, func(old *feed) bool { // the same file, or a longer copy of it, has the name again
		return old.id == file.id && old.file.Close() == nil
	})
	known, err := f.findLoad(ctx, file.id)
	if err == nil && known.State != runs.Loaded {
		err = f.refuseLoaded(ctx, file.file)
	}
	if err != nil {
		return err
	}
	continues, err := f.resume(file, known)
	if err == nil && continues {
		err = f.pump(ctx, file)
	}
	switch {
	case gone(err):
		f.live = nil
		return errors.Join(file.file.Close(), f.drainRotated(ctx))
	case err == nil && (!continues || known.State == runs.Loaded && file.rows < known.Rows):
		return errSameStart
	}
	return err
}

// gone reports whether a file was rotated away while it was looked at.
func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errTruncated) }

func (f *follower) findLoad(ctx context.Context, id string) (runs.Load, error) {
	return client.Retry(ctx, f.Client, func() (runs.Load, error) { return f.Client.FindLoad(ctx, f.Dataset, id) })
}

// resume moves a file on to where its id has got. It reports false if the file is too short for that.
func (f *follower) resume(file *feed, known runs.Load) (bool, error) {
	if file.place = f.places[file.id]; file.place == nil {
		file.place = &place{}
		if known.State == runs.Loaded {
			file.load = known
		}
		f.places[file.id], f.order = file.place, append(f.order, file.place)
		return true, nil
	}
	mark, err := file.skip(file.offset)
	if err == nil && mark != nil && !bytes.Equal(mark, file.mark) {
		err = errSameStart
	}
	return mark != nil || file.offset == 0, err
}

// pollRotated reads on in the files that have lost the name, and closes those that their writers have left.
func (f *follower) pollRotated(ctx context.Context) error {
	for _, file := range slices.Clone(f.rotated) {
		err := f.pump(ctx, file)
		if f.live != nil {
			file.quiet++
		}
		if err == nil && file.quiet <= lingerPolls {
			continue
		}
		if err == nil {
			err = f.finish(ctx, file)
		}
		if err != nil && !gone(err) {
			return fmt.Errorf("in its rotated part %s: %w", file.name, err)
		}
		f.rotated = slices.DeleteFunc(f.rotated, func(other *feed) bool { return other == file })
		if err := file.file.Close(); err != nil {
			return err
		}
	}
	return nil
}

// finish deals with a last record that has no line break.
func (f *follower) finish(ctx context.Context, file *feed) error {
	file.finished = true
	switch {
	case len(bytes.TrimSpace(file.pending)) == 0:
	case file.complete(file.pending):
		return f.append(ctx, file, len(file.pending))
	default:
		f.Warn("%s was rotated within a record, which is left out: %.200q", f.path, file.pending)
	}
	return nil
}
