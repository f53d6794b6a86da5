package ingest

import (
	"context"
	"errors"
	"net/http"

	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
)

const (
	// A block is large enough to share its dictionaries, and small enough to stay in the processor's cache.
	blockRows  = 1 << 15
	blockBytes = 4 << 20

	mostRejects = 100_000     // in one request: a reject is far larger than the shortest bad line
	mostDecoded = 4 * MaxBody // every row of CSV repeats the header's names
)

// intake fills the log's request.
type intake struct {
	eventlog.Request
	skip    bool
	rejects int
}

func (t *intake) reject(bad *event.Reject) error {
	switch {
	case !t.skip:
		return refusal(bad, "Nothing was stored: correct it, or add ?on_error=skip to keep it among the rejects.")
	case t.rejects == mostRejects:
		return refusal(bad, "Nothing was stored: over 100,000 events of this request are bad, so check its format.")
	}
	t.rejects++
	t.Reject(bad)
	return nil
}

func (in *inlet) decodeJSON(body []byte, into *intake) (err error) {
	decoder, pooled := in.decoders.Get().(*event.Decoder)
	if !pooled {
		if decoder, err = event.NewDecoder(in.schema); err != nil {
			return err
		}
	}
	defer in.decoders.Put(decoder)
	defer decoder.Reset()
	err = decoder.DecodeBody(body, func(raw []byte, bad *event.Reject) error {
		if bad != nil {
			return into.reject(bad)
		}
		if into.JSON(raw); decoder.Rows() >= blockRows || decoder.Size() >= blockBytes {
			into.Block(decoder.Block())
			decoder.Reset()
		}
		return nil
	})
	if bad, ok := errors.AsType[*event.Reject](err); ok {
		return refusal(bad, "Nothing was stored.")
	}
	if err == nil {
		into.Block(decoder.Block())
	}
	return err
}

func (in *inlet) decodeCSV(ctx context.Context, body []byte, o eventfile.Options, into *intake) error {
	size := 0
	o.WithoutJSON = !into.StoresJSON()
	_, err := eventfile.ReadBody(ctx, body, in.schema, o, func(piece eventfile.Piece) error {
		for i := range piece.Rejects {
			if err := into.reject(&piece.Rejects[i]); err != nil {
				return err
			}
			size += len(piece.Rejects[i].Raw)
		}
		for _, record := range piece.JSON {
			into.JSON(record)
			size += len(record)
		}
		if o.WithoutJSON {
			size += piece.Events.Size()
		}
		if into.Block(piece.Events); size > mostDecoded {
			return problem.New(http.StatusRequestEntityTooLarge,
				"as events the rows take over %d MiB, so nothing was stored: split them into several requests, or use `millrace load`", mostDecoded>>20)
		}
		return nil
	})
	return err
}

func refusal(bad *event.Reject, outcome string) error {
	p := problem.Invalid("%v. %s", bad, outcome)
	p.Line, p.Field = bad.Line, bad.Field
	return p
}
