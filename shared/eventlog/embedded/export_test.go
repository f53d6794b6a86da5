package embedded

import "time"

// SetWallClock must come before the log's first request.
func (l *Log) SetWallClock(wall func() time.Time) { l.keys.wall = wall }
