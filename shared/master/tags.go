package master

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
)

// The tags of a file. One from the log has the first two, and one from a load the next three.
const (
	fromTag, toTag = "millrace.from", "millrace.to" // cuts that bound its rows' positions

	loadTag      = "millrace.load"       // counts the commits of loads, up to the last that gave it rows
	firstLoadTag = "millrace.first_load" // likewise the first, if they differ
	backfillTag  = "millrace.backfill"   // the speed layer passes it over

	contentTag = "millrace.content" // after compaction: the sum of its inputs' Content
	sortedTag  = "millrace.sorted"  // compaction has put its rows in order of time
)

func positionTags(base, reached eventlog.Cut) map[string]string {
	from, to := eventlog.Cut{}, eventlog.Cut{}
	for stream, next := range reached {
		if next > base[stream] {
			from[stream], to[stream] = base[stream], next
		}
	}
	fromText, _ := json.Marshal(from) // a cut is plain data
	toText, _ := json.Marshal(to)
	return map[string]string{fromTag: string(fromText), toTag: string(toText)}
}

func positionsOf(f delta.File) (from, to eventlog.Cut, err error) {
	if err = errors.Join(json.Unmarshal([]byte(f.Tags[fromTag]), &from), json.Unmarshal([]byte(f.Tags[toTag]), &to)); err != nil {
		err = fmt.Errorf("cannot tell which positions the master file %s holds, so another program may have written it: %w", f.Path, err)
	}
	return from, to, err
}

// numberIn returns 0 for a tag that the file lacks.
func numberIn(f delta.File, tag string) int64 {
	number, _ := strconv.ParseInt(f.Tags[tag], 10, 64)
	return number
}

func loadOf(f delta.File) int64 { return numberIn(f, loadTag) }

func firstLoadOf(f delta.File) int64 { return cmp.Or(numberIn(f, firstLoadTag), loadOf(f)) }

// Origin is how a file's rows came. Compaction joins only files of one origin.
type Origin int

// The origins of a file.
const (
	FromLog Origin = iota
	FromLoad
	FromBackfill
)

// OriginOf returns how a file's rows came.
func OriginOf(f delta.File) Origin {
	switch {
	case f.Tags[backfillTag] != "":
		return FromBackfill
	case loadOf(f) > 0:
		return FromLoad
	}
	return FromLog
}

// Sorted reports whether compaction has put a file's rows in order of time.
func Sorted(f delta.File) bool { return f.Tags[sortedTag] != "" }

// Content identifies the rows of some files. Compaction does not change it.
func Content(files ...delta.File) (sum int64) {
	for _, f := range files {
		sum += cmp.Or(numberIn(f, contentTag), int64(xxh3.HashString(f.Path)))
	}
	return sum
}

// Covered reports whether all of a file's rows had come when the table was at a cut and a count of loads.
func Covered(f delta.File, cut eventlog.Cut, loads Loads) bool {
	if OriginOf(f) != FromLog {
		return loadOf(f) <= loads.Commits
	}
	_, to, err := positionsOf(f)
	return err == nil && cut.Covers(to)
}

// joinedTags returns the tags of a file that has the rows of some files of one origin, which are in order.
func joinedTags(files []delta.File) (map[string]string, error) {
	tags := maps.Clone(files[len(files)-1].Tags)
	if OriginOf(files[0]) == FromLog {
		first, next := eventlog.Cut{}, eventlog.Cut{}
		for _, f := range slices.Backward(files) {
			from, to, err := positionsOf(f)
			if err != nil {
				return nil, err
			}
			maps.Copy(first, from)
			next = next.Max(to)
		}
		tags = positionTags(first, next)
	} else {
		tags[firstLoadTag] = strconv.FormatInt(firstLoadOf(files[0]), 10)
	}
	tags[contentTag] = strconv.FormatInt(Content(files...), 10)
	return tags, nil
}
