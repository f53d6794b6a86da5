// Package diskspace tells writers whether a disk has room for them.
//
// Writers stop in turn as a disk fills: first the cache, then what brings new
// events, then the speed layer's files, and last the archiver, which frees the log.
package diskspace

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
)

// The bytes that each kind of writer leaves free.
const (
	ForCache = 192 << 20
	// Reserve is left by ingest and loads.
	Reserve = 128 << 20
	// ForIndex covers several Badger databases at once, each of which dirties
	// up to 12 MiB more than it was asked to write.
	ForIndex = 64 << 20
	ForStore = 32 << 20
)

// ErrLow means that a write must wait for space.
var ErrLow = errors.New("low on space")

// Disk is the file system that holds a folder. The zero value always has room.
type Disk struct {
	Name string // of the folder, in messages
	Dir  string
	// Measure returns the free bytes of a folder's disk. If it is nil, the system is asked.
	Measure func(dir string) (int64, error)
}

// Free returns the bytes that are free for an ordinary user.
func (d Disk) Free() (int64, error) {
	if d.Measure != nil {
		return d.Measure(d.Dir)
	}
	return measure(d.Dir)
}

// Lacks returns by how much the free bytes fall short of need. A disk that cannot be measured lacks nothing.
func (d Disk) Lacks(need int64) int64 {
	free, err := d.Free()
	if err != nil {
		return 0
	}
	return max(need-free, 0)
}

// Require returns ErrLow unless need bytes are free.
func (d Disk) Require(need int64) error {
	lacking := d.Lacks(need)
	if lacking == 0 {
		return nil
	}
	return fmt.Errorf("the disk of %s is %w, with %s free where %s are needed: free some, and work resumes by itself",
		d.Name, ErrLow, humanize.IBytes(uint64(need-lacking)), humanize.IBytes(uint64(need)))
}

// Disks is all the disks that some work depends on.
type Disks []Disk

// Require returns ErrLow unless need bytes are free on each.
func (all Disks) Require(need int64) error {
	for _, d := range all {
		if err := d.Require(need); err != nil {
			return err
		}
	}
	return nil
}
