package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	checksumMark = "millrace-xxh3-v1:"
	blankDigits  = "0000000000000000"

	// BlankChecksum holds the place of an object's checksum until SetChecksum fills it in.
	// In JSON it must come before any text that a user chose, and in other objects after.
	BlankChecksum = checksumMark + blankDigits
)

// ErrDamaged means that an object does not match its checksum, or has none.
var ErrDamaged = errors.New("the file is damaged, or Millrace did not write it")

// checksum finds the digits of an object's checksum, and computes what they
// should be: the XXH3-64 of the whole object with those digits as zeros.
func checksum(data []byte) (digits []byte, want string) {
	find := bytes.LastIndex
	if bytes.HasPrefix(data, []byte("{")) {
		find = bytes.Index
	}
	mark := find(data, []byte(checksumMark))
	from, to := mark+len(checksumMark), mark+len(BlankChecksum)
	if mark < 0 || to > len(data) {
		return nil, blankDigits
	}
	hash := xxh3.New()
	for _, part := range [][]byte{data[:from], []byte(blankDigits), data[to:]} {
		_, _ = hash.Write(part) // it never fails
	}
	return data[from:to], fmt.Sprintf("%016x", hash.Sum64())
}

// SetChecksum fills in the checksum that data holds a place for, and returns data.
func SetChecksum(data []byte) []byte {
	digits, want := checksum(data)
	copy(digits, want)
	return data
}

// ReadChecked returns the whole of an object that has been through SetChecksum, or
// ErrDamaged in an error that names the object and the remedy.
func ReadChecked(ctx context.Context, s Store, key string) ([]byte, error) {
	data, err := ReadAll(ctx, s, key)
	if err != nil {
		return nil, err
	}
	if digits, want := checksum(data); string(digits) != want {
		return nil, fmt.Errorf("cannot read %s: %w: %s", key, ErrDamaged, Remedy(key))
	}
	return data, nil
}

// Remedy says what an operator can do about a damaged object that has a checksum.
func Remedy(key string) string {
	const restore = "restore it from a backup"
	switch folder, rest, _ := strings.Cut(key, "/"); {
	case folder == "runs" || folder == "schedules" || folder == "clocks" || strings.Contains(key, "/_delta_log/_spare_") ||
		folder == "snapshots" && !strings.Contains(rest, "/"):
		return "delete it, as no answer depends on it"
	case strings.HasSuffix(key, ".checkpoint.parquet"):
		return "delete it, as no answer depends on it while another checkpoint is sound"
	case folder == "snapshots":
		return restore + ", or wait until housekeeping deletes it; only as_of and diff need an older snapshot"
	case folder == "alerts":
		return "delete it; the alert goes on from the version before, and may repeat a notification"
	case folder == "kafka" && strings.HasSuffix(key, "/ends.json"):
		return "delete it; it tells only how many unarchived records a deleted topic had"
	case folder == "losses":
		return "delete it, and run `millrace accept-loss` again"
	}
	return restore + ", or the whole store if no backup has it"
}
