package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/store"
)

// notes is what the readers of a topic share through the store.
type notes struct {
	store  store.Store
	prefix string
}

func notesOf(s store.Store, dataset string) notes {
	return notes{store: s, prefix: "kafka/" + dataset + "/"}
}

// marks is one file of marks: those that changed since the previous file, or all if that is 0.
type marks struct {
	previous int64
	byKey    map[markKey]mark
}

func markFields() []column.Field {
	fields := []column.Field{{Name: "key", Type: column.Bytes()}}
	for _, name := range []string{"epoch", "partition", "digest", "next", "sent", "at"} {
		fields = append(fields, column.Field{Name: name, Type: column.Int()})
	}
	return fields
}

func (n notes) marksKey(id int64) string { return fmt.Sprintf("%smarks/%020d", n.prefix, id) }

// The id of a file of marks is a count of the files before it, and so many random bits that tell rivals apart.
const rivalBits = 24

// saveMarks returns the id of a new file, for a master commit to record in the place of after.
func (n notes) saveMarks(ctx context.Context, m *marks, after int64) (int64, error) {
	b := column.NewBlock(markFields())
	for key, mark := range m.byKey {
		b.Columns[0].AppendBytes(key.key[:])
		for i, x := range []int64{key.stream.Epoch, key.stream.Partition, int64(mark.digest), mark.next, mark.sent, mark.at} {
			b.Columns[i+1].AppendInt(x)
		}
		b.Rows++
	}
	id := (after>>rivalBits+1)<<rivalBits | rand.Int64N(1<<rivalBits)
	data := column.AppendBlock(binary.LittleEndian.AppendUint64([]byte{format}, uint64(m.previous)), b)
	return id, store.Commit(ctx, n.store, n.marksKey(id), store.SetChecksum(append(data, store.BlankChecksum...)))
}

// loadMarks returns the files from id back to a whole one or to the one after have.
func (n notes) loadMarks(ctx context.Context, id, have int64) (files []*marks, err error) {
	for id != 0 && id != have {
		data, err := store.ReadChecked(ctx, n.store, n.marksKey(id))
		if err != nil {
			return nil, err
		}
		const headerSize = 9
		data = data[:len(data)-len(store.BlankChecksum)]
		if len(data) > 0 && data[0] != format {
			return nil, unknownFormat(n.marksKey(id), int(data[0]))
		}
		b, err := column.DecodeBlock(data[min(headerSize, len(data)):])
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", n.marksKey(id), err)
		}
		m := &marks{previous: int64(binary.LittleEndian.Uint64(data[1:])), byKey: make(map[markKey]mark, b.Rows)}
		for row, c := 0, b.Columns; row < b.Rows; row++ {
			key := markKey{stream: eventlog.Stream{Epoch: c[1].Int(row), Partition: c[2].Int(row)}}
			copy(key.key[:], c[0].Bytes(row))
			m.byKey[key] = mark{digest: uint64(c[3].Int(row)), next: c[4].Int(row), sent: c[5].Int(row), at: c[6].Int(row)}
		}
		files, id = append(files, m), m.previous
	}
	return files, nil
}

// decoding is the topic in force, and the schema by which records are read, from a cut on.
// Pinning it to positions keeps a later schema from rejecting an event that was accepted.
type decoding struct {
	ID     uint64        `json:"id,string"`
	Topic  string        `json:"topic"`
	Since  eventlog.Cut  `json:"since"`
	Schema schema.Schema `json:"schema"`
	// Announced means that the topic is yet to come into force, and that none is meanwhile.
	Announced bool `json:"announced,omitempty"`
}

func (n notes) decodingKey(number int) string {
	return fmt.Sprintf("%sdecodings/%020d.json", n.prefix, number)
}

// moreDecodings returns known, and those that the store has after them.
func (n notes) moreDecodings(ctx context.Context, known []decoding) ([]decoding, error) {
	for {
		d, err := store.GetJSON[decoding](ctx, n.store, n.decodingKey(len(known)), format)
		if errors.Is(err, store.ErrNotFound) {
			return known, nil
		} else if err != nil {
			return nil, err
		}
		known = append(known[:len(known):len(known)], d)
	}
}

// registerDecoding returns all decodings, the last of which has the given topic and schema, unless a rival's
// topic has overtaken it. Another topic is first announced, and comes into force once all leases have run out.
func (n notes) registerDecoding(ctx context.Context, topic string, s schema.Schema, leave func(topic string) (eventlog.Cut, error)) (all []decoding, err error) {
	for waited := false; ; {
		if all, err = n.moreDecodings(ctx, all); err != nil {
			return nil, err
		}
		d := decoding{ID: rand.Uint64(), Topic: topic, Schema: s}
		if len(all) > 0 {
			last := all[len(all)-1]
			switch d.Announced = last.Topic != topic; {
			case d.Announced && waited, last.isInForce(topic) && sameSchema(last.Schema, s):
				return all, nil
			case last.Announced && !d.Announced:
				if waited = retry.Sleep(ctx, leasesRunOut); !waited {
					return nil, ctx.Err()
				}
			}
			if d.Since, err = leave(lastTopicInForce(all)); err != nil {
				return nil, err
			}
		}
		if err := store.CommitJSON(ctx, n.store, n.decodingKey(len(all)), format, d); err != nil && !errors.Is(err, store.ErrExists) {
			return nil, err
		}
	}
}

func (d decoding) isInForce(topic string) bool { return d.Topic == topic && !d.Announced }

func lastTopicInForce(all []decoding) (topic string) {
	for _, d := range all {
		if !d.Announced {
			topic = d.Topic
		}
	}
	return topic
}

func sameSchema(a, b schema.Schema) bool {
	return a.Time == b.Time && slices.Equal(a.Fields, b.Fields)
}

func (n notes) endsKey() string { return n.prefix + "ends.json" }

// shareEnds merges the ends that this process has seen with those that others
// have, so that the unarchived events of a deleted topic are known to be lost.
// A lost race is mended by the loser's next call.
func (n notes) shareEnds(ctx context.Context, seen eventlog.Cut) (eventlog.Cut, error) {
	key := n.endsKey()
	shared, err := store.GetJSON[eventlog.Cut](ctx, n.store, key, format)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if shared.Covers(seen) {
		return shared, nil
	}
	shared = shared.Max(seen)
	return shared, store.PutJSON(ctx, n.store, key, format, shared)
}
