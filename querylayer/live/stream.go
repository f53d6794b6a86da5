package live

import (
	"context"
	"io"
	"net/http"
	"strconv"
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
	key := strconv.Quote(s.Caller) + s.Key
	switch {
	case s.MostStreams > 0 && h.streams[s.Caller] == s.MostStreams:
		return nil, nil, problem.New(http.StatusTooManyRequests, "the token has %d streams, which is its limit: poll /v1/query instead", s.MostStreams)
	case h.clients == mostClients || h.feeds[key] == nil && len(h.feeds) == mostFeeds:
		return nil, nil, problem.New(http.StatusTooManyRequests, "there may be %d clients and %d different queries, and one of the limits is reached: poll /v1/query instead", mostClients, mostFeeds)
	}
	feed, leave := join(h, h.feeds, key, func(ctx context.Context, t *topic[frame]) { h.feed(ctx, s, t) })
	h.clients++
	h.streams[s.Caller]++
	return feed, func() {
		leave()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.clients--
		if h.streams[s.Caller]--; h.streams[s.Caller] == 0 {
			delete(h.streams, s.Caller)
		}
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
		case ctx.Err() != nil:
			return nil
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
