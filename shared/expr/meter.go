package expr

import "github.com/millrace/millrace/shared/column"

// Meter is told of the bytes that an evaluation takes and, as a negative number,
// gives back. Its error ends the evaluation. A nil Meter allows everything.
type Meter func(bytes int) error

// Loan is memory that is given back all at once.
type Loan struct {
	Meter Meter
	bytes int
}

// Add takes more. The bytes are part of the loan even after an error.
func (l *Loan) Add(bytes int) error {
	if l.Meter == nil {
		return nil
	}
	l.bytes += bytes
	return l.Meter(bytes)
}

// GrowTo takes what is lacking of a size.
func (l *Loan) GrowTo(bytes int) error {
	if bytes <= l.bytes {
		return nil
	}
	return l.Add(bytes - l.bytes)
}

// Eval returns a program's values, which become part of the loan unless they are b's own.
func (l *Loan) Eval(p *Program, b *column.Block) (*column.Vector, error) {
	v, err := p.Eval(b)
	if err != nil || p.root.isColumn {
		return v, err
	}
	return v, l.Add(v.Size())
}

// EvalFlat is Eval for values of which each row may be copied.
func (l *Loan) EvalFlat(p *Program, b *column.Block) (*column.Vector, error) {
	v, err := p.Eval(b)
	if err != nil || l.Meter == nil || p.root.isColumn && v.Dict == nil {
		return v, err
	}
	return v, l.Add(v.FlatSize())
}

// End gives it all back.
func (l *Loan) End() {
	if l.bytes > 0 {
		_ = l.Meter(-l.bytes) // giving back is never refused
		l.bytes = 0
	}
}

// workspace returns the most that a function needs for one row. Splitting a text, or sorting its pieces, takes many times its size.
func (in batch) workspace() (size int) {
	const perByte = 48
	for _, v := range in.args {
		var longest uint32
		for i := 1; i < len(v.Offsets); i++ {
			longest = max(longest, v.Offsets[i]-v.Offsets[i-1])
		}
		size += perByte * int(longest)
	}
	return size
}
