package column

// Arena lends the memory of vectors that are all dropped at once, such as those
// of one row group in a scan. Reusing it spares clearing and collecting it, and
// keeps it in the processor's cache. A nil Arena allocates.
type Arena struct {
	ints   slab[int64]
	floats slab[float64]
	codes  slab[uint32]
	bytes  slab[byte]
}

type slab[T any] struct {
	memory []T
	lent   int
}

func (s *slab[T]) take(n int) []T {
	if s.lent += n; s.lent > len(s.memory) {
		return make([]T, 0, n) // and Reset makes room for the next time
	}
	return s.memory[s.lent-n : s.lent-n : s.lent]
}

func (s *slab[T]) reset() {
	if s.lent > len(s.memory) {
		s.memory = make([]T, s.lent+s.lent/4)
	}
	s.lent = 0
}

// Reset takes back all that was lent.
func (a *Arena) Reset() {
	a.ints.reset()
	a.floats.reset()
	a.codes.reset()
	a.bytes.reset()
}

// Codes returns an empty slice with room for n codes or offsets. That room need not be zero.
func (a *Arena) Codes(n int) []uint32 {
	if a == nil {
		return make([]uint32, 0, n)
	}
	return a.codes.take(n)
}

// Vector returns an empty flat vector with room for rows values, and size bytes of Data.
func (a *Arena) Vector(t Type, rows, size int) *Vector {
	if a == nil {
		a = new(Arena)
	}
	v := New(t)
	switch t.Layout() {
	case InInts:
		v.Ints = a.ints.take(rows)
	case InFloats:
		v.Floats = a.floats.take(rows)
	case InWides:
		v.Wides = make([]Int128, 0, rows)
	default:
		v.Offsets, v.Data = append(a.codes.take(rows+1), 0), a.bytes.take(size)
	}
	return v
}
