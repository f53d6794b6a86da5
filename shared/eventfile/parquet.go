package eventfile

import "context"

func (p *plan) readParquet(context.Context, *file, func(Piece) error) error {
	return p.refuse("convert it to CSV or NDJSON")
}

func (s *sampler) sampleParquet() error { return s.refuse("convert it to CSV or NDJSON") }
