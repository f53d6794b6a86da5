package embedded

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/eventlog"
)

// mostMerged bounds the marks that are merged into one file, and so the memory and time of a trim.
const mostMerged = 1 << 18

type keyHash [16]byte

// mark records a request with an idempotency key, in the frame that holds its events.
type mark struct {
	Key     keyHash
	Digest  uint64
	Expires int64 // Unix seconds
	Receipt eventlog.Receipt
	// Where the request ends. In a frame these are zero, as its place there says.
	Stream eventlog.Stream
	Next   int64
}

func (k *keys) newMark(key string, digest uint64) mark {
	sum := sha256.Sum256([]byte(key))
	return mark{Key: keyHash(sum[:]), Digest: digest, Expires: k.wall().Add(eventlog.KeyLifetime).Unix() + 1}
}

func (m mark) append(dst []byte) []byte {
	dst = append(dst, m.Key[:]...)
	for _, n := range [...]int64{int64(m.Digest), m.Expires, m.Receipt.Accepted, m.Receipt.Rejected, m.Stream.Epoch, m.Stream.Partition, m.Next} {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(n))
	}
	return dst
}

func decodeMark(data []byte) mark {
	at := func(i int) int64 { return int64(binary.LittleEndian.Uint64(data[len(keyHash{})+8*i:])) }
	return mark{
		Key: keyHash(data), Digest: uint64(at(0)), Expires: at(1), Receipt: eventlog.Receipt{Accepted: at(2), Rejected: at(3)},
		Stream: eventlog.Stream{Epoch: at(4), Partition: at(5)}, Next: at(6),
	}
}

// keys finds marks: in memory while their segment exists, and in files of their own after it is trimmed.
type keys struct {
	dir    string
	mu     sync.RWMutex
	recent map[keyHash]mark
	files  []*keyFile // large before small; changed only by a trim

	wall   func() time.Time
	steady atomic.Pointer[steadiness]
}

// steadiness is a moment since which the wall clock has kept pace with the monotonic one.
type steadiness struct {
	wall, monotonic time.Time
	hold            time.Duration // how long that must last before a mark is forgotten
}

func newKeys(dir string) *keys {
	k := &keys{dir: dir, recent: map[keyHash]mark{}, wall: func() time.Time { return time.Now().Round(0) }}
	k.steady.Store(&steadiness{k.wall(), time.Now(), time.Hour})
	return k
}

// horizon returns the time up to which marks may be forgotten. None may for a lifetime after the
// wall clock has jumped, nor for an hour after a start, which could hide a jump: a retry could be on its way.
func (k *keys) horizon() int64 {
	now, since := k.wall(), k.steady.Load()
	if passed := time.Since(since.monotonic); (now.Sub(since.wall) - passed).Abs() > time.Minute {
		k.steady.Store(&steadiness{now, time.Now(), eventlog.KeyLifetime})
	} else if passed >= since.hold {
		return now.Unix()
	}
	return 0
}

// resume opens the marks of trimmed segments, and returns the files that are damaged or of another store. If the store
// was replaced or restored, it forgets those whose events are gone, so that they can be sent again.
func (k *keys) resume(ctx context.Context, epochs eventlog.Epochs, archived eventlog.Cut) (damaged []string, err error) {
	entries, err := os.ReadDir(k.dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		name := filepath.Join(k.dir, entry.Name())
		if filepath.Ext(name) != keyFileExt {
			continue
		}
		from, marks, err := readKeyFile(name)
		if errors.Is(err, errDamagedKeys) {
			damaged = append(damaged, name)
			continue
		} else if err != nil {
			return nil, err
		}
		holder, err := epochs.Claim(ctx, eventlog.Epoch{Number: from.Epoch, Log: from.Life.String()})
		if err != nil {
			return nil, err
		}
		if holder.Log != from.Life.String() {
			damaged = append(damaged, name)
			continue
		}
		kept, open := slices.DeleteFunc(marks, func(m mark) bool { return m.Next > archived[m.Stream] }), openKeyFile
		if len(kept) < len(marks) {
			open = writeKeyFile
		}
		f, err := open(name, from, kept)
		if err != nil {
			return nil, err
		}
		k.files = append(k.files, f)
	}
	slices.SortFunc(k.files, func(a, b *keyFile) int { return len(b.prefixes) - len(a.prefixes) })
	return damaged, nil
}

func (k *keys) remember(marks []mark) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, m := range marks {
		k.recent[m.Key] = m
	}
}

// find returns the mark of an earlier request with the key. Once its time is up, the key may have another body.
func (k *keys) find(sent mark) (m mark, found bool, err error) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	m = k.recent[sent.Key]
	now := k.wall().Unix()
	for i := 0; i < len(k.files) && m.Expires <= now && err == nil; i++ {
		var other mark
		if other, err = k.files[i].find(sent.Key); other.Expires > m.Expires {
			m = other
		}
	}
	return m, m.Expires > now || m.Digest == sent.Digest && m.Expires > k.horizon(), err
}

// outlive makes a segment's marks durable apart from it.
func (k *keys) outlive(s *segment, merge bool) error {
	if len(s.marks) == 0 {
		return nil
	}
	if err := k.keep(origin{s.life, s.stream.Epoch}, slices.Clone(s.marks), merge); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, m := range s.marks {
		if k.recent[m.Key] == m {
			delete(k.recent, m.Key)
		}
	}
	return nil
}

// keep writes marks to a file. With merge, that takes in the last ones of like size, so that a key is looked for in few.
func (k *keys) keep(from origin, marks []mark, merge bool) error {
	if len(marks) == 0 {
		return nil
	}
	kept := len(k.files)
	for ; merge && kept > 0; kept-- {
		last := k.files[kept-1]
		if n := len(last.prefixes); n > 2*len(marks) || n+len(marks) > mostMerged {
			break
		}
		_, more, err := readKeyFile(last.file.Name())
		if err != nil { // it stays, for the next start to replace
			break
		}
		marks = append(marks, more...)
	}
	now := k.horizon()
	marks = slices.DeleteFunc(marks, func(m mark) bool { return m.Expires <= now })
	f, err := writeKeyFile(filepath.Join(k.dir, uuid.NewString()+keyFileExt), from, marks)
	if err != nil {
		return err
	}
	k.mu.Lock()
	merged := slices.Clone(k.files[kept:])
	k.files = append(k.files[:kept], f)
	k.mu.Unlock()
	return removeAll(merged)
}

// expire deletes the files whose marks have all expired.
func (k *keys) expire() error {
	var expired []*keyFile
	now := k.horizon()
	k.mu.Lock()
	k.files = slices.DeleteFunc(k.files, func(f *keyFile) bool {
		if f.expires <= now {
			expired = append(expired, f)
		}
		return f.expires <= now
	})
	k.mu.Unlock()
	return removeAll(expired)
}

func removeAll(files []*keyFile) (err error) {
	for _, f := range files {
		err = errors.Join(err, f.remove())
	}
	return err
}

func (k *keys) close() (err error) {
	for _, f := range k.files {
		err = errors.Join(err, f.file.Close())
	}
	return err
}
