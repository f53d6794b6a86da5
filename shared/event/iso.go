package event

import "time"

const (
	microsPerSecond = 1_000_000
	secondsPerDay   = 24 * 60 * 60
)

// isoReader reads ISO 8601 dates and times.
type isoReader struct {
	zone *time.Location // of times without an offset

	// Neighbouring events mostly share their date.
	hasDate  bool
	date     [10]byte
	midnight int64
}

// read returns microseconds since 1970. Further digits are dropped, which rounds towards the past.
func (r *isoReader) read(text []byte) (int64, bool) {
	if len(text) < len(r.date) {
		return 0, false
	}
	if date := (*[10]byte)(text); (*date != r.date || !r.hasDate) && !r.setDate(date) {
		return 0, false
	}
	if len(text) == len(r.date) {
		return instant(r.midnight, r.zone) * microsPerSecond, true
	}
	if len(text) < len("2006-01-02T15:04") || text[10]|0x20 != 't' && text[10] != ' ' || text[13] != ':' {
		return 0, false
	}
	hour, minute, second, micros, rest := twoDigits(text[11:]), twoDigits(text[14:]), 0, 0, text[16:]
	if len(rest) >= 3 && rest[0] == ':' {
		second, rest = twoDigits(rest[1:]), rest[3:]
		if len(rest) >= 2 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]) {
			micros, rest = readFraction(rest[1:])
		}
	}
	if endOfDay := hour == 24 && minute|second|micros == 0; hour > 23 && !endOfDay || minute > 59 || second > 59 {
		return 0, false
	}
	seconds := r.midnight + int64(hour*3600+minute*60+second)
	switch {
	case len(rest) == 0:
		seconds = instant(seconds, r.zone)
	case len(rest) > 1 || rest[0] != 'Z':
		offset, ok := readOffset(rest)
		if !ok {
			return 0, false
		}
		seconds -= int64(offset)
	}
	return seconds*microsPerSecond + int64(micros), true
}

func (r *isoReader) setDate(date *[10]byte) bool {
	century, year, month, day := twoDigits(date[:]), twoDigits(date[2:]), twoDigits(date[5:]), twoDigits(date[8:])
	if date[4] != '-' || date[7] != '-' || century > 99 || year > 99 || month < 1 || month > 12 || day < 1 || day > 31 {
		return false
	}
	midnight := time.Date(100*century+year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if day > 28 && midnight.Day() != day {
		return false
	}
	r.hasDate, r.date, r.midnight = true, *date, midnight.Unix()
	return true
}

// twoDigits returns 100 unless text starts with two digits.
func twoDigits(text []byte) int {
	if len(text) < 2 || !isDigit(text[0]) || !isDigit(text[1]) {
		return 100
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

func readFraction(text []byte) (micros int, rest []byte) {
	i := 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		if i < 6 {
			micros = micros*10 + int(text[i]-'0')
		}
	}
	return micros * int(powersOfTen[max(6-i, 0)]), text[i:]
}

// readOffset reads Z, UTC, ±hh, ±hhmm, ±hh:mm or ±hh:mm:ss, after an optional space, as seconds.
func readOffset(text []byte) (int, bool) {
	if text[0] == ' ' {
		text = text[1:]
	}
	if string(text) == "Z" || string(text) == "z" || string(text) == "UTC" {
		return 0, true
	}
	var minutes, seconds int
	switch {
	case len(text) == 3:
	case len(text) == 5:
		minutes = twoDigits(text[3:])
	case len(text) == 6 && text[3] == ':':
		minutes = twoDigits(text[4:])
	case len(text) == 9 && text[3] == ':' && text[6] == ':':
		minutes, seconds = twoDigits(text[4:]), twoDigits(text[7:])
	default:
		return 0, false
	}
	hours := twoDigits(text[1:])
	offset := hours*3600 + minutes*60 + seconds
	if text[0] == '-' {
		offset = -offset
	}
	return offset, (text[0] == '+' || text[0] == '-') && hours < 24 && minutes < 60 && seconds < 60
}

// instant returns the second at which the clocks of zone show wall. As in DuckDB, a
// repeated time is the later of the two, and a skipped time has the offset from
// before the change. time.Date promises neither.
func instant(wall int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return wall
	}
	if after := offsetAt(wall+secondsPerDay, zone); offsetAt(wall-after, zone) == after {
		return wall - after
	}
	return wall - offsetAt(wall-secondsPerDay, zone)
}

func offsetAt(second int64, zone *time.Location) int64 {
	_, offset := time.Unix(second, 0).In(zone).Zone()
	return int64(offset)
}
