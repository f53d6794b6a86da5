package admission

import (
	"context"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/problem"
)

// Only some long scans take turns, or under overload each would run out of time.
// The others wait for a place, with what they have read of a file.
const (
	placesForLongScans = 4
	mostLongScans      = 32
	mostOfACustomer    = 8 // of which one has a place
)

// takePlace gives a long scan a place until its ticket is closed.
func (t *Ticket) takePlace(ctx context.Context) error {
	d, lines := t.desk, []*semaphore.Weighted{t.desk.places}
	if t.customer != "" {
		own, scans := d.customers.join(t.customer)
		if t.releases = append(t.releases, func() { d.customers.leave(t.customer) }); scans > mostOfACustomer {
			return problem.New(http.StatusTooManyRequests, "a customer may have %d long scans under way: ask for fewer at once", mostOfACustomer)
		}
		lines = []*semaphore.Weighted{own, d.places}
	}
	if t.releases = append(t.releases, func() { d.longScans.Add(-1) }); d.longScans.Add(1) > mostLongScans {
		return problem.Unavailable("%d long scans are under way, which is the limit: try again, or ask what a view can answer", mostLongScans)
	}
	for _, line := range lines {
		if err := await(ctx, line); err != nil {
			return err
		}
		t.releases = append(t.releases, func() { line.Release(1) })
	}
	return nil
}

// shares has an entry for each customer with long scans.
type shares struct {
	mu     sync.Mutex
	byName map[string]share
}

type share struct {
	line  *semaphore.Weighted
	scans int
}

func (s *shares) join(customer string) (line *semaphore.Weighted, scans int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own, known := s.byName[customer]
	if !known {
		own.line = semaphore.NewWeighted(1)
	}
	own.scans++
	s.byName[customer] = own
	return own.line, own.scans
}

func (s *shares) leave(customer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.byName[customer]
	if own.scans--; own.scans == 0 {
		delete(s.byName, customer)
	} else {
		s.byName[customer] = own
	}
}
