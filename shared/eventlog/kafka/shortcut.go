package kafka

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/shared/column"
)

const (
	// Fewer events are better decoded again, into one block with those of other requests.
	shortcutRows    = 256
	shortcutLargest = 32 << 20 // of a request's JSON
	shortcutBudget  = 64 << 20
	shortcutLasts   = 2 * commitPatience
)

// shortcut hands the blocks that ingest decoded to a reader in the same process, which
// then need not decode them again. Whether and where they count is still for the topic to say.
type shortcut struct {
	followers atomic.Int32 // without one, nobody would come for them

	mu      sync.Mutex
	byStamp map[stamp]offer
	size    int
}

type offer struct {
	blocks []*column.Block
	size   int
	expiry *time.Timer
}

// put keeps all of a request's events for a while, if there is room.
func (s *shortcut) put(of stamp, o offer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, repeat := s.byStamp[of]; !repeat && s.size+o.size <= shortcutBudget {
		o.expiry = time.AfterFunc(shortcutLasts, func() { s.take(of) })
		s.byStamp[of], s.size = o, s.size+o.size
	}
}

// take returns a request's blocks once, or nil.
func (s *shortcut) take(of stamp) []*column.Block {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, ok := s.byStamp[of]
	if ok {
		o.expiry.Stop()
		delete(s.byStamp, of)
		s.size -= o.size
	}
	return o.blocks
}
