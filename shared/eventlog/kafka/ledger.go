package kafka

import (
	"maps"
	"slices"
	"sort"
	"sync"

	"github.com/millrace/millrace/shared/eventlog"
)

// ledger decides which stamped records are repeats. Its verdict on a record
// depends only on the records before it in its stream, so every reader in every
// process gives the same one.
//
// It starts from the marks saved with a master commit, and learns the rest by
// reading: a reader may start wherever everything before has been read.
type ledger struct {
	mu      sync.Mutex
	archive eventlog.Archive
	chain   int                 // files of changes that base took since a whole one
	base    map[markKey]mark    // as of the archive's cut
	claims  map[markKey][]claim // past that, in order
	known   eventlog.Cut
}

type markKey struct {
	stream eventlog.Stream
	key    [16]byte
}

// mark is how far a key has got.
type mark struct {
	digest uint64
	next   int64 // index
	sent   int64 // by the sender's clock
	at     int64 // by the stream's
}

// claim is a key's mark after the stamped records that end at an offset.
type claim struct {
	offset int64
	mark
}

func newLedger() *ledger {
	return &ledger{base: map[markKey]mark{}, claims: map[markKey][]claim{}, known: eventlog.Cut{}}
}

// verdict is what to do with the records of one stamp.
type verdict struct {
	repeats int64 // the first so many were read before
	reused  bool  // the key belongs to another body
}

// judge accepts only indexes that its key has not reached. A sender writes its own
// key's records in order, and each batch only once the one before is settled.
func (l *ledger) judge(stream eventlog.Stream, offset int64, s stamp) (verdict, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset < l.archive.Cut[stream] {
		return verdict{}, eventlog.ErrTrimmed
	}
	now, key := l.tick(stream, offset, s.Sent), markKey{stream, s.Key}
	before, seen, last := l.markBefore(key, offset)
	var v verdict
	// Once a key's time is up by the sender's clock, it may have another body. The same body is a repeat for longer.
	if seen && !before.expired(now) && (before.digest == s.Digest || s.Sent-before.sent <= keyLife) {
		v = verdict{repeats: max(before.next-s.First, 0), reused: before.digest != s.Digest}
	}
	if !v.reused && v.repeats < int64(s.Count) && last {
		l.claims[key] = append(l.claims[key], claim{offset, mark{digest: s.Digest, next: s.First + int64(s.Count), sent: s.Sent, at: now}})
	}
	return v, nil
}

// markBefore returns a key's mark before an offset, and whether it has none from there on. The caller holds mu.
func (l *ledger) markBefore(key markKey, offset int64) (m mark, seen, last bool) {
	claims := l.claims[key]
	earlier := claimsBefore(claims, offset)
	if m, seen = l.base[key]; earlier > 0 {
		m, seen = claims[earlier-1].mark, true
	}
	return m, seen, earlier == len(claims)
}

func claimsBefore(claims []claim, offset int64) int {
	return sort.Search(len(claims), func(i int) bool { return claims[i].offset >= offset })
}

// bounds returns the offsets of a stream that a reader may start between.
func (l *ledger) bounds(stream eventlog.Stream) (archived, known int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.archive.Cut[stream], l.known[stream]
}

func (l *ledger) archived() eventlog.Archive {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.archive
}

// read records that every stamp before next has been judged.
func (l *ledger) read(stream eventlog.Stream, next int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known[stream] = max(l.known[stream], next)
}

const longestChain = 64

// changes returns the marks to save with the commit from base to reached, or nil if none changed.
func (l *ledger) changes(base eventlog.Archive, reached eventlog.Cut) (*marks, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !base.Cut.Covers(l.archive.Cut) || base.Note != l.archive.Note {
		return nil, eventlog.ErrTrimmed // another process has committed
	}
	changed := map[markKey]mark{}
	for key, claims := range l.claims {
		if n := claimsBefore(claims, reached[key.stream]); n > 0 {
			changed[key] = claims[n-1].mark
		}
	}
	switch {
	case len(changed) == 0:
		return nil, nil
	case l.chain < longestChain && len(l.base) > 2*len(changed)+1000:
		return &marks{previous: base.Note, byKey: changed}, nil
	}
	all := maps.Clone(l.base)
	maps.Copy(all, changed)
	maps.DeleteFunc(all, func(key markKey, m mark) bool { return m.expired(all[clockKey(key.stream)].at) })
	return &marks{byKey: all}, nil
}

// advance moves the base to a newer archive, given the files of marks that lead to it, newest first.
func (l *ledger) advance(to eventlog.Archive, files []*marks) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, file := range slices.Backward(files) {
		if l.chain++; file.previous == 0 {
			l.base, l.chain = map[markKey]mark{}, 0
		}
		maps.Copy(l.base, file.byKey)
	}
	for key, claims := range l.claims {
		if l.claims[key] = claims[claimsBefore(claims, to.Cut[key.stream]):]; len(l.claims[key]) == 0 {
			delete(l.claims, key)
		}
	}
	l.archive, l.known = to, l.known.Max(to.Cut)
}
