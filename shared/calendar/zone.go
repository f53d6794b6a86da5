package calendar

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // zones must work on a host that has no zone files
)

// Names in lower case, such as "localtime" and "right/UTC", are files of the
// host and not IANA zones.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,31}(/[A-Z][\w+-]{0,31}){0,2}$`)

// Zone returns the IANA zone of that name, or UTC for "". It refuses "Local",
// because an answer must not depend on the host. A call takes some microseconds.
func Zone(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if name != "Local" && zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("unknown time zone %.80q: use an IANA name with its capitals, such as Europe/Berlin or UTC", name)
}

func orUTC(zone *time.Location) *time.Location {
	if zone == nil {
		return time.UTC
	}
	return zone
}

// AppendTime appends t in RFC 3339, with the zone's offset and as many digits
// of a second as it needs.
//
// RFC 3339 cannot spell an offset with seconds, such as Monrovia's -00:44:30
// until 1972. That is rounded up to a minute and the clock reading moves with
// it, so the instant stays exact and a local midnight keeps its date.
func AppendTime(dst []byte, t int64, zone *time.Location) []byte {
	local := time.UnixMicro(t).In(orUTC(zone))
	if _, offset := local.Zone(); offset%60 != 0 {
		local = local.In(time.FixedZone("", int(Floor(int64(offset), 60))+60))
	}
	return local.AppendFormat(dst, time.RFC3339Nano)
}

// Reading returns what the clocks of zone show at t, as the instant at which
// UTC clocks show the same.
func Reading(t int64, zone *time.Location) int64 { return clock{zone: orUTC(zone)}.reading(t) }

// Reach returns the first instant at which the clocks of zone show reading or later.
func Reach(reading int64, zone *time.Location) int64 { return clock{zone: orUTC(zone)}.reach(reading) }
