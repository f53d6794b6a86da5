package kafka

import (
	"time"

	"github.com/millrace/millrace/shared/eventlog"
)

// A stream has a clock of its own, by which marks expire. It follows from the stamps alone, so all
// readers agree on it, and a sender whose clock jumps or is wrong moves it by one step at most.
//
// It is kept as the mark of a key that no stamp has: at is its reading, sent the latest time
// of any stamp, and next the time since which all stamps have been earlier than that, or 0.

// In milliseconds.
const (
	keyLife      = int64(eventlog.KeyLifetime / time.Millisecond)
	shortestStep = int64(time.Minute / time.Millisecond) // each step is a claim in memory
	longestStep  = int64(6 * time.Hour / time.Millisecond)
)

func clockKey(stream eventlog.Stream) markKey { return markKey{stream: stream} }

// expired leaves room for one jump, so that a key still has its whole life.
func (m mark) expired(now int64) bool { return now-m.at > keyLife+longestStep+shortestStep }

// tick returns a stream's clock after the stamp at an offset. The caller holds mu.
func (l *ledger) tick(stream eventlog.Stream, offset, sent int64) int64 {
	key := clockKey(stream)
	before, seen, last := l.markBefore(key, offset)
	now := before
	switch ahead := sent - before.sent; {
	case !seen:
		now.sent = sent
	case ahead >= shortestStep:
		now = mark{at: before.at + min(ahead, longestStep), sent: sent}
	case ahead > -longestStep:
		now.next = 0
	case before.next == 0 || sent < before.next-shortestStep:
		now.next = sent
	case sent-before.next > keyLife: // the clock that was ahead has been corrected
		now = mark{at: before.at, sent: sent}
	}
	if now != before && last {
		l.claims[key] = append(l.claims[key], claim{offset, now})
	}
	return now.at
}
