package embedded

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/millrace/millrace/shared/eventlog"
)

// closing is what a log held when it was last opened or closed. With it, a file
// that has since lost its end cannot pass for one whose last write was torn.
type closing struct {
	Format int          `json:"format"`
	End    eventlog.Cut `json:"end"`
}

func (l *Log) closingFile() string { return filepath.Join(l.dir, "closed.json") }

func (l *Log) recordClosing() error {
	c := closing{Format: format, End: eventlog.Cut{}}
	for _, s := range l.segments {
		c.End[s.stream] = s.next
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.WriteFile(l.closingFile(), data, 0o640); !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	return nil // the next start does without it
}

func (l *Log) checkClosing() error {
	var c closing
	data, err := os.ReadFile(l.closingFile())
	if errors.Is(err, os.ErrNotExist) {
		return l.recordClosing()
	} else if err != nil {
		return err
	}
	// The file is not synced, so after a loss of power it may say nothing.
	if json.Unmarshal(data, &c) == nil && !l.end.Covers(c.End) {
		return fmt.Errorf("%d acknowledged events are gone from its files since it was last opened or closed: restore them from a backup, or delete %s to go on without them",
			l.end.Behind(c.End), l.closingFile())
	}
	return l.recordClosing()
}
