package expr

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // zones must not depend on the machine having them

	"github.com/millrace/millrace/shared/column"
)

func timeFunctions() family {
	members := family{
		"now current_timestamp": arity(0, 0, clock(zonedType)),
		"today current_date":    arity(0, 0, clock(dateType)),
		"date":                  arity(1, 1, func(c *call) *node { return c.cast(c.at, c.args[0], dateType) }),
		"date_part datepart":    arity(2, 2, datePart),
		"date_trunc datetrunc":  arity(2, 2, dateTrunc),
		"date_diff datediff":    arity(3, 3, dateDiff),
		"time_bucket":           arity(2, 3, timeBucket),
		"timezone":              arity(2, 2, timezone),
		"dayname":               overloads(pure1(func(t time.Time) string { return t.Weekday().String() })),
		"monthname":             overloads(pure1(func(t time.Time) string { return t.Month().String() })),
		"last_day": overloads(pure1(func(t time.Time) time.Time {
			return time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC)
		}).giving(dateType)),
		"make_date":      overloads(try3(makeDate).giving(dateType)),
		"make_timestamp": overloads(fromEpoch(1)),
		"to_timestamp":   overloads(try1(fromSeconds).giving(zonedType)),
		"epoch": overloads(
			pure1(func(micros int64) float64 { return float64(micros) / microsPerSecond }).taking(timestampType),
			pure1(intervalSeconds)),
		"epoch_ms": overloads(append(toEpoch(3), fromEpoch(1000))...),
		"epoch_us": overloads(toEpoch(0)...),
	}
	for name := range strings.FieldsSeq(`microsecond millisecond second minute hour day dayofmonth dayofweek weekday
		isodow dayofyear week weekofyear isoyear yearweek month quarter year decade century`) {
		members[name] = overloads(partOverloads(unitName(name))...)
	}
	return members
}

func clock(t valueType) function {
	return func(c *call) *node {
		if c.scope.Now.IsZero() {
			return c.fail(c.at, "%s cannot be used here, as a stored result must not depend on when it was computed", c.name)
		}
		return c.cast(c.at, intNode(zonedType, c.scope.Now.UnixMicro()), t)
	}
}

func partOverloads(name string) (candidates []overload) {
	if part := timePart(name); part != nil {
		candidates = append(candidates, try1(func(micros int64) (int64, error) { return int64(part(toTime(micros))), nil }).taking(timestampType).steady(0, stepOf(name)))
	}
	if part := intervalPart(name); part != nil {
		candidates = append(candidates, pure1(part))
	}
	return candidates
}

// datePart needs a constant, since the part decides the result's type.
func datePart(c *call) *node {
	name := c.constantText(0)
	if strings.EqualFold(name, "epoch") {
		return c.invoke(c.at, "epoch", c.args[1])
	}
	candidates := partOverloads(unitName(name))
	if len(candidates) == 0 {
		return c.fail(c.args[0].at, "cannot use %.80q in %s: %v", name, c.name, errUnknownPart)
	}
	c.args = c.args[1:]
	return c.pick(candidates...)
}

// stepOf returns a length of time at whose multiples alone a part of a time changes, or a unit begins.
func stepOf(name string) int64 { return cmp.Or(unitNamed(name).micros, microsPerDay) }

func dateTrunc(c *call) *node {
	step := int64(1)
	if unit := c.args[0]; unit.isTextLiteral() {
		step = stepOf(unitName(c.constantText(0)))
	}
	return c.pick(settingFirst(c, func(name string) (func(int64) (int64, error), error) {
		unit, err := parseUnit(name)
		return func(micros int64) (int64, error) { return defaultBucket(unit, micros) }, err
	}).taking(stringType, timestampType).giving(timestampType).steady(1, step))
}

func dateDiff(c *call) *node {
	parse := setting(c, 0, parseUnit)
	return c.pick(try3(func(name string, from, to int64) (int64, error) {
		unit, err := parse(name)
		if err != nil {
			return 0, err
		}
		return boundaries(unit, from, to)
	}).taking(stringType, timestampType, timestampType))
}

func timeBucket(c *call) *node {
	withOffset := func(width interval, micros int64, offset interval) (_ int64, err error) {
		if micros, err = shiftBack(micros, offset); err != nil {
			return 0, err
		}
		if micros, err = defaultBucket(width, micros); err != nil {
			return 0, err
		}
		return shift(micros, offset)
	}
	start := c.pick(
		try2(defaultBucket).taking(intervalType, timestampType).giving(timestampType),
		try3(bucket).taking(intervalType, timestampType, timestampType).giving(timestampType),
		try3(withOffset).taking(intervalType, timestampType, intervalType).giving(timestampType))
	if c.args[1].t == dateType && (len(c.args) == 2 || !c.args[2].t.is(column.KindTimestamp)) {
		return c.cast(c.at, start, dateType)
	}
	return start
}

func loadZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, errors.New("it is not an IANA time zone such as 'Europe/Berlin'")
	}
	return zone, nil
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// instantOf returns when a zone's clocks show a time. One that they show twice
// is the later; one that they skip is read with the offset before the change.
func instantOf(shown time.Time, zone *time.Location) time.Time {
	after := offsetAt(shown.Add(24*time.Hour), zone)
	if instant := shown.Add(-after); offsetAt(instant, zone) == after {
		return instant
	}
	return shown.Add(-offsetAt(shown.Add(-24*time.Hour), zone))
}

// timezone turns an instant into a zone's clock time, or a clock time into an instant.
func timezone(c *call) *node {
	from, to := timestampType, zonedType
	if t := c.args[1].t; t == zonedType {
		from, to = to, from
	}
	return c.pick(settingFirst(c, func(name string) (func(time.Time) (time.Time, error), error) {
		zone, err := loadZone(name)
		return func(t time.Time) (time.Time, error) {
			if from == zonedType {
				return t.Add(offsetAt(t, zone)), nil
			}
			return instantOf(t, zone), nil
		}, err
	}).taking(stringType, from).giving(to))
}

func fromSeconds(seconds float64) (int64, error) {
	micros := math.RoundToEven(seconds * microsPerSecond)
	return int64(micros), overflowIf(math.Abs(micros) >= 0x1p63)
}

func fromEpoch(unit int64) overload {
	return try1(func(count int64) (int64, error) { return multiplyInts(count, unit) }).giving(timestampType)
}

// toEpoch counts in microseconds less some digits.
func toEpoch(dropped int) []overload {
	return []overload{
		pure1(func(micros wide) wide { return dropDigits(micros, dropped, halfAway) }).taking(timestampType).giving(bigintType),
		try1(func(i interval) (wide, error) { return wholeQuotient(i.length(), powersOfTen[dropped]) }).giving(bigintType),
	}
}

// intervalSeconds counts a year as 365.25 days.
func intervalSeconds(i interval) float64 {
	years := i.months / 12
	days := years*365 + i.months%12*daysPerMonth + i.days
	return float64(days*86400+years*21600) + float64(i.micros)/microsPerSecond
}
