package kafka

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
)

// depth is how much of fetched records a reader needs.
type depth bool

const (
	onlyMarks  depth = false
	everything depth = true
)

const (
	blockRows  = 1 << 15
	blockBytes = 4 << 20
	// A fetch is bounded before decompression. Past this much after it, the rest is fetched again.
	decodedPerFetch = 16 << 20
	// The same between the requests of a record batch, where it costs more: the next fetch unpacks its start again.
	decodedPerBatch = 64 << 20
)

// adopt takes up a longer list of decodings. The caller holds mu.
func (l *Log) adopt(decodings []decoding) {
	for _, d := range decodings[min(len(l.decodings), len(decodings)):] {
		l.decodings, l.decoders = append(l.decodings, d), append(l.decoders, new(sync.Pool))
	}
}

// builder turns the records of one fetch into batches.
type builder struct {
	log       *Log
	decodings []decoding
	pools     []*sync.Pool
	decoders  map[int]*event.Decoder

	done    []stretch
	size    int
	stretch stretch
	current *eventlog.Batch
	holder  *event.Decoder // has the current batch's events
	offsets []int64
	rejects []int64

	stamp   stamp // of the records being read, while left > 0
	lastAt  int64 // the offset of their last, by which the ledger knows them wherever a reader starts
	judged  bool
	verdict verdict
	left    int32
	pinned  int  // their decoding
	foreign bool // another dataset on this topic accepted them
}

// decode returns the stretches from p up to limit. Only those two end one among the records of a stamp.
func (l *Log) decode(p position, limit int64, fetched []recordBatch, want depth) ([]stretch, error) {
	l.mu.Lock()
	b := builder{log: l, decodings: l.decodings, pools: l.decoders, decoders: map[int]*event.Decoder{}}
	l.mu.Unlock()
	defer b.release()
	if err := l.checkSchema(false); err != nil {
		return nil, err
	}
	b.begin(p)
	b.stretch = stretch{first: p.offset, next: p.offset}
	for i := 0; i < len(fetched) && b.current.Next < limit && b.size < decodedPerFetch; i++ {
		if err := b.addBatch(&fetched[i], limit, want); err != nil {
			return nil, err
		}
	}
	b.finish()
	return b.done, nil
}

func (b *builder) addBatch(batch *recordBatch, limit int64, want depth) error {
	if b.left = 0; !batch.void {
		for record, err := range batch.records() {
			if err != nil {
				return err
			}
			offset := batch.FirstOffset + int64(record.OffsetDelta)
			if offset >= limit {
				b.stretch.ragged = b.stretch.ragged || b.left > 0
				break
			}
			if offset >= b.current.Next && b.full() {
				b.current.Unfinished = b.left > 0
				b.finish()
			}
			if b.left == 0 {
				if b.size >= decodedPerBatch {
					return nil
				}
				if s, ok := stampOf(record); ok {
					b.stamp, b.left, b.lastAt, b.judged = s, s.Count, min(offset+int64(s.Count), batch.next())-1, false
					if offset >= b.current.Next && b.lastAt < limit && want == everything && b.takeShortcut(offset) && b.current.Next == batch.next() {
						break // otherwise the loop passes over its records, as they lie before Next
					}
				}
			}
			// A fetch starts at the start of a batch, even if some of that has expired.
			if offset >= b.current.Next {
				if err := b.add(record, offset, want); err != nil {
					return err
				}
				b.current.Next = offset + 1
			}
			b.left = max(b.left-1, 0)
		}
	}
	b.current.Next = max(b.current.Next, min(batch.next(), limit))
	return nil
}

// takeShortcut adds the stamp's events as ingest decoded them, if it has those and all are new.
func (b *builder) takeShortcut(offset int64) bool {
	blocks := b.log.shortcut.take(b.stamp)
	if blocks == nil {
		return false
	}
	if v, err := b.log.ledger.judge(b.current.Stream, b.lastAt, b.stamp); err != nil || v != (verdict{}) {
		return false // the long way meets the same verdict
	}
	b.finish()
	for i, events := range blocks {
		b.offsets = make([]int64, events.Rows)
		for row := range b.offsets {
			b.offsets[row] = offset + int64(row)
		}
		offset += int64(events.Rows)
		b.current.Events, b.current.Next, b.current.Unfinished = events, offset, i < len(blocks)-1
		b.finish()
	}
	return true
}

func (b *builder) full() bool {
	return b.holder != nil && (b.holder.Rows() >= blockRows || b.holder.Size() >= blockBytes) || b.current.Rejects != nil && b.current.Rejects.Size() >= blockBytes
}

func (b *builder) add(record *kmsg.Record, offset int64, want depth) (err error) {
	stamped := b.left > 0
	if stamped && !b.judged {
		if b.verdict, err = b.log.ledger.judge(b.current.Stream, b.lastAt, b.stamp); err != nil {
			return err
		}
		if err := b.use(b.stamp.Decoding, offset); err != nil {
			return err
		}
		b.judged, b.stretch.ragged = true, b.stretch.ragged || b.left < b.stamp.Count
	}
	if stamped && int64(b.stamp.Count-b.left) < b.verdict.repeats && !b.verdict.reused {
		return nil
	}
	switch {
	case want == onlyMarks:
	case record.Value == nil:
		return b.addValueless(record, offset, stamped)
	case stamped && b.verdict.reused:
		b.reject(offset, &event.Reject{Line: 1, Raw: record.Value, Reason: "its request's Idempotency-Key came before with a different body"})
	case len(record.Value) > event.MaxBytes:
		b.reject(offset, &event.Reject{Line: 1, Raw: record.Value, Reason: fmt.Sprintf("the record is larger than %d MiB; send less in one event", event.MaxBytes>>20)})
	case stamped:
		return b.addEvent(record.Value, offset, b.pinned, true)
	default:
		return b.addEvent(record.Value, offset, b.decodingAt(offset), false)
	}
	return nil
}

func (b *builder) addValueless(record *kmsg.Record, offset int64, stamped bool) error {
	var r rejection
	switch {
	case !stamped || json.Unmarshal(header(record, rejectHeader), &r) != nil:
		b.current.Counts.Tombstones++
	case b.foreign && !b.verdict.reused: // what the other dataset's schema rejected may fit this one's
		return b.addEvent(r.Raw, offset, b.pinned, true)
	default:
		b.reject(offset, &event.Reject{Line: r.Line, Field: r.Field, Reason: r.Reason, Raw: r.Raw})
	}
	return nil
}

func (b *builder) decodingAt(offset int64) int {
	number := len(b.decodings) - 1
	for number > 0 && offset < b.decodings[number].Since[b.current.Stream] {
		number--
	}
	return number
}

// addEvent reads a record by the schema of its time. If that rejects it, a
// later one may still accept it: so a corrected schema applies to the backlog.
func (b *builder) addEvent(value []byte, offset int64, number int, stamped bool) error {
	for ; ; number++ {
		decoder, err := b.decoder(number)
		if err != nil {
			return err
		}
		bad := decoder.Decode(value)
		switch {
		case bad == nil:
			if decoder != b.holder {
				b.switchTo(decoder)
			}
			b.offsets = append(b.offsets, offset)
			return nil
		case number == len(b.decodings)-1 || stamped:
			b.reject(offset, bad)
			return nil
		}
	}
}

// use picks the decoding of a stamp's records, and ends the batch before them if that is another.
func (b *builder) use(id uint64, offset int64) error {
	b.pinned = slices.IndexFunc(b.decodings, func(d decoding) bool { return d.ID == id })
	if listed, foreign := b.log.foreign.Load(id); b.pinned < 0 && (!foreign || listed.(int) > len(b.decodings)) {
		return unknownDecoding(id)
	}
	if b.foreign = b.pinned < 0; b.foreign {
		b.pinned = b.decodingAt(offset)
	}
	if b.holder != nil && b.holder != b.decoders[b.pinned] {
		b.finish()
	}
	return nil
}

// unknownDecoding is a decoding that is newer than this process knows, or another dataset's.
type unknownDecoding uint64

func (unknownDecoding) Error() string { return "a record was accepted under an unknown schema" }

// switchTo ends the batch, since its block has one schema.
func (b *builder) switchTo(decoder *event.Decoder) {
	if b.holder != nil {
		b.finish()
	}
	b.holder = decoder
}

func (b *builder) decoder(number int) (d *event.Decoder, err error) {
	if d = b.decoders[number]; d != nil {
		return d, nil
	}
	if d, _ = b.pools[number].Get().(*event.Decoder); d == nil {
		if d, err = event.NewDecoder(b.decodings[number].Schema); err != nil {
			return nil, err
		}
	}
	b.decoders[number] = d
	return d, nil
}

func (b *builder) release() {
	for number, d := range b.decoders {
		d.Reset()
		b.pools[number].Put(d)
	}
}

func (b *builder) reject(offset int64, bad *event.Reject) {
	if b.current.Rejects == nil {
		b.current.Rejects = column.NewBlock(eventlog.RejectFields())
	}
	eventlog.AppendReject(b.current.Rejects, time.Now(), shortened(bad))
	b.rejects = append(b.rejects, offset)
}

func (b *builder) begin(p position) {
	b.current = &eventlog.Batch{Stream: p.stream, Next: p.offset}
	b.holder, b.offsets, b.rejects = nil, nil, nil
}

// finish ends the current batch, and with it the stretch unless it is unfinished.
func (b *builder) finish() {
	s := b.current
	if s.Next == b.stretch.next {
		return
	}
	if b.holder != nil {
		s.Events = b.holder.Block().Compact()
		b.holder.Reset()
	}
	if s.Events != nil {
		eventlog.AddPositions(s.Events, s.Stream, b.offsets)
	}
	if s.Rejects != nil {
		eventlog.AddPositions(s.Rejects, s.Stream, b.rejects)
	}
	s.Counts.Events, s.Counts.Rejected = int64(len(b.offsets)), int64(len(b.rejects))
	if b.stretch.add(s); !s.Unfinished {
		b.done, b.size = append(b.done, b.stretch), b.size+b.stretch.size
		b.stretch = stretch{first: s.Next, next: s.Next}
	}
	b.begin(position{s.Stream, s.Next})
}
