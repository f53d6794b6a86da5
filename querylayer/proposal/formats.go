package proposal

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-faster/jx"
	"github.com/itchyny/timefmt-go"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/schema"
)

// reading is what one format makes of the values at a path.
type reading struct {
	format      string
	fits        int // events
	extent      calendar.Span
	datesOnly   bool
	local       bool // the dataset's timezone matters
	exampleText string
	example     time.Time
}

var (
	timeOfDay = regexp.MustCompile(`^\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?$`)
	dateLike  = regexp.MustCompile(`^[\w ,.:/+-]{6,48}$`)
	datePart  = regexp.MustCompile(`%[dmbBYy]`)
)

// readingsOf returns the readings that fit the most events, one for each meaning. A given format is the only one tried.
func (s *survey) readingsOf(v *values, given string) (best []reading) {
	formats := []string{given}
	if given == "" {
		formats = formatsFor(s, v.first)
	}
	for _, format := range formats {
		r := s.read(v, format)
		switch {
		case r.fits == 0:
		case len(best) == 0 || r.fits > best[0].fits:
			best = []reading{r}
		case r.fits == best[0].fits && !slices.ContainsFunc(best, func(other reading) bool { return meaning(other.format) == meaning(format) }):
			best = append(best, r)
		}
	}
	return best
}

// meaning is the same for formats that differ only in what they tolerate: it is the order of a date's parts, or an epoch's unit.
func meaning(format string) string {
	if format == schema.ISO {
		return "%y%m%d"
	}
	order := strings.ToLower(strings.Join(datePart.FindAllString(format, -1), ""))
	return cmp.Or(strings.ReplaceAll(order, "%b", "%m"), format)
}

// formatsFor returns the usual formats in which any of a few values could be a time.
func formatsFor(s *survey, probes []string) []string {
	var formats []string
	for _, probe := range probes {
		probe, _ = s.typed(probe)
		switch {
		case !dateLike.MatchString(probe) || hasNoDigit(probe):
		case plainNumber.MatchString(probe):
			for _, unit := range []string{schema.EpochSeconds, schema.EpochMillis, schema.EpochMicros, schema.EpochNanos} {
				if _, fits := s.clock(unit, "")(probe); fits {
					formats = append(formats, unit)
				}
			}
			// Nothing sets the parts of these apart, so each has all its digits.
			if pattern, ok := map[int]string{8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}[len(probe)]; ok {
				formats = append(formats, pattern)
			}
		default:
			formats = append(append(formats, schema.ISO), patternsFor(probe)...)
		}
	}
	var distinct []string
	for _, format := range formats {
		if !slices.Contains(distinct, format) {
			distinct = append(distinct, format)
		}
	}
	return distinct
}

// patternsFor returns the patterns that read text, with the day and the month in both orders if in either:
// a single value that fits only one must not keep the other from being counted.
func patternsFor(text string) (patterns []string) {
	dates := []string{
		"%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y", "%d/%b/%Y", "%a, %d %b %Y", "%a %b %d %Y", "%Y%m%d",
	}
	for _, separator := range []string{"/", ".", "-"} {
		for _, date := range []string{"%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d"} {
			dates = append(dates, strings.ReplaceAll(date, "/", separator))
		}
	}
	clocks := []string{"", "T%H%M%SZ", "T%H%M%S"}
	if strings.Contains(text, ":") {
		clocks = clockPatterns()
	}
	whole := []string{"%a %b %d %H:%M:%S %z %Y", "%a %b %e %H:%M:%S %Y"}
	for _, date := range dates {
		for _, clock := range clocks {
			whole = append(whole, date+clock)
		}
	}
	swap := strings.NewReplacer("%d", "%m", "%m", "%d")
	for _, pattern := range whole {
		if _, err := timefmt.Parse(text, pattern); err != nil {
			continue
		}
		if patterns = append(patterns, pattern); strings.Contains(pattern, "%m") && !strings.HasPrefix(strings.ToLower(pattern), "%y") {
			patterns = append(patterns, swap.Replace(pattern))
		}
	}
	return patterns
}

func clockPatterns() (clocks []string) {
	for _, joint := range []string{" ", "T", ", ", ":"} {
		for _, clock := range []string{"%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p"} {
			for _, zone := range []string{"", " %z", "%z", " GMT", " UTC"} {
				clocks = append(clocks, joint+clock+zone)
			}
		}
	}
	return clocks
}

// read gives each value to the decoder that will read the events, so that its rules decide what fits.
func (s *survey) read(v *values, format string) reading {
	r := reading{format: format, datesOnly: true}
	inUTC := s.clock(format, "")
	for text, count := range v.scalars {
		instant, ok := inUTC(text)
		if !ok {
			continue
		}
		r.fits, r.extent = r.fits+count, r.extent.Hull(calendar.Span{From: instant, To: instant + 1})
		r.datesOnly = r.datesOnly && instant%calendar.Day == 0
		if r.exampleText == "" || text > r.exampleText {
			r.exampleText, r.example = text, time.UnixMicro(instant).UTC()
		}
	}
	elsewhere, _ := s.clock(format, "Asia/Tokyo")(r.exampleText)
	r.local = elsewhere != r.example.UnixMicro()
	return r
}

// clock returns a reader of times in a format and zone.
func (s *survey) clock(format, zone string) func(text string) (instant int64, ok bool) {
	const key = "time"
	decoder, err := event.NewDecoder(schema.Schema{Time: schema.Time{Column: key, Path: key, Format: format, Timezone: zone}})
	var object jx.Encoder
	return func(text string) (int64, bool) {
		text, _ = s.typed(text)
		object.Reset()
		object.Obj(func(e *jx.Encoder) { e.Field(key, func(e *jx.Encoder) { e.Str(text) }) })
		if err != nil || decoder.Decode(object.Bytes()) != nil {
			return 0, false
		}
		defer decoder.Reset()
		return decoder.Block().Columns[0].Int(0), true
	}
}
