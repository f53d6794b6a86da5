package node

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/millrace/millrace/cmd/millrace/guard"
	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/shared/partial"
)

// ServeHTTP gives a request to one edition, which lasts until it is answered.
func (n *Node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, writes := r.URL.Path, writesToDataset(r)
	ingests := writes && strings.HasSuffix(path, "/events") && strings.Count(path, "/") == 4
	if operates := writes && !ingests || path == remote.Prefix+"batch/start-run"; operates && n.runsAny(Batch) && n.mayOperate(r) {
		if n.operations.Acquire(r.Context(), 1) != nil {
			return // the client has left
		}
		defer n.operations.Release(1)
	}
	call := n.peekAtCall(r)

	n.mu.RLock()
	e := n.editionFor(call)
	if e == nil {
		n.mu.RUnlock()
		n.waiting.Load().ServeHTTP(w, r)
		return
	}
	holders := &e.reading
	if ingests {
		holders = &e.ingesting
	}
	holders.Add(1)
	n.mu.RUnlock()
	defer holders.Done()
	e.router.ServeHTTP(w, r)
}

func writesToDataset(r *http.Request) bool {
	return r.Method != http.MethodGet && strings.HasPrefix(r.URL.Path, "/v1/datasets/")
}

// mayOperate reports whether the token of a request lets it give the batch layer work.
func (n *Node) mayOperate(r *http.Request) bool {
	dataset, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v1/datasets/"), "/")
	e := n.currentEdition()
	return e != nil && guard.Administers(e.Gate, r, dataset)
}

// peerCall is what tells which definition another process's call was made under.
type peerCall struct {
	Dataset string           `json:"dataset"`
	Query   *partial.Request `json:"query"`
}

// peekAtCall returns a call to the speed or serving role, or nil if there is no choice of editions for it.
func (n *Node) peekAtCall(r *http.Request) *peerCall {
	if !strings.HasPrefix(r.URL.Path, remote.Prefix+Speed) && !strings.HasPrefix(r.URL.Path, remote.Prefix+Serving) {
		return nil
	}
	n.mu.RLock()
	current, alone := n.current, n.next == nil && n.former == nil
	n.mu.RUnlock()
	if alone || !guard.Administers(current.Gate, r, "") {
		return nil
	}
	const largestCall = 64 << 20
	var seen bytes.Buffer
	call := new(peerCall)
	_ = json.NewDecoder(io.TeeReader(io.LimitReader(r.Body, largestCall), &seen)).Decode(call) // its handler reports a bad one
	r.Body = io.NopCloser(io.MultiReader(&seen, r.Body))
	return call
}

// editionFor returns the current edition, unless only another can answer the call. The caller holds mu.
func (n *Node) editionFor(call *peerCall) *edition {
	if call == nil {
		return n.current
	}
	for _, e := range []*edition{n.current, n.next, n.former} {
		switch {
		case e == nil:
		case call.Query != nil:
			if _, _, err := call.Query.Resolve(e.Catalog); err == nil {
				return e
			}
		case e.dataset(call.Dataset) != nil:
			return e
		}
	}
	return n.current
}
