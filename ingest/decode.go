package ingest

import (
	"context"
	"errors"

	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventfile"
)

const (
	// A block is large enough to share its dictionaries, and small enough to stay in the processor's cache.
	blockRows  = 1 << 15
	blockBytes = 4 << 20

	// What a decoder takes while it works on a long body. That of CSV has several workers.
	jsonWork, csvWork = 2 * blockBytes, 8 * blockBytes
)

func (in *inlet) decode(ctx context.Context, body []byte, o options, into *intake) error {
	work := min(2*len(body), jsonWork)
	if o.csv != nil {
		work = min(4*len(body)+256<<10, csvWork)
	}
	defer into.claim.give(work)
	if err := into.claim.take(ctx, work); err != nil {
		return err
	}
	if o.csv != nil {
		return in.decodeCSV(ctx, body, *o.csv, into)
	}
	return in.decodeJSON(ctx, body, into)
}

func (in *inlet) decodeJSON(ctx context.Context, body []byte, into *intake) (err error) {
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
			return into.reject(ctx, bad)
		}
		if !into.json(raw) && decoder.Rows() < blockRows && decoder.Size() < blockBytes {
			return nil
		}
		err := into.block(ctx, decoder.Block())
		decoder.Reset()
		return err
	})
	if bad, ok := errors.AsType[*event.Reject](err); ok {
		return refusal(bad, "Nothing was stored.")
	} else if err != nil {
		return err
	}
	return into.block(ctx, decoder.Block())
}

func (in *inlet) decodeCSV(ctx context.Context, body []byte, o eventfile.Options, into *intake) error {
	o.WithoutJSON = !into.storesJSON
	_, err := eventfile.ReadBody(ctx, body, in.schema, o, func(piece eventfile.Piece) error {
		for i := range piece.Rejects {
			if err := into.reject(ctx, &piece.Rejects[i]); err != nil {
				return err
			}
		}
		for _, record := range piece.JSON {
			into.json(record)
		}
		return into.block(ctx, piece.Events)
	})
	return err
}
