package kafka

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/schema"
)

const (
	chunkBytes     = 512 << 10
	recordOverhead = 24  // the most that Kafka adds to a record
	chunkOverhead  = 256 // a stamp, and the batch's own header
	longestRaw     = 256 << 10
	commitPatience = 15 * time.Second
)

// request collects records, each with a hash that chooses its partition.
type request struct {
	log     *Log
	schema  schema.Schema // that accepted the events
	key     string
	digest  uint64
	records []record
	routed  int // records whose route is settled
	arena   []byte
	receipt eventlog.Receipt
}

type record struct {
	data     []byte
	rejected bool   // data is a rejection, for a header
	route    uint64 // 0 for the request's own partition
}

// Begin starts a request. Its records become visible a chunk at a time.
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
		r.arena = make([]byte, 0, max(len(raw), min(4*cap(r.arena), chunkBytes)))
	}
	r.arena = append(r.arena, raw...)
	r.records = append(r.records, record{data: r.arena[len(r.arena)-len(raw):]})
	r.receipt.Accepted++
}

// Block routes events by their dedupe key, so that all readers meet an event's copies in one order.
func (r *request) Block(events *column.Block) {
	if keys := events.Only(r.log.Dataset.DedupeBy).Columns; len(keys) > 0 {
		var key []byte
		for row := 0; r.routed < len(r.records); r.routed++ {
			if !r.records[r.routed].rejected {
				key = column.AppendRowKey(key[:0], keys, row)
				r.records[r.routed].route = max(xxh3.Hash(key), 1)
				row++
			}
		}
	}
}

func (r *request) Reject(bad *event.Reject) {
	data, _ := json.Marshal(rejection(*shortened(bad))) // it is plain data
	r.records = append(r.records, record{data: data, rejected: true})
	r.receipt.Rejected++
}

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
	var s stamp
	t, err := r.log.forWriting(ctx)
	if err == nil {
		err = r.log.comeIntoForce(ctx, t)
	}
	if err == nil {
		s.Decoding, err = r.log.decodingOf(r.schema)
	}
	if err != nil {
		return eventlog.Receipt{}, problem.Unavailable("%v; nothing was stored", err)
	}
	// Keys are hashed over the partitions that the topic first had: a repeat must meet its original.
	home := rand.IntN(len(t.leaders))
	if r.key != "" {
		sum := sha256.Sum256([]byte(r.key))
		s.Key, s.Digest, home = [16]byte(sum[:]), r.digest, int(xxh3.HashString(r.key)%uint64(t.epoch.Partitions))
	}
	byPartition := map[int][]record{}
	for _, rec := range r.records {
		if size := len(rec.data) + recordOverhead + chunkOverhead; size > t.batchLimit {
			return eventlog.Receipt{}, problem.New(http.StatusRequestEntityTooLarge,
				"an event needs %d bytes, and the topic's max.message.bytes is %d, so nothing was stored: shorten the event, or raise that and restart", size, t.batchLimit)
		}
		partition := home
		if rec.route != 0 {
			partition = int(rec.route % uint64(t.epoch.Partitions))
		}
		byPartition[partition] = append(byPartition[partition], rec)
	}
	var sending errgroup.Group
	for partition, records := range byPartition {
		sending.Go(func() error { return r.log.sendInOrder(ctx, t, partition, s, records) })
	}
	return r.receipt, sending.Wait()
}

// sendInOrder sends each chunk only once the one before is acknowledged, which is what the ledger relies on.
func (l *Log) sendInOrder(ctx context.Context, t *topic, partition int, s stamp, records []record) error {
	to, limit := l.sender(t.stream(partition)), min(chunkBytes, t.batchLimit)
	for len(records) > 0 {
		c := &chunk{stamp: s, size: chunkOverhead, limit: limit, deadline: time.Now().Add(commitPatience), done: make(chan error, 1)}
		n := 0
		for ; n < len(records) && (n == 0 || c.size+len(records[n].data)+recordOverhead <= limit); n++ {
			c.size += len(records[n].data) + recordOverhead
		}
		c.records, records, s.First = records[:n], records[n:], s.First+int64(n)
		if err := to.send(ctx, c); err != nil {
			return err
		}
	}
	return nil
}
