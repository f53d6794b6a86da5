package eventfile

import (
	"context"

	"github.com/millrace/millrace/shared/event"
)

// A piece ends once it has so many rows, good and bad, or bytes.
const (
	pieceRows  = 1 << 15
	pieceBytes = 4 << 20
)

// worker makes pieces of rows, one task after another.
type worker struct {
	ctx       context.Context
	plan      *plan
	decoder   *event.Decoder
	restater  *event.Restater // from the file's schema to the dataset's
	sightings []event.Sighting
	anyRow    bool

	piece     Piece
	textBytes int // of the piece's rejects and JSON
	out       chan<- Piece
}

func (p *plan) newWorker(ctx context.Context) (*worker, error) {
	decoder, err := event.NewDecoder(p.file)
	if err != nil {
		return nil, p.refuse("%v", err)
	}
	decoder.SuggestOption(p.option("time_format"))
	target := p.dataset
	target.Time.Timezone = p.file.Time.Timezone // which the row's origin names
	restater, err := event.NewRestater(p.file, target)
	return &worker{ctx: ctx, plan: p, decoder: decoder, restater: restater, sightings: decoder.Watch()}, err
}

func (w *worker) work(jobs <-chan *job) {
	for j := range jobs {
		w.out = j.pieces
		err := j.task(w)
		if j.err = w.flush(); err != nil { // a bad row before the error may be its cause
			j.err = err
		}
		close(j.pieces)
	}
}

// decoded is told of each row, whose reject, if it has one, may alias the input.
func (w *worker) decoded(bad *event.Reject) error {
	if bad != nil {
		bad.Raw, _ = w.restater.Append(nil, bad.Raw)
		w.piece.Rejects, w.piece.After = append(w.piece.Rejects, *bad), append(w.piece.After, w.decoder.Rows())
		w.textBytes += len(bad.Raw)
	}
	if w.decoder.Rows()+len(w.piece.Rejects) < pieceRows && w.decoder.Size()+w.textBytes < pieceBytes {
		return nil
	}
	return w.flush()
}

// flush sends the rows so far, and lets go of the input.
func (w *worker) flush() error {
	piece := w.piece
	if w.decoder.Rows()+len(piece.Rejects) == 0 {
		return nil
	}
	piece.Events = w.decoder.Block().Compact()
	w.decoder.Reset()
	w.piece, w.textBytes = Piece{}, 0
	return w.send(piece)
}

func (w *worker) send(piece Piece) error {
	if w.anyRow = true; w.plan.origin != nil {
		w.plan.stamp(&piece)
	}
	return send(w.ctx, w.out, piece)
}
