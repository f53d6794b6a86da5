package live

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/millrace/millrace/shared/problem"
)

const (
	heartbeat = 15 * time.Second
	// writeLimit is how long a client may take over one event.
	writeLimit = 30 * time.Second
)

func (h *Hub) subscribe(s Source) (*topic[frame], func(), error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.clients == mostClients || h.feeds[s.Key] == nil && len(h.feeds) == mostFeeds {
		return nil, nil, problem.New(http.StatusTooManyRequests, "%d clients follow %d different queries, which is the limit of one of the two: poll /v1/query instead", h.clients, len(h.feeds))
	}
	feed, leave := join(h, h.feeds, s.Key, func(ctx context.Context, t *topic[frame]) { h.feed(ctx, s, t) })
	h.clients++
	return feed, func() {
		leave()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.clients--
	}, nil
}

// Serve streams a source's answers until the client leaves or the hub ends. It
// returns an error, and has then sent nothing, if the query cannot succeed as it stands.
func (h *Hub) Serve(ctx context.Context, w http.ResponseWriter, s Source) error {
	feed, leave, err := h.subscribe(s)
	if err != nil {
		return err
	}
	defer leave()
	connection, ticker := http.NewResponseController(w), time.NewTicker(heartbeat)
	defer ticker.Stop()
	_ = connection.SetReadDeadline(time.Time{}) // without a connection there is no deadline to lift
	for sent := (*frame)(nil); ; {
		changed, latest := feed.changed.Next(), feed.latest.Load()
		var text []byte
		switch {
		case latest == sent:
			select {
			case <-changed:
				continue
			case <-ticker.C:
				if sent == nil {
					continue
				}
				text = []byte(":\n\n")
			case <-ctx.Done():
				return nil
			case <-h.ctx.Done():
			}
		case sent == nil && latest.failure != nil && problem.From(latest.failure).Status < http.StatusInternalServerError:
			return latest.failure
		default:
			text = latest.text
		}
		if sent == nil { // also for a stream that ends at once, which a browser then opens again
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header().Set("Cache-Control", "no-store")
			w.Header().Set("X-Accel-Buffering", "no")
			text = append([]byte("retry: 500\n"), text...)
		}
		if sent = latest; !h.send(connection, w, text) || h.ctx.Err() != nil {
			return nil
		}
	}
}

func (h *Hub) send(connection *http.ResponseController, w io.Writer, text []byte) bool {
	_ = connection.SetWriteDeadline(time.Now().Add(writeLimit))
	defer connection.SetWriteDeadline(time.Time{}) //nolint:errcheck // as above
	hurried := make(chan struct{})
	spare := context.AfterFunc(h.ctx, func() { // a stuck client must not hold up a stop
		defer close(hurried)
		_ = connection.SetWriteDeadline(time.Now().Add(time.Second))
	})
	defer func() {
		if !spare() {
			<-hurried
		}
	}()
	_, err := w.Write(text)
	return err == nil && connection.Flush() == nil
}
