package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"strings"
	"time"
)

// File is a data file of a table.
type File struct {
	Path       string // relative to the table's root, such as _date=2026-03-01/x.parquet
	Day        string // YYYY-MM-DD, the value of DateColumn in every row
	Size, Rows int64
	// MinTime and MaxTime are inclusive bounds of the time column, in
	// microseconds. The log keeps milliseconds, so they come back up to 2 ms
	// wider; a bound that it lacks comes back as the least or greatest int64.
	MinTime, MaxTime int64
	Tags             map[string]string
}

type stats struct {
	NumRecords *int64         `json:"numRecords"`
	MinValues  map[string]any `json:"minValues,omitempty"`
	MaxValues  map[string]any `json:"maxValues,omitempty"`
}

// boundSlack is the microseconds that a bound loses when it is cut to milliseconds.
const boundSlack = 999

func (f File) check() error {
	if !fs.ValidPath(f.Path) || strings.Contains(f.Path, ":") {
		return errors.New("the path must be clean, relative and without a colon")
	}
	for part := range strings.SplitSeq(f.Path, "/") {
		if part[0] == '.' || part[0] == '_' && !strings.HasPrefix(part, DateColumn+"=") {
			return fmt.Errorf("%q is a hidden name in a Delta table", part)
		}
	}
	if _, err := time.Parse(time.DateOnly, f.Day); err != nil {
		return fmt.Errorf("day %q is not YYYY-MM-DD", f.Day)
	}
	if f.Size < 0 || f.Rows < 0 || f.MinTime > f.MaxTime {
		return fmt.Errorf("size %d, %d rows and times %d to %d are impossible", f.Size, f.Rows, f.MinTime, f.MaxTime)
	}
	return nil
}

func (f File) toAdd(timeColumn string, now time.Time, dataChange bool) (*add, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	// The upper bound is rounded up, for readers that allow no slack.
	encoded, err := json.Marshal(stats{
		NumRecords: &f.Rows,
		MinValues:  formatBound(timeColumn, time.UnixMicro(f.MinTime)),
		MaxValues:  formatBound(timeColumn, time.UnixMicro(f.MaxTime).Add(boundSlack*time.Microsecond)),
	})
	return &add{
		Path:             (&url.URL{Path: f.Path}).EscapedPath(),
		PartitionValues:  map[string]string{DateColumn: f.Day},
		Size:             f.Size,
		ModificationTime: now.UnixMilli(),
		DataChange:       dataChange,
		Stats:            string(encoded),
		Tags:             f.Tags,
	}, err
}

// formatBound rounds down to a millisecond, and omits a time that RFC 3339 cannot spell.
func formatBound(timeColumn string, bound time.Time) map[string]any {
	if bound = bound.UTC(); bound.Year() < 1 || bound.Year() > 9999 {
		return nil
	}
	return map[string]any{timeColumn: bound.Format("2006-01-02T15:04:05.000Z")}
}

func parseBound(value any, slack, otherwise int64) int64 {
	text, _ := value.(string)
	bound, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return otherwise
	}
	return bound.UnixMicro() + slack
}

func (a *add) toFile(timeColumn string) (File, error) {
	path, err := url.PathUnescape(a.Path)
	if err != nil {
		return File{}, err
	}
	var s stats
	if err := json.Unmarshal([]byte(a.Stats), &s); err != nil || s.NumRecords == nil {
		return File{}, errors.New("its statistics have no numRecords")
	}
	f := File{
		Path: path, Day: a.PartitionValues[DateColumn], Size: a.Size, Rows: *s.NumRecords,
		MinTime: parseBound(s.MinValues[timeColumn], 0, math.MinInt64),
		// Other writers round the upper bound down.
		MaxTime: parseBound(s.MaxValues[timeColumn], boundSlack, math.MaxInt64),
	}
	if len(a.Tags) > 0 {
		f.Tags = a.Tags
	}
	return f, f.check()
}
