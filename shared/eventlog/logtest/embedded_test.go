package logtest_test

import (
	"testing"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/embedded"
	"github.com/millrace/millrace/shared/eventlog/logtest"
)

func TestEmbeddedLog(t *testing.T) {
	logtest.Contract(t, func(t *testing.T) logtest.Opener {
		dir := t.TempDir()
		return func(s logtest.Surroundings) (logtest.Log, error) {
			archive, err := s.Archive(t.Context())
			if err != nil {
				return nil, err
			}
			return embedded.Open(t.Context(), dir, eventlog.Epochs{Store: s.Store, Dataset: s.Dataset.Name}, archive.Cut)
		}
	})
}
