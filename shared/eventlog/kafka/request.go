package kafka

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"math/rand/v2"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/schema"
)

const (
	largestArena = 512 << 10
	longestRaw   = 256 << 10
	// Requests that overlap share a look at the topic that is no older than this.
	lookLasts = 20 * time.Millisecond
)

// request collects records. They go to one partition in one record batch, which Kafka keeps whole or not at all.
type request struct {
	log     *Log
	schema  schema.Schema // that accepted the events
	key     string
	digest  uint64
	records []record
	size    int // of their data
	arena   []byte
	receipt eventlog.Receipt
	decoded offer
	offered int // the rows of decoded

	stamp    stamp
	deadline time.Time
	done     chan error
}

type record struct {
	data     []byte
	rejected bool // data is a rejection, for a header
}

// Begin implements eventlog.Log.
func (l *Log) Begin(key string, digest uint64) eventlog.Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.BeginAs(l.ownSchema(), key, digest)
}

// BeginAs is Begin for events that were checked against s, which may have been replaced since.
func (l *Log) BeginAs(s schema.Schema, key string, digest uint64) eventlog.Request {
	return &request{log: l, schema: s, key: key, digest: digest}
}

func (r *request) StoresJSON() bool { return true }

func (r *request) JSON(raw []byte) {
	if len(raw) > cap(r.arena)-len(r.arena) {
		r.arena = make([]byte, 0, max(len(raw), min(4*cap(r.arena), largestArena)))
	}
	r.arena = append(r.arena, raw...)
	r.add(record{data: r.arena[len(r.arena)-len(raw):]})
	r.receipt.Accepted++
}

// Block keeps the events for the shortcut, for as long as it has all of them.
func (r *request) Block(events *column.Block) {
	switch complete := r.offered+events.Rows == len(r.records); {
	case !complete || len(r.records) < shortcutRows || r.size > shortcutLargest || r.log.shortcut.followers.Load() == 0:
		r.decoded, r.offered = offer{}, 0
	case events.Rows > 0:
		kept := events.Compact()
		r.decoded.blocks, r.decoded.size, r.offered = append(r.decoded.blocks, kept), r.decoded.size+kept.Size(), r.offered+kept.Rows
	}
}

func (r *request) Reject(bad *event.Reject) {
	data, _ := json.Marshal(rejection(*shortened(bad))) // it is plain data
	r.add(record{data: data, rejected: true})
	r.receipt.Rejected++
}

func (r *request) add(rec record) { r.records, r.size = append(r.records, rec), r.size+len(rec.data) }

// shortened returns a reject with no more of its event than is kept.
func shortened(bad *event.Reject) *event.Reject {
	if len(bad.Raw) <= longestRaw {
		return bad
	}
	return &event.Reject{Line: bad.Line, Field: bad.Field, Reason: bad.Reason + " (only its first 256 KiB are kept)", Raw: bad.Raw[:longestRaw]}
}

// Earlier cannot tell: only readers know the keys.
func (r *request) Earlier() (eventlog.Receipt, bool) { return eventlog.Receipt{}, false }

func (r *request) Commit(ctx context.Context) (eventlog.Receipt, error) {
	if len(r.records) == 0 {
		return r.receipt, nil
	}
	l := r.log
	overlaps := l.writers.Add(1) > 1
	defer l.writers.Add(-1)
	t, err := l.forWriting(ctx, overlaps)
	if err == nil {
		err = l.comeIntoForce(ctx, t)
	}
	leased := l.lease.asked.Load()
	if err == nil { // again, so that the lease is not one that has told of a change
		err = l.checkInForce(ctx)
	}
	if err == nil {
		r.stamp.Decoding, err = l.decodingOf(r.schema)
	}
	if err != nil {
		return eventlog.Receipt{}, problem.Unavailable("%v; nothing was stored", err)
	}
	if r.key != "" {
		sum := sha256.Sum256([]byte(r.key))
		r.stamp.Key, r.stamp.Digest = [16]byte(sum[:]), r.digest
	}
	if err := l.sender(t.stream(r.partition(t))).send(ctx, r); err != nil {
		return r.receipt, err
	}
	// A topic that is left is read up to where it ends once all leases have run out. A write
	// within one therefore counts, and must not be sent again. Only a later one is in doubt.
	if within(leaseLasts, leased) {
		return r.receipt, nil
	}
	return r.receipt, l.checkInForce(ctx)
}

func (r *request) partition(t *topic) int {
	switch last := r.log.lastLook.Load(); {
	case len(r.log.Dataset.DedupeBy) > 0: // all readers must meet an event's copies in one order
		return 0
	case r.key != "": // a repeat must meet its original, also after partitions were added
		return int(xxh3.HashString(r.key) % uint64(t.epoch.Partitions))
	case last != nil && r.size < sharedBatch/16: // small requests that come together share a batch
		return last.lot % len(t.leaders)
	}
	return rand.IntN(len(t.leaders))
}

// writersLook is when writers last found the topic, and a number drawn then.
type writersLook struct {
	at  time.Time
	lot int
}

// forWriting returns the topic as it is now, since records are written by the
// topic's name and must be routed for its present life. While the brokers do
// not say, it settles for the topic as last seen: a sender outlasts an outage.
func (l *Log) forWriting(ctx context.Context, overlaps bool) (*topic, error) {
	if l.lastTopic() == nil {
		return l.refresh(ctx)
	}
	if last := l.lastLook.Load(); overlaps && last != nil && time.Since(last.at) < lookLasts {
		return l.lastTopic(), nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookEvery)
	defer cancel()
	_, _ = l.lookTurns.do(ctx, func() (*topic, error) {
		began := time.Now()
		t, err := l.refresh(l.life)
		l.lastLook.Store(&writersLook{at: began, lot: rand.Int()})
		return t, err
	})
	return l.lastTopic(), nil
}
