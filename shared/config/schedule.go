package config

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/millrace/millrace/shared/calendar"
)

const defaultScheduleText = "*/15 * * * *"

// Schedule says when batch runs start. Its zero value is manual.
type Schedule struct {
	Text  string
	every time.Duration      // of @every
	spec  *cron.SpecSchedule // of a cron line; always set to UTC
	zone  *time.Location
}

var _ cron.Schedule = Schedule{}

// Manual reports whether runs start only on request.
func (s Schedule) Manual() bool { return s.spec == nil && s.every == 0 }

// Next returns the first start later than after, in UTC, or the zero time if there is none.
//
// @every counts from 1970, so a restart does not move it. A time of day that a
// clock change skips starts at the change, and one that is repeated starts
// once; a schedule for every hour of the day keeps its pace through both.
func (s Schedule) Next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	switch {
	case s.Manual():
		return time.Time{}
	case s.every > 0:
		step := s.every.Microseconds()
		return time.UnixMicro(calendar.Floor(after.UnixMicro(), step) + step).UTC()
	case s.spec.Hour&everyHour == everyHour:
		local := *s.spec
		local.Location = s.zone
		return local.Next(after).UTC()
	}
	reading := time.UnixMicro(calendar.Reading(after.UnixMicro(), s.zone))
	for {
		if reading = s.spec.Next(reading); reading.IsZero() {
			return time.Time{}
		}
		if next := time.UnixMicro(calendar.Reach(reading.UnixMicro(), s.zone)); next.After(after) {
			return next.UTC()
		}
	}
}

// ParseSchedule reads `manual`, `@every DURATION`, a descriptor such as
// `@daily`, or five cron fields (six with seconds first). It is in UTC unless
// it starts with CRON_TZ=ZONE.
func ParseSchedule(text string) (Schedule, error) {
	s := Schedule{Text: text, zone: time.UTC}
	if err := s.parse(strings.Fields(text)); err != nil {
		return Schedule{}, fmt.Errorf("cannot use schedule %.100q: %w", text, err)
	}
	return s, nil
}

func (s *Schedule) parse(words []string) (err error) {
	// The library never sees the zone: it panics on one that stands alone, and takes Local.
	if len(words) > 0 {
		if prefix, name, found := strings.Cut(words[0], "="); found && (prefix == "CRON_TZ" || prefix == "TZ") {
			if s.zone, err = calendar.Zone(name); err != nil {
				return err
			}
			words = words[1:]
		}
	}
	line := strings.Join(words, " ")
	if line == "manual" {
		return nil
	}
	if interval, found := strings.CutPrefix(line, "@every "); found {
		if s.every, err = parseDuration(interval); err == nil && s.every < time.Second {
			return errors.New("use an interval of at least 1s")
		}
		return err
	}
	s.spec, err = parseCron(line)
	return err
}

func parseCron(line string) (*cron.SpecSchedule, error) {
	const remedy = "write minute, hour, day, month and weekday (0 is Sunday) as in \"" + defaultScheduleText +
		"\", or \"@hourly\", \"@every 10m\" or manual"
	if strings.Contains(line, "=") {
		return nil, errors.New("give at most one zone, in front, as in \"CRON_TZ=Europe/Berlin 30 2 * * *\"")
	}
	fields := cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor
	schedule, err := cron.NewParser(fields).Parse(line)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, remedy)
	}
	spec, ok := schedule.(*cron.SpecSchedule)
	// A field that is only a comma parses, and matches nothing.
	if !ok || min(spec.Second, spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow) == 0 {
		return nil, errors.New("a field is empty; " + remedy)
	}
	spec.Location = time.UTC
	if spec.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("that day never comes; choose one that the month has, or write manual")
	}
	return spec, nil
}

func readSchedule(n node, fallback Schedule) Schedule { return parsed(n, ParseSchedule, fallback) }

func defaultSchedule() Schedule {
	s, _ := ParseSchedule(defaultScheduleText) // a constant that parses
	return s
}
