package kafka

import (
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	stampHeader  = "millrace"
	rejectHeader = "millrace-reject"
	format       = 1 // of the headers, and of all that this package keeps in the store
)

// stamp is the header of the first of a request's records.
// It numbers them within their key, so that readers can tell a repeat.
type stamp struct {
	Format   uint8
	Key      [16]byte // an idempotency key's hash, or a sender's own random one
	Digest   uint64   // of the request's body
	First    int64
	Count    int32
	Sent     int64  // Unix milliseconds
	Decoding uint64 // the id of the one that accepted the events
}

func (s stamp) encode() []byte {
	s.Format = format
	data, _ := binary.Append(nil, binary.LittleEndian, s) // a stamp has a fixed size
	return data
}

func header(r *kmsg.Record, key string) []byte {
	for _, h := range r.Headers {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}

// stampOf returns a record's stamp. A header of that name and another shape is another producer's own.
func stampOf(r *kmsg.Record) (stamp, bool) {
	data := header(r, stampHeader)
	if len(data) == 0 || data[0] != format {
		return stamp{}, false
	}
	var s stamp
	n, err := binary.Decode(data, binary.LittleEndian, &s)
	return s, err == nil && n == len(data) && s.Count > 0 && s.First >= 0 && s.Key != [16]byte{}
}

// rejection is the header of a record with no value, which stands for an
// event that ingest rejected. So the topic's values are all good events.
type rejection struct {
	Line   int    `json:"line"`
	Field  string `json:"field,omitempty"`
	Reason string `json:"reason"`
	Raw    []byte `json:"raw"`
}

func unknownFormat(key string, found int) error {
	return fmt.Errorf("cannot read %s: it has format %d, and this version reads format %d", key, found, format)
}
