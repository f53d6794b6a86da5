package embedded

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
)

const rejectBlockSize = 4 << 20

// request is a request's entries, encoded by its own goroutine so that the one writer only copies.
type request struct {
	log     *Log
	keyed   bool
	mark    mark // its Receipt counts for a request without a key too
	entries *[]byte
	rejects *column.Block
	done    chan error
}

var entryBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Begin starts a request, all of which is written in one frame or not at all.
func (l *Log) Begin(key string, digest uint64) eventlog.Request {
	r := &request{log: l, keyed: key != "", entries: entryBuffers.Get().(*[]byte), done: make(chan error, 1)}
	*r.entries = (*r.entries)[:0]
	if r.keyed {
		r.mark = l.keys.newMark(key, digest)
	}
	return r
}

func (r *request) JSON([]byte) {}

func (r *request) StoresJSON() bool { return false }

func (r *request) Block(events *column.Block) {
	r.mark.Receipt.Accepted += int64(events.Rows)
	r.addBlock(kindEvents, events)
}

func (r *request) Reject(bad *event.Reject) {
	if r.rejects == nil {
		r.rejects = column.NewBlock(eventlog.RejectFields())
	}
	r.mark.Receipt.Rejected++
	if eventlog.AppendReject(r.rejects, time.Now(), bad); r.rejects.Size() > rejectBlockSize {
		r.addBlock(kindRejects, r.rejects)
		r.rejects = nil
	}
}

// addBlock adds a block whose first column is its time.
func (r *request) addBlock(kind entryKind, b *column.Block) {
	if b != nil && b.Rows > 0 {
		header := entryHeader{Kind: kind, Rows: uint32(b.Rows), Span: eventlog.Extent(b.Columns[0])}
		r.addEntry(header, func(dst []byte) []byte { return column.AppendBlock(dst, b) })
	}
}

func (r *request) addEntry(header entryHeader, appendPayload func([]byte) []byte) {
	start := len(*r.entries)
	*r.entries = appendPayload(append(*r.entries, make([]byte, entryHeaderSize)...))
	header.Size = uint32(len(*r.entries) - start - entryHeaderSize)
	_, _ = binary.Encode((*r.entries)[start:], binary.LittleEndian, header) // there is room
}

func (r *request) Earlier() (eventlog.Receipt, bool) {
	first, found, _ := r.log.keys.find(r.mark)
	return first.Receipt, r.keyed && found && first.Digest == r.mark.Digest
}

func (r *request) Commit(ctx context.Context) (eventlog.Receipt, error) {
	defer entryBuffers.Put(r.entries)
	if r.addBlock(kindRejects, r.rejects); len(*r.entries) == 0 {
		if first, found, _ := r.log.keys.find(r.mark); r.keyed && found && first.Digest != r.mark.Digest {
			return eventlog.Receipt{}, eventlog.ErrKeyReused
		}
		return eventlog.Receipt{}, nil
	}
	if r.keyed {
		r.addEntry(entryHeader{Kind: kindMark}, r.mark.append)
	}
	select {
	case r.log.requests <- r:
		err := <-r.done
		return r.mark.Receipt, err
	case <-r.log.closing:
		return eventlog.Receipt{}, errors.New("the log is closed")
	case <-ctx.Done():
		return eventlog.Receipt{}, ctx.Err()
	}
}
