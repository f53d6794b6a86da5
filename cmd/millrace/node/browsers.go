package node

import (
	"net/http"
	"slices"

	"github.com/klauspost/compress/gzhttp"
	"github.com/rs/cors"
)

// allows reports whether the configuration lets the pages of an origin use the API.
func (n *Node) allows(origin string) bool {
	e := n.currentEdition()
	return e != nil && slices.Contains(e.Config.Origins, origin)
}

// forBrowsers adds compression, and CORS for some origins. Preflights are answered here, as they carry no token.
func forBrowsers(origins []string, router http.Handler) http.Handler {
	compressing := gzhttp.GzipHandler(router)
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A stream would hold a compressor for each client, and what takes events or files replies with next to nothing.
		if r.URL.Path == "/v1/live" || writesToDataset(r) {
			router.ServeHTTP(w, r)
		} else {
			compressing.ServeHTTP(w, r)
		}
	})
	if len(origins) == 0 { // to the library that would mean all
		return handler
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete},
		AllowedHeaders: []string{"Authorization", "Cache-Control", "Content-Encoding", "Content-Type", "Idempotency-Key", "If-None-Match"},
		ExposedHeaders: []string{"ETag", "Location", "Millrace-Missing", "Retry-After"},
		MaxAge:         600,
	}).Handler(handler)
}
