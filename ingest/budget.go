package ingest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/shared/problem"
)

const (
	// Small requests have a lane of their own, so that they never wait behind large ones.
	smallLane = 64 << 20
	largeLane = 384 << 20
	// A request is large once its body or all that it holds is over these.
	smallBody  = 1 << 20
	smallClaim = 12 << 20
	// largeQueue is how much the requests that wait for the large lane may bring along.
	largeQueue = 64 << 20

	uncounted    = 8 << 10          // of each request; the limit on connections bounds it
	roomPatience = 10 * time.Second // of one request, in all
)

// Budget bounds the memory of all requests, from their first byte until the
// log has them. A process has one, whatever it reloads. The zero value is ready for use.
type Budget struct {
	mu           sync.Mutex
	small, large lane
	spare        spares
}

// lane is a part of a budget. Requests grow as they are read, so all in a lane
// could wait for one another: one at a time, the leader, may overdraw it.
type lane struct {
	used      int
	byDataset map[string]int
	leader    *claim // what it holds is not counted
	waiting   []*claim
}

// claim is one request's part of a budget.
type claim struct {
	budget  *Budget
	dataset string
	used    int
	large   bool
	waited  time.Duration

	// These change under the budget's lock.
	lane         *lane // nil until it holds something
	held, wanted int
	granted      chan struct{}
}

func overloaded() error {
	return problem.Unavailable("the requests under way take all the memory for ingest, so nothing was stored: send this one again, or send fewer at once")
}

// take waits until the request may use size more bytes.
func (c *claim) take(ctx context.Context, size int) error {
	if c.used += size; c.used <= c.held+uncounted {
		return nil
	}
	granted, err := c.ask()
	if granted == nil {
		return err
	}
	began, patience := time.Now(), time.NewTimer(roomPatience-c.waited)
	defer patience.Stop()
	select {
	case <-granted:
		c.waited += time.Since(began)
		return nil
	case <-patience.C:
	case <-ctx.Done():
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.lane.waiting = slices.DeleteFunc(c.lane.waiting, func(other *claim) bool { return other == c })
	return overloaded()
}

// ask returns a channel if the request has to wait.
func (c *claim) ask() (granted <-chan struct{}, err error) {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	l := &b.small
	if c.large = c.large || c.used > smallClaim; c.large {
		l = &b.large
	}
	if c.lane != l {
		brought := c.held
		if brought > 0 && (l.byDataset[c.dataset]+brought > b.share(l)+largeQueue || l.used+brought > largeLane+largeQueue) {
			return nil, overloaded()
		}
		c.shrinkTo(0)
		c.lane = l
		c.hold(brought)
	}
	if c.wanted = c.used; c.fits() {
		c.hold(c.wanted)
		return nil, nil
	}
	c.granted, l.waiting = make(chan struct{}), append(l.waiting, c)
	l.admit()
	return c.granted, nil
}

func (b *Budget) size(l *lane) int {
	if l == &b.large {
		return largeLane
	}
	return smallLane
}

// share is the most of a lane that one dataset may take, so that a busy one, or one whose log hangs, leaves room for the others.
func (b *Budget) share(l *lane) int { return b.size(l) / 4 * 3 }

func (c *claim) fits() bool {
	l, more := c.lane, c.wanted-c.held
	return l.leader == c || l.used+more <= c.budget.size(l) && l.byDataset[c.dataset]+more <= c.budget.share(l)
}

func (c *claim) hold(size int) {
	if l := c.lane; l.leader != c {
		if l.byDataset == nil {
			l.byDataset = map[string]int{}
		}
		l.used += size - c.held
		l.byDataset[c.dataset] += size - c.held
	}
	c.held = size
}

// shrinkTo passes what the claim holds beyond size to those that wait.
func (c *claim) shrinkTo(size int) {
	l := c.lane
	if l == nil {
		return
	}
	if c.hold(min(size, c.held)); size == 0 && l.leader == c {
		l.leader = nil
	}
	l.admit()
}

// admit lets in all that fit, oldest first. If some are left, the one that has come furthest leads.
func (l *lane) admit() {
	for {
		l.waiting = slices.DeleteFunc(l.waiting, func(c *claim) bool {
			if !c.fits() {
				return false
			}
			c.hold(c.wanted)
			close(c.granted)
			return true
		})
		if l.leader != nil || len(l.waiting) == 0 {
			return
		}
		next := slices.MaxFunc(l.waiting, func(a, b *claim) int { return a.held - b.held })
		next.hold(0)
		l.leader = next
	}
}

// give takes back size of the bytes in use.
func (c *claim) give(size int) {
	if c.used -= size; c.lane != nil {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		c.shrinkTo(c.used)
	}
}

func (c *claim) release() { c.give(c.used) }

// awaited reports whether others wait for the claim's lane, and how much it holds. Any goroutine may call it.
func (c *claim) awaited() (held int, awaited bool) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.held, c.lane != nil && len(c.lane.waiting) > 0
}
