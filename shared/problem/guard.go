package problem

import (
	"log/slog"
	"net/http"
	"runtime/debug"
)

// Guard returns work with a panic turned into an error, for a goroutine in which
// a fault of one query or one event must not end the whole process.
func Guard(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("a worker panicked", "cause", cause, "stack", string(debug.Stack()))
				err = New(http.StatusInternalServerError, "the server met a fault of its own (%v): its log has the details", cause)
			}
		}()
		return work()
	}
}
