package remote

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
)

const (
	sameStorePath   = Prefix + "store/same"
	storeCheckEvery = time.Second
)

// ServeStoreCheck tells other processes whether they are configured with this one's store.
func ServeStoreCheck(router gin.IRoutes, s config.Store) {
	name := storeName(s)
	router.POST(sameStorePath, func(c *gin.Context) { c.JSON(http.StatusOK, c.GetHeader(storeHeader) == name) })
}

// StoreCheck does what RequireStore does, for a process that has no call to make.
type StoreCheck struct {
	peers    []Peer
	asked    chan struct{} // closed after the first round
	stranger atomic.Pointer[Peer]
}

// NewStoreCheck returns a check against some peers, which Run carries out.
func NewStoreCheck(peers []Peer) *StoreCheck {
	return &StoreCheck{peers: peers, asked: make(chan struct{})}
}

// Run asks the peers again and again, until ctx ends.
func (s *StoreCheck) Run(ctx context.Context) {
	s.ask(ctx)
	close(s.asked)
	for retry.Sleep(ctx, storeCheckEvery) {
		s.ask(ctx)
	}
}

// Err fails while all peers that last answered have another store. Those that are down hold nothing up.
func (s *StoreCheck) Err() error {
	<-s.asked
	if p := s.stranger.Load(); p != nil {
		return problem.Unavailable("%s has another store.url or store.endpoint, so this process takes no events: restart all roles with one configuration", p)
	}
	return nil
}

func (s *StoreCheck) ask(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, storeCheckEvery)
	defer cancel()
	var (
		asking   sync.WaitGroup
		agreed   atomic.Bool
		stranger atomic.Pointer[Peer]
	)
	for _, p := range s.peers {
		asking.Go(func() {
			if same, answered := p.hasSameStore(ctx); same {
				agreed.Store(true)
			} else if answered {
				stranger.Store(&p)
			}
		})
	}
	if asking.Wait(); agreed.Load() {
		s.stranger.Store(nil)
	} else if p := stranger.Load(); p != nil {
		s.stranger.Store(p)
	}
}

func (p Peer) hasSameStore(ctx context.Context) (same, answered bool) {
	reply, err := p.Post(ctx, sameStorePath, nil)
	if err != nil {
		return false, false
	}
	defer reply.Body.Close()
	answered = reply.StatusCode == http.StatusOK && json.NewDecoder(reply.Body).Decode(&same) == nil
	return same, answered
}
