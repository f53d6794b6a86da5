package eventfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/csvfile/cells"
	"github.com/millrace/millrace/shared/event"
)

// sheet says what becomes of each column of a CSV file.
type sheet struct {
	*plan
	header     *csvfile.Header
	declared   []declaredColumn
	undeclared []keyedColumn
	texts      []textColumn
	absent     []*input
}

// keyedColumn is a column and the start of its member in JSON.
type keyedColumn struct {
	position int
	name     string
	key      []byte
}

// textColumn is stored as it is written, and may be given a type later.
type textColumn struct {
	keyedColumn
	numbers cells.Rules
}

type declaredColumn struct {
	keyedColumn
	typ    column.Type
	cells  cells.Rules
	input  *input
	takers []int
}

func (p *plan) readCSV(ctx context.Context, f *file, each func(Piece) error) error {
	var wanted [][]string
	for _, in := range p.inputs {
		if !in.Retired {
			wanted = append(wanted, p.names(in))
		}
	}
	header, err := f.readHeader(wanted)
	if err != nil {
		return err
	}
	s := &sheet{plan: p, header: header}
	if err := s.bind(); err != nil {
		return err
	}
	if err := s.checkTitles(f.text.data[:header.BodyOffset]); err != nil {
		return err
	}
	f.text.drop(header.BodyOffset)
	f.text.line += p.part.SkippedLines
	s.observe(f.text.data[:f.wholeRows(header)])
	_, err = p.run(ctx, func(submit func(task) error) error {
		return f.cutCSV(header, func(rows stretch) error {
			return submit(func(w *worker) error {
				defer f.text.release(rows)
				return s.decode(w, rows)
			})
		})
	}, each)
	return err
}

func (f *file) readHeader(wanted [][]string) (*csvfile.Header, error) {
	header, err := csvfile.FindHeader(f.text.data, wanted, f.csv)
	if err != nil {
		return nil, f.refuseCSV(err)
	}
	if header.Separator == '\t' {
		f.format = TSV
	}
	return header, nil
}

func (f *file) wholeRows(h *csvfile.Header) int {
	if f.text.ended {
		return len(f.text.data)
	}
	return h.WholeRows(f.text.data)
}

func (f *file) cutCSV(h *csvfile.Header, each func(stretch) error) error {
	for w := &f.text; ; {
		// If no row ends in the window, its reader will find one too long.
		if err := each(w.take(cmp.Or(f.wholeRows(h), len(w.data)))); err != nil || w.ended {
			return err
		}
		if err := w.fill(); err != nil {
			return err
		}
	}
}

func (s *sheet) bind() error {
	keys, used := map[string]bool{event.OriginKey: true}, make([]bool, len(s.header.Names))
	for _, in := range s.inputs {
		keys[in.Path] = true
		position, err := s.position(in)
		if err != nil {
			return s.refuseCSV(err)
		}
		if position < 0 {
			s.absent = append(s.absent, in)
		} else {
			s.bindInput(in, keyed(position, in.Path))
			used[position] = true
		}
	}
	var unused []string
	for position, name := range s.header.Names {
		if !used[position] {
			c := keyed(position, freeKey(keys, name, position))
			unused, s.undeclared = append(unused, name), append(s.undeclared, c)
			s.keepAsText(c)
		}
	}
	return s.checkAbsent(slices.Clone(s.absent), s.header.Names, unused)
}

func (s *sheet) bindInput(in *input, at keyedColumn) {
	c := declaredColumn{keyedColumn: at, typ: s.cellType(in), input: in}
	c.cells = s.cells(at, c.typ)
	if c.typ == column.String() {
		s.keepAsText(at)
	}
	var apart []declaredColumn
	for _, i := range in.takers {
		switch f := s.fields[i]; {
		case f.Retired && c.typ == column.String(): // the cell stays as it is written, so each type reads it for itself
			apart = append(apart, declaredColumn{keyedColumn: at, typ: f.Type, cells: s.cells(at, f.Type), input: &input{Field: f}, takers: []int{i}})
		case !f.Retired || f.Type.List == c.typ.List: // a cell is a list or it is not, in JSON too
			c.takers = append(c.takers, i)
		}
	}
	if in.Retired {
		s.undeclared = append(s.undeclared, at)
	} else {
		s.declared = append(s.declared, c)
	}
	s.declared = append(s.declared, apart...)
}

func (s *sheet) keepAsText(at keyedColumn) {
	s.texts = append(s.texts, textColumn{keyedColumn: at, numbers: s.cells(at, column.Float())})
}

// cells returns the rules for a column, with what the file's earlier parts have shown.
func (s *sheet) cells(at keyedColumn, t column.Type) cells.Rules {
	rules := s.header.Cells(t)
	if seen := s.part.DecimalsSeen; at.position < len(seen) {
		rules.Recall(cells.Notation(seen[at.position] - '0'))
	}
	return rules
}

func (s *sheet) position(in *input) (int, error) {
	for _, name := range s.names(in) {
		if position, err := s.header.Position(name); position >= 0 || err != nil {
			return position, err
		}
	}
	return -1, nil
}

// cellType returns the type by whose rules an input's cells are respelled.
func (s *sheet) cellType(in *input) column.Type {
	switch format := s.file.Time.Format; {
	case in.Retired:
		return column.String()
	case in.takers[0] == 0 && strings.HasPrefix(format, "epoch_"):
		return column.Int()
	}
	return in.Type
}

func keyed(position int, name string) keyedColumn {
	var w jx.Writer
	w.FieldStart(name)
	return keyedColumn{position: position, name: name, key: w.Buf}
}

// freeKey returns a key for a column that is not yet taken, and takes it.
func freeKey(taken map[string]bool, name string, position int) string {
	if name == "" {
		name = fmt.Sprintf("column_%d", position+1)
	}
	for taken[name] {
		name = fmt.Sprintf("%s_%d", name, position+1)
	}
	taken[name] = true
	return name
}

// checkTitles refuses to pass over a row above the header that has a time where events do.
func (s *sheet) checkTitles(text []byte) error {
	if s.header.Titles == 0 {
		return nil
	}
	s.note("the header is on line %d; what is above it was passed over", s.header.Line)
	times, err := event.NewTimeConverter(s.file.Time)
	for rows := s.header.Rows(text, 1); err == nil; {
		row, bad, _ := s.nextRow(rows) // no row above the header is too long
		if row == nil && bad == nil {
			break
		}
		if row != nil && times.Append(column.New(column.Timestamp()), bytes.TrimSpace(row[s.declared[0].position])) == "" {
			err = s.refuseCSV(&csvfile.Error{Line: rows.Line(0), Reason: fmt.Sprintf(
				"this row looks like an event, but the header is on line %d; move the header above it, or delete the row", s.header.Line)})
		}
	}
	return err
}

// observe learns from the first rows how columns write numbers. Faults are left for decoding to report.
func (s *sheet) observe(text []byte) {
	if s.csv.Decimal != 0 {
		return
	}
	for rows := s.header.Rows(text, 0); ; {
		row, err := rows.Next()
		if err != nil {
			if _, goesOn := errors.AsType[*csvfile.Error](err); !goesOn {
				return
			}
			continue
		}
		for i := range s.declared {
			s.declared[i].cells.Observe(row[s.declared[i].position])
		}
		for i := range s.texts {
			s.texts[i].numbers.Observe(row[s.texts[i].position])
		}
	}
}

// nextRow returns a row, or else what is wrong with it, or neither at the end.
func (s *settings) nextRow(rows *csvfile.Rows) ([][]byte, *csvfile.Error, error) {
	row, err := rows.Next()
	if err == nil || errors.Is(err, io.EOF) {
		return row, nil, nil
	}
	if bad, ok := errors.AsType[*csvfile.Error](err); ok {
		return nil, bad, nil
	}
	return nil, nil, s.refuseCSV(err)
}

// writeCells writes cells as members, each after a comma. Empty ones are null, or left out.
func writeCells(w *jx.Writer, columns []keyedColumn, row [][]byte, nulls bool) {
	for _, c := range columns {
		if cell := row[c.position]; len(cell) > 0 {
			w.Buf = append(append(w.Buf, ','), c.key...)
			w.ByteStr(cell)
		} else if nulls {
			w.Buf = append(append(append(w.Buf, ','), c.key...), "null"...)
		}
	}
}

// enclose makes an object of members that each follow a comma.
func enclose(w *jx.Writer) []byte {
	if len(w.Buf) == 0 {
		w.Comma()
	}
	w.Buf[0] = '{'
	w.ObjEnd()
	return w.Buf
}
