package eventlog

import "maps"

// Counts says what a stretch of the log held.
type Counts struct {
	Events     int64 `json:"events"`
	Rejected   int64 `json:"rejected,omitempty"`
	Tombstones int64 `json:"tombstones,omitempty"`
	Lost       int64 `json:"lost,omitempty"` // offsets that expired unread
	// LostBefore is the offset after the last lost one. Only a Progress keeps it, for each stream.
	LostBefore int64 `json:"lost_before,omitempty"`
}

// Plus returns the counts of both stretches.
func (c Counts) Plus(o Counts) Counts {
	return Counts{Events: c.Events + o.Events, Rejected: c.Rejected + o.Rejected, Tombstones: c.Tombstones + o.Tombstones, Lost: c.Lost + o.Lost}
}

// Progress is a cut, with the counts of everything before it. Offsets have
// gaps, so counts cannot be had by subtracting them.
type Progress struct {
	Cut    Cut               `json:"cut"`
	Counts map[Stream]Counts `json:"counts"`
}

// Clone returns a copy that may be advanced.
func (p Progress) Clone() Progress {
	out := Progress{Cut: Cut{}, Counts: map[Stream]Counts{}}
	maps.Copy(out.Cut, p.Cut)
	maps.Copy(out.Counts, p.Counts)
	return out
}

// Advance moves p past the batch that follows it.
func (p Progress) Advance(b *Batch) {
	counts := p.Counts[b.Stream].Plus(b.Counts)
	if counts.LostBefore = p.Counts[b.Stream].LostBefore; b.Counts.Lost > 0 {
		counts.LostBefore = b.Next
	}
	p.Cut[b.Stream], p.Counts[b.Stream] = b.Next, counts
}

// CatchUp moves p to other in each stream where other is ahead.
func (p Progress) CatchUp(other Progress) {
	for stream, next := range other.Cut {
		if next > p.Cut[stream] {
			p.Cut[stream], p.Counts[stream] = next, other.Counts[stream]
		}
	}
}

// Total returns the counts of all streams.
func (p Progress) Total() Counts {
	var total Counts
	for _, c := range p.Counts {
		total = total.Plus(c)
	}
	return total
}

// Only returns the progress of some streams.
func (p Progress) Only(keep func(Stream) bool) Progress {
	out := Progress{Cut: p.Cut.Only(keep), Counts: maps.Clone(p.Counts)}
	maps.DeleteFunc(out.Counts, func(s Stream, _ Counts) bool { return !keep(s) })
	return out
}
