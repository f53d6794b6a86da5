package config

import (
	"fmt"
	"strings"
	"time"
)

// Housekeeping says how often the store is tidied, and what tidying spares.
type Housekeeping struct {
	Every         time.Duration
	Grace         time.Duration // for which a file outlives the last reference to it
	KeepSnapshots time.Duration // for which a snapshot is kept; with 0, only the newest is
}

func readHousekeeping(n node) Housekeeping {
	s := n.section("every", "grace", "keep_snapshots")
	return Housekeeping{
		Every:         parsed(s.get("every"), parseDuration, 10*time.Minute),
		Grace:         parsed(s.get("grace"), parseDuration, time.Hour),
		KeepSnapshots: parsed(s.get("keep_snapshots"), parseDurationOrZero, 48*time.Hour),
	}
}

// Retention says for how long a dataset's raw events and its views are kept;
// 0 is for ever. Views are kept at least as long as events.
type Retention struct {
	Events, Views time.Duration
}

func readRetention(n node) Retention {
	s := n.section("events", "views")
	views := parsed(s.get("views"), parseLifetime, 0)
	r := Retention{Events: parsed(s.get("events"), parseLifetime, views), Views: views}
	if r.Views != 0 && (r.Events == 0 || r.Events > r.Views) {
		s.get("views").fail("views cannot expire before the events that they are computed from; lengthen it, or shorten `events`")
	}
	return r
}

func parseLifetime(text string) (time.Duration, error) {
	if strings.EqualFold(text, "forever") {
		return 0, nil
	}
	lifetime, err := parseDurationOrZero(text)
	if err != nil {
		return 0, fmt.Errorf("cannot read %.80q as a retention: write days or weeks, as in 90d or 52w, or forever", text)
	}
	return lifetime, nil
}
