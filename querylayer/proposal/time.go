package proposal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/view"
)

// timeChoice is a dataset's time, and what the user should know of how it was found.
type timeChoice struct {
	schema.Time
	datesOnly bool
	notes     []string
}

// candidate is a path that holds times.
type candidate struct {
	*values
	readings []reading // those that fit the most events; several mean that the sample does not tell
}

// rank is lower for a path that is more likely the time of the event.
func (c candidate) rank() int {
	name := strings.Join(wordsOf(c.path[strings.LastIndexByte(c.path, '.')+1:]), "_")
	switch {
	case vocabulary("time timestamp ts datetime event_time event_timestamp event_ts occurred_at").has(name) && !strings.Contains(c.path, "."):
		return 0
	case vocabulary("birth birthday birthdate dob updated modified expires expiry due end ended finished closed dropoff").in(c.path):
		return 4
	case c.readings[0].datesOnly:
		return 3
	case strings.Contains(c.path, "."):
		return 2
	}
	return 1
}

func chooseTime(ctx context.Context, s *survey, o Options) (timeChoice, error) {
	if _, err := schema.NewTime("time", o.File.TimeFormat, o.Timezone); err != nil {
		return timeChoice{}, problem.Invalid("%v", err)
	}
	candidates, err := findCandidates(ctx, s, o)
	if err != nil {
		return timeChoice{}, err
	}
	// A path that a twentieth of the events lack comes after all that are complete.
	patchy := func(c candidate) int { return min((s.rows-c.readings[0].fits)*20/s.rows, 1) }
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(patchy(a), patchy(b)), cmp.Compare(a.rank(), b.rank()))
	})
	best := candidates[0]
	if len(best.readings) > 1 {
		var choices []string
		for _, r := range best.readings {
			choices = append(choices, fmt.Sprintf("--time-format '%s' if it is %s", r.format, r.example.Format("2 January 2006")))
		}
		return timeChoice{}, problem.Invalid("cannot tell the format of the time %q, as no value of the sample settles it: for %q, give %s",
			best.path, best.readings[0].exampleText, strings.Join(choices, ", or "))
	}
	r := best.readings[0]
	choice := timeChoice{datesOnly: r.datesOnly}
	if choice.Time, err = schema.NewTime(best.path, r.format, o.Timezone); err != nil {
		return timeChoice{}, problem.Invalid("%v", err)
	}
	if len(candidates) > 1 {
		choice.note("the time is %q, and cannot be changed once events are stored; for another (%s), give --time", best.path, listPaths(candidates[1:]))
	}
	if r.format != schema.ISO && o.File.TimeFormat == "" {
		choice.note("the time is read as %s, which fits the sample best: it then runs from %s to %s; for another format, give --time-format",
			r.format, dayName(r.extent.From), dayName(r.extent.To-1))
	}
	if r.local && o.Timezone == "" {
		choice.note("times without an offset are read as UTC; for another zone, give --timezone")
	}
	if r.datesOnly && slices.ContainsFunc(s.paths, func(v *values) bool { return len(v.first) > 0 && all(v.first, timeOfDay.MatchString) }) {
		choice.note("%q holds only dates; a time of day in a column of its own is not joined to it", best.path)
	}
	return choice, nil
}

func (t *timeChoice) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func dayName(instant int64) string { return calendar.DayName(calendar.Floor(instant, calendar.Day)) }

func listPaths(candidates []candidate) string {
	const most = 5
	var paths []string
	for _, c := range candidates[:min(len(candidates), most)] {
		paths = append(paths, fmt.Sprintf("%q", c.path))
	}
	return strings.Join(paths, ", ")
}

// findCandidates returns at least one.
func findCandidates(ctx context.Context, s *survey, o Options) ([]candidate, error) {
	var paths []string
	for _, v := range s.paths {
		if v.present > 0 {
			paths = append(paths, v.path)
		}
	}
	if o.Time != "" {
		return namedCandidate(s, o, paths)
	}
	var candidates []candidate
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		v := s.byPath[path]
		readings := s.readingsOf(v, o.File.TimeFormat)
		// Any number of the right size passes for a time, so more must speak for it.
		if o.File.TimeFormat == "" && len(readings) > 0 && plainNumber.MatchString(readings[0].exampleText) &&
			(!timeWords.in(path) || readings[0].extent.From < time.Date(1990, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro()) {
			continue
		}
		if len(readings) > 0 && readings[0].fits*2 > s.rows {
			candidates = append(candidates, candidate{v, readings})
		}
	}
	if list := slices.IndexFunc(s.paths, func(v *values) bool { return v.compound > 0 }); len(candidates) == 0 && s.rows == 1 && list >= 0 {
		return nil, problem.Invalid("cannot find a time in the sample's only event: %.300s; or name its key with --time", eventfile.Unwrapping(s.paths[list].path))
	}
	if len(candidates) == 0 {
		return nil, problem.Invalid("cannot find the events' time among the keys %.300q: name its key with --time, and its format with --time-format", paths)
	}
	return candidates, nil
}

func namedCandidate(s *survey, o Options, paths []string) ([]candidate, error) {
	at := slices.Index(paths, o.Time)
	if at < 0 {
		at = slices.IndexFunc(paths, func(path string) bool { return strings.EqualFold(path, o.Time) })
	}
	if at < 0 {
		return nil, problem.Invalid("cannot use --time: %.1000s", view.Unknown("key with values named", o.Time, paths))
	}
	v := s.byPath[paths[at]]
	readings := s.readingsOf(v, o.File.TimeFormat)
	if len(readings) == 0 {
		return nil, problem.Invalid("cannot read %.80q, a value of %q, as a time in %s: give --time-format iso, epoch_s, epoch_ms, epoch_us, epoch_ns, "+
			"or a strftime pattern such as '%%d/%%m/%%Y %%H:%%M'", v.first[0], v.path, cmp.Or(o.File.TimeFormat, "any usual format"))
	}
	return []candidate{{v, readings}}, nil
}
