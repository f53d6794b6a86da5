package kafka

import (
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/millrace/millrace/shared/eventlog"
)

// cacheBudget holds about what one commit of master data takes.
const cacheBudget = 128 << 20

// cache keeps decoded batches until they are archived, so that in one process
// a record is decoded once for the speed layer, its scans and the archiver.
type cache struct {
	mu       sync.Mutex
	byStream map[eventlog.Stream][]stretch // in order, not overlapping
	size     int
	fetching map[position]chan struct{}
}

type position struct {
	stream eventlog.Stream
	offset int64
}

// stretch is the batches of some offsets. All but the last are unfinished.
type stretch struct {
	first, next int64
	batches     []*eventlog.Batch
	size        int
	ragged      bool // it begins or ends inside a request, as only an odd cut asks for
}

func (s *stretch) add(b *eventlog.Batch) {
	s.batches, s.next, s.size = append(s.batches, b), b.Next, s.size+200
	if b.Events != nil {
		s.size += b.Events.Size()
	}
	if b.Rejects != nil {
		s.size += b.Rejects.Size()
	}
}

func newCache() *cache {
	return &cache{byStream: map[eventlog.Stream][]stretch{}, fetching: map[position]chan struct{}{}}
}

func firstFrom(held []stretch, offset int64) int {
	return sort.Search(len(held), func(i int) bool { return held[i].first >= offset })
}

// get returns the stretch that starts at p and ends by limit. If there is none,
// it returns where the next one starts, at which a fetch should stop.
func (c *cache) get(p position, limit int64) (batches []*eventlog.Batch, nextHeld int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.byStream[p.stream]
	for _, s := range held[firstFrom(held, p.offset):] {
		if s.first > p.offset {
			return nil, s.first
		}
		if s.next <= limit {
			return s.batches, 0
		}
	}
	return nil, math.MaxInt64
}

// put keeps a stretch if there is room. The oldest stay, as the archiver needs them first.
func (c *cache) put(stream eventlog.Stream, s stretch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.byStream[stream]
	at := firstFrom(held, s.first)
	overlaps := at > 0 && held[at-1].next > s.first || at < len(held) && held[at].first < s.next
	if !overlaps && !s.ragged && c.size < cacheBudget {
		c.byStream[stream], c.size = slices.Insert(held, at, s), c.size+s.size
	}
}

func (c *cache) dropBefore(cut eventlog.Cut) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for stream, held := range c.byStream {
		at := firstFrom(held, cut[stream])
		for _, s := range held[:at] {
			c.size -= s.size
		}
		c.byStream[stream] = slices.Delete(held, 0, at)
	}
}

// claim makes the caller the one who fetches at p, until it calls release. If
// another is, it returns a channel that closes when that one has finished.
func (c *cache) claim(p position) (release func(), other <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if done, ok := c.fetching[p]; ok {
		return nil, done
	}
	done := make(chan struct{})
	c.fetching[p] = done
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.fetching, p)
		close(done)
	}, nil
}
