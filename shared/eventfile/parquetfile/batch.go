package parquetfile

import (
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/column"
)

// Batch is consecutive rows of every column. One goroutine may use it at a time.
type Batch struct {
	Rows int

	root *Node
	speller
}

// leaf is the slots of one scalar column in a batch.
type leaf struct {
	*Node
	slots
	starts  []int // where something repeats: the first slot of each row, and the end of the last
	at, end int   // what is left of the row being spelled
}

func (l *leaf) span(row int) (from, to int) {
	if l.starts == nil {
		return row, row + 1
	}
	return l.starts[row], l.starts[row+1]
}

func (l *leaf) level(slot int) byte {
	if l.definition == nil {
		return l.defined
	}
	return byte(l.definition[slot])
}

// Column returns the values of a scalar, or of a list of scalars, that is in no list or map. They share
// memory with the batch.
func (b *Batch) Column(n *Node) *column.Vector {
	l := &b.leaves[n.Leaf]
	if n.Shape == Scalar {
		return l.values
	}
	lists := &column.Vector{Type: column.ListOf(l.Type), Offsets: make([]uint32, 1, b.Rows+1)}
	var items []uint32
	for row := range b.Rows {
		from, to := l.span(row)
		if level := l.level(from); level < n.defined {
			lists.Nulls = column.Extend(lists.Nulls, b.Rows)
			lists.Nulls[row] = true
		} else if level > n.defined {
			for slot := from; slot < to; slot++ {
				items = append(items, uint32(slot))
			}
		}
		lists.Offsets = append(lists.Offsets, uint32(len(items)))
	}
	lists.Items = l.values.Take(items)
	return lists
}

// Proper reports whether all floats are surely finite, and all text is UTF-8.
func (b *Batch) Proper() bool {
	return !slices.ContainsFunc(b.leaves, func(l leaf) bool { return l.improper })
}

// Sizes returns, for each row, about how many bytes its strings and lists take.
func (b *Batch) Sizes() []int {
	sizes := make([]int, b.Rows)
	for i := range b.leaves {
		l := &b.leaves[i]
		text := l.Type == column.String()
		switch v := l.values; {
		case l.starts != nil:
			for row := range sizes {
				for slot, end := l.span(row); slot < end; slot++ {
					if sizes[row] += 8 + len(l.key); text {
						sizes[row] += len(v.Bytes(slot))
					}
				}
			}
		case text && v.Dict != nil:
			for row, code := range v.Codes {
				sizes[row] += int(v.Dict.Offsets[code+1] - v.Dict.Offsets[code])
			}
		case text:
			for row := range sizes {
				sizes[row] += int(v.Offsets[row+1] - v.Offsets[row])
			}
		}
	}
	return sizes
}

// AppendText appends a value of a scalar as it is spelled in JSON, without quotes or escapes.
func (n *Node) AppendText(dst []byte, v *column.Vector, i int) []byte {
	if dst = column.AppendText(dst, v, i); n.Local && !v.Null(i) {
		dst = dst[:len(dst)-len("Z")]
	}
	return dst
}

// AppendJSON appends a row as an object, without its nulls and the structs that have nothing else. skipped, if it
// is not nil, marks the scalars to leave out, with the lists that they are the items of. Once dst is longer
// than limit, the rest is cut short.
func (b *Batch) AppendJSON(dst []byte, row int, skipped []bool, limit int) ([]byte, error) {
	for i := range b.leaves {
		l := &b.leaves[i]
		l.at, l.end = l.span(row)
	}
	s := &b.speller
	s.out.Buf, s.skipped, s.limit = dst, skipped, limit
	if s.members(b.root); s.broken {
		return dst, damaged("the columns of a list disagree")
	}
	return s.out.Buf, nil
}

// KeepNulls makes AppendJSON write the nulls that are in no list or map.
func (b *Batch) KeepNulls() { b.nulls = true }

// speller assembles one row from the slots of its columns.
type speller struct {
	leaves  []leaf
	out     jx.Writer
	broken  bool
	skipped []bool
	limit   int
	nulls   bool // are written
}

// reaches reports whether the next slot under n is defined up to the given level. If not, it is passed.
func (s *speller) reaches(n *Node, level byte) bool {
	if l := &s.leaves[n.Leaf]; l.at >= l.end {
		s.broken = s.broken || len(s.out.Buf) <= s.limit
		return false
	} else if l.level(l.at) >= level {
		return true
	}
	for i := n.Leaf; i < n.leafEnd; i++ {
		s.leaves[i].at++
	}
	return false
}

// members reports whether it wrote any.
func (s *speller) members(n *Node) bool {
	s.out.Buf = append(s.out.Buf, '{')
	first := len(s.out.Buf)
	for _, child := range n.Children {
		if s.skipped != nil && child.Shape != Struct && s.skipped[child.Leaf] || len(s.out.Buf) > s.limit {
			continue
		}
		null := !s.reaches(child, child.defined)
		if null && (!s.nulls || s.skipped != nil && !slices.Contains(s.skipped[child.Leaf:child.leafEnd], false)) {
			continue
		}
		before := len(s.out.Buf)
		if before > first {
			s.out.Comma()
		}
		if s.out.Buf = append(s.out.Buf, child.key...); null {
			s.out.Null()
		} else if !s.present(child) {
			s.out.Buf = s.out.Buf[:before]
		}
	}
	s.out.Buf = append(s.out.Buf, '}')
	return len(s.out.Buf) > first+1
}

func (s *speller) value(n *Node) {
	if s.reaches(n, n.defined) {
		s.present(n)
	} else {
		s.out.Null()
	}
}

// present writes a value that is not null, and reports false if it is a struct without members.
func (s *speller) present(n *Node) bool {
	switch n.Shape {
	case Struct:
		return s.members(n)
	case List:
		s.entries(n, '[', ']')
	case Map:
		s.entries(n, '{', '}')
	default:
		s.scalar(&s.leaves[n.Leaf])
	}
	return true
}

func (s *speller) entries(n *Node, opener, closer byte) {
	l, nulls := &s.leaves[n.Leaf], s.nulls
	s.out.Buf, s.nulls = append(s.out.Buf, opener), false
	for more := s.reaches(n, n.defined+1); more; {
		if n.Shape == Map && s.reaches(n.Children[0], 0) {
			s.out.ByteStr(l.AppendText(nil, l.values, l.at))
			s.out.Buf = append(s.out.Buf, ':')
			l.at++
		}
		s.value(n.Children[len(n.Children)-1])
		if more = l.at < l.end && l.repetition[l.at] >= uint32(n.repeated) && len(s.out.Buf) <= s.limit && !s.broken; more {
			s.out.Comma()
		}
	}
	s.out.Buf, s.nulls = append(s.out.Buf, closer), nulls
}

func (s *speller) scalar(l *leaf) {
	switch v, i := l.values.At(l.at); {
	case v.Null(i):
		s.out.Null()
	case v.Type.Kind == column.KindFloat && notFinite(v.Floats[i]):
		s.out.Str(strconv.FormatFloat(v.Floats[i], 'g', -1, 64))
	case v.Type.Kind == column.KindString:
		s.out.ByteStr(v.Bytes(i))
	case l.Local:
		s.out.Buf = append(l.AppendText(append(s.out.Buf, '"'), v, i), '"')
	default:
		s.out.Buf = column.AppendJSON(s.out.Buf, v, i)
	}
	l.at++
}
