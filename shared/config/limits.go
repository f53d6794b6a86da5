package config

import "time"

// Archive says when waiting events are written to master data: as soon as
// there are MaxEvents of them, or the oldest has waited for MaxAge.
type Archive struct {
	MaxEvents int
	MaxAge    time.Duration
}

func readArchive(n node) Archive {
	s := n.section("max_events", "max_age")
	return Archive{
		MaxEvents: parsed(s.get("max_events"), parseCount, 1_000_000),
		MaxAge:    parsed(s.get("max_age"), parseDuration, 30*time.Second),
	}
}

// Memory holds the budgets of the layers, in bytes.
type Memory struct {
	Serving, Speed, Recompute, Query int64
}

func readMemory(n node) Memory {
	s := n.section("serving", "speed", "recompute", "query")
	return Memory{
		Serving:   parsed(s.get("serving"), parseSize, 512<<20),
		Speed:     parsed(s.get("speed"), parseSize, 256<<20),
		Recompute: parsed(s.get("recompute"), parseSize, 256<<20),
		Query:     parsed(s.get("query"), parseSize, 1<<30),
	}
}

// Query holds the limits past which a query fails.
type Query struct {
	Timeout time.Duration
	MaxLag  time.Duration // of the speed layer behind the log
	MaxRows int
}

func readQuery(n node) Query {
	s := n.section("timeout", "max_lag", "max_rows")
	return Query{
		Timeout: parsed(s.get("timeout"), parseDuration, time.Minute),
		MaxLag:  parsed(s.get("max_lag"), parseDuration, 5*time.Second),
		MaxRows: parsed(s.get("max_rows"), parseCount, 1_000_000),
	}
}
