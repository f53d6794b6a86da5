package eventfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventfile/parquetfile"
)

// table says what becomes of each column of a Parquet file.
type table struct {
	*plan
	nodes    []*parquetfile.Node // for each of the plan's fields; nil if it is absent or retired
	consumed []bool              // for each scalar column
	inMaps   []*input            // which only the rows can show to be there
	direct   bool                // fields can take their values a column at a time
}

func (p *plan) readParquet(ctx context.Context, f *file, each func(Piece) error) error {
	p.origin = p.originOf(event.FromParquet).Member()
	return f.withParquet(func(stored *parquetfile.File) error {
		t := &table{plan: p, nodes: make([]*parquetfile.Node, len(p.fields)), consumed: make([]bool, len(stored.Leaves)), direct: true}
		if err := t.bind(stored.Root); err != nil {
			return err
		}
		workers, err := p.run(ctx, func(submit func(task) error) error {
			next := 1
			for group, rows := range stored.Groups() {
				first := next
				if err := submit(func(w *worker) error { return t.decodeGroup(w, stored, group, first) }); err != nil {
					return err
				}
				next += int(rows)
			}
			return nil
		}, each)
		if err != nil {
			return err
		}
		return p.checkSightings(workers, t.inMaps)
	})
}

// withParquet opens the file where it is, or else a temporary copy, as its end is read first.
func (f *file) withParquet(use func(*parquetfile.File) error) error {
	content := f.inPlace
	if content == nil {
		spool, err := os.CreateTemp("", "millrace-*.parquet")
		if err != nil {
			return fmt.Errorf("cannot make a temporary copy of the Parquet file: %w", err)
		}
		// Where an open file can be removed, not even a crash leaves the copy behind.
		if os.Remove(spool.Name()) != nil {
			defer os.Remove(spool.Name())
		}
		defer spool.Close()
		plain := &source{ctx: f.source.ctx, r: f.plain}
		size, err := io.CopyBuffer(struct{ io.Writer }{spool}, plain, make([]byte, 1<<20))
		if err != nil && errors.Is(err, plain.err) {
			return f.unreadable(err)
		} else if err != nil {
			return fmt.Errorf("cannot make a temporary copy of the Parquet file: %w", err)
		}
		content = io.NewSectionReader(spool, 0, size)
	}
	stored, err := parquetfile.Open(content)
	if err != nil {
		return f.refuse("%v", err)
	}
	return use(stored)
}

func (t *table) bind(root *parquetfile.Node) error {
	var absent []*input
	for _, in := range t.inputs {
		var found match
		for _, name := range t.names(in) {
			if found = find(root, name); found.node != nil {
				break
			}
		}
		switch {
		case found.node == nil:
			absent = append(absent, in)
			t.locate(in, t.names(in)[0])
		case found.rival != "" && !in.Retired:
			return t.refuse("the columns %q and %q could both be %s; name the right one with %s%[3]s=COLUMN", found.path, found.rival, in.Name, t.option("map"))
		default:
			t.locate(in, found.path)
			t.take(in, found)
		}
	}
	if when := t.nodes[0]; when != nil && (when.Type == column.Timestamp() || when.Type == column.Date()) {
		t.file.Time.Format = "" // a format is for text and numbers
	}
	var columns, unused []string
	eachColumn(root, "", func(n *parquetfile.Node, path string) {
		if columns = append(columns, path); !t.consumed[n.Leaf] {
			unused = append(unused, path)
		}
	})
	return t.checkAbsent(absent, columns, unused)
}

func (t *table) take(in *input, found match) {
	n := found.node
	if found.inMap {
		t.inMaps, t.direct = append(t.inMaps, in), false
		return
	}
	for _, i := range in.takers {
		if f := t.fields[i]; !f.Retired {
			t.nodes[i], t.consumed[n.Leaf] = n, true
			listOfText := n.Shape == parquetfile.List && n.Children[0].Type == column.String()
			t.direct = t.direct && (f.Type.List && listOfText || !f.Type.List && n.Shape == parquetfile.Scalar)
		}
	}
}

// match is the column that a path leads to.
type match struct {
	node  *parquetfile.Node
	path  string // as the file spells it
	rival string // another that fits as well
	inMap bool   // the path goes on into the node's keys
}

// find follows a path as events are searched, but also takes names in another letter case.
func find(parent *parquetfile.Node, path string) match {
	var names []string
	for _, child := range parent.Children {
		names = append(names, child.Name)
	}
	key, rest := path, ""
	at := csvfile.Matches(names, key)
	if len(at) == 0 {
		key, rest, _ = strings.Cut(path, ".")
		if at = csvfile.Matches(names, key); len(at) == 0 || rest == "" {
			return match{}
		}
	}
	found := match{node: parent.Children[at[0]], path: names[at[0]]}
	switch {
	case len(at) > 1:
		found.rival = names[at[1]]
	case rest == "":
	case found.node.Shape == parquetfile.Map:
		found.path, found.inMap = found.path+"."+rest, true
	case found.node.Shape == parquetfile.Struct:
		found = find(found.node, rest)
		found.path = names[at[0]] + "." + found.path
	default:
		return match{}
	}
	return found
}

// eachColumn visits what is not a struct, in all structs.
func eachColumn(parent *parquetfile.Node, prefix string, visit func(n *parquetfile.Node, path string)) {
	for _, n := range parent.Children {
		if n.Shape == parquetfile.Struct {
			eachColumn(n, prefix+n.Name+".", visit)
		} else {
			visit(n, prefix+n.Name)
		}
	}
}

func (s *settings) eachBatch(stored *parquetfile.File, index int, each func(*parquetfile.Batch) error) error {
	group, err := stored.Group(index, pieceRows)
	for err == nil {
		var b *parquetfile.Batch
		if b, err = group.Next(); err == nil {
			if err := each(b); err != nil {
				return err
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return s.refuse("%v", err)
}

// decodeGroup takes whole columns where all their values fit. Other rows become JSON, whose decoder says what is wrong.
func (t *table) decodeGroup(w *worker, stored *parquetfile.File, index, firstRow int) error {
	const surelySmall = event.MaxBytes / 8 // even if every byte needs an escape
	taker, err := t.newTaker()
	if err != nil {
		return err
	}
	perRow := t.bytesPerRow(stored)
	return t.eachBatch(stored, index, func(b *parquetfile.Batch) error {
		b.KeepNulls() // lest a field that is declared later take another column in their place
		sizes := b.Sizes()
		for from, to := 0, 0; from < b.Rows; from = to {
			for size := 0; to < b.Rows && size < pieceBytes; to++ {
				size += perRow + sizes[to]
			}
			var events *column.Block
			if t.direct && b.Proper() && perRow+slices.Max(sizes[from:to]) < surelySmall {
				events = taker.take(b, from, to)
			}
			if events != nil {
				err = w.send(Piece{Events: events})
			} else {
				err = t.decodeRows(w, b, from, to, firstRow)
			}
			if err != nil {
				return err
			}
		}
		firstRow += b.Rows
		return nil
	})
}

func (t *table) decodeRows(w *worker, b *parquetfile.Batch, from, to, firstRow int) (err error) {
	var object []byte
	for row := from; row < to; row++ {
		if object, err = b.AppendJSON(object[:0], row, nil, event.MaxBytes); err != nil {
			return t.refuse("%v", err)
		}
		bad := w.decoder.Decode(object)
		if bad != nil {
			bad.Line = firstRow + row
		}
		if err := w.decoded(bad); err != nil {
			return err
		}
	}
	return w.flush()
}

func (s *sampler) sampleParquet() error {
	return s.withParquet(func(stored *parquetfile.File) (err error) {
		var object []byte
		for index := 0; index < len(stored.Groups()) && err == nil; index++ {
			err = s.eachBatch(stored, index, func(b *parquetfile.Batch) (err error) {
				for row := 0; row < b.Rows && err == nil; row++ {
					if object, err = b.AppendJSON(object[:0], row, nil, event.MaxBytes); err != nil {
						return s.refuse("%v", err)
					}
					if len(object) <= event.MaxBytes {
						err = s.add(object)
					}
				}
				return err
			})
		}
		return err
	})
}
