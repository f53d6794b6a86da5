package ingest

import (
	"io"
	"net/http"
	"os"
	"sync"
	"time"
)

// While others wait for memory, a client must send 1/paceShare of what its request holds in each paceStep.
const (
	paceStep  = 2 * time.Second
	paceShare = 64
)

// pacedBody cuts off a body that holds memory which others wait for, and hardly uses it.
type pacedBody struct {
	body       io.Reader
	connection *http.ResponseController
	claim      *claim

	mu         sync.Mutex
	timer      *time.Timer
	arrived    int // in this step
	held       int // at its start
	reading    bool
	cut, ended bool
}

func watch(w http.ResponseWriter, body io.Reader, c *claim) *pacedBody {
	p := &pacedBody{body: body, connection: http.NewResponseController(w), claim: c}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(paceStep, p.judge)
	return p
}

func (p *pacedBody) Read(into []byte) (int, error) {
	if !p.note(true, 0) {
		return 0, os.ErrDeadlineExceeded
	}
	n, err := p.body.Read(into)
	p.note(false, n)
	return n, err
}

func (p *pacedBody) note(reading bool, arrived int) (goOn bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reading, p.arrived = reading, p.arrived+arrived
	return !p.cut
}

func (p *pacedBody) judge() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return
	}
	held, awaited := p.claim.awaited()
	// A request that has grown in this step may have spent it waiting for the room.
	if p.cut || awaited && p.reading && held == p.held && p.arrived < held/paceShare {
		p.cut = true
		_ = p.connection.SetReadDeadline(time.Now()) // without a connection, the next read fails
	}
	p.arrived, p.held = 0, held
	p.timer.Reset(paceStep)
}

// end stops the watch, and reports whether the body was cut off.
func (p *pacedBody) end() (cut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = true
	p.timer.Stop()
	return p.cut
}
