package retry_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/shared/retry"
)

func TestAnOutageOfAnHourLogsOnceAMinuteAndEndsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		back, calls := time.Now().Add(time.Hour), 0
		err := retry.Until(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), "reach it", func() error {
			if calls++; time.Now().Before(back) {
				return errors.New("it is down")
			}
			return nil
		})
		if late := time.Since(back); err != nil || late > 2*time.Second || calls > 1820 {
			t.Errorf("it returned %v, %s after the outage, and after %d calls", err, late, calls)
		}
		if warnings := strings.Count(log.String(), "it is down"); warnings != 60 || strings.Count(log.String(), "can reach it again") != 1 {
			t.Errorf("the log has %d warnings, want 60 and then the recovery:\n%s", warnings, log.String())
		}
	})
}
