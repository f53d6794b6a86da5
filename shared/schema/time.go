package schema

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // zones must resolve on hosts that have no zone files
	"unicode/utf8"

	"github.com/itchyny/timefmt-go"
)

// The named time formats. Any other format is a strftime pattern.
const (
	ISO          = "iso"
	EpochSeconds = "epoch_s"
	EpochMillis  = "epoch_ms"
	EpochMicros  = "epoch_us"
	EpochNanos   = "epoch_ns"
)

// Time says where an event's time is and how it is spelled.
type Time struct {
	Column   string `json:"column"`
	Path     string `json:"path"`
	Format   string `json:"format,omitempty"`   // "" is ISO
	Timezone string `json:"timezone,omitempty"` // of times without an offset; "" is UTC
}

// NewTime returns a valid Time whose column is named after field, or "time"
// if field cannot name a column.
func NewTime(field, format, timezone string) (Time, error) {
	t := Time{Column: field, Path: field, Format: format, Timezone: timezone}
	if !identifier.MatchString(field) {
		t.Column = "time"
	}
	if format == ISO {
		t.Format = ""
	}
	if timezone == "UTC" {
		t.Timezone = ""
	}
	if err := t.validate(); err != nil {
		return Time{}, err
	}
	return t, nil
}

// Location returns the zone of times that have no offset.
func (t Time) Location() (*time.Location, error) {
	zone, err := time.LoadLocation(t.Timezone)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("cannot use time zone %q: use an IANA name such as Europe/Berlin or UTC", t.Timezone)
	}
	return zone, nil
}

func (t Time) validate() error {
	if t.Path == "" || !utf8.ValidString(t.Path) || !identifier.MatchString(t.Column) {
		return errors.New("cannot declare the time: name the key that holds it, as in `time: placed_at`")
	}
	if _, err := t.Location(); err != nil {
		return err
	}
	switch t.Format {
	case "", ISO, EpochSeconds, EpochMillis, EpochMicros, EpochNanos:
		return nil
	}
	if err := validatePattern(t.Format); err != nil {
		return fmt.Errorf("cannot use time format %q: %w", t.Format, err)
	}
	return nil
}

var directive = regexp.MustCompile(`%:*.`)

// uses reports whether the pattern has a directive that ends in one of the letters.
func uses(pattern, letters string) bool {
	return strings.ContainsAny(strings.Join(directive.FindAllString(pattern, -1), ""), letters)
}

// PatternHasOffset reports whether Format is a pattern that gives an instant, and so needs no Timezone.
func (t Time) PatternHasOffset() bool { return uses(t.Format, "zs") }

// validatePattern requires that a time written in the pattern reads back as the same day.
func validatePattern(pattern string) error {
	if !strings.Contains(pattern, "%") {
		return errors.New("use iso, epoch_s, epoch_ms, epoch_us, epoch_ns, or a strftime pattern such as %d/%m/%Y %H:%M:%S")
	}
	if uses(pattern, "Z+") && !uses(pattern, "z") {
		return errors.New("zone abbreviations such as CST are ambiguous; use %z for an offset, or spell the abbreviation out in the pattern and set `timezone`")
	}
	if uses(pattern, "GgUVW") {
		return errors.New("week numbers are not read; give the date as %Y with %m and %d, or with %j")
	}
	sample := time.Date(2021, time.November, 23, 17, 38, 49, 0, time.UTC)
	read, err := timefmt.Parse(timefmt.Format(sample, pattern), pattern)
	if err != nil {
		return fmt.Errorf("%w; use strftime directives such as %%Y %%m %%d %%H %%M %%S %%f %%z", errors.Unwrap(err))
	}
	if read.Format(time.DateOnly) != sample.Format(time.DateOnly) {
		return errors.New("it does not give a whole date; include the year, month and day (%Y, %m, %d)")
	}
	return nil
}
