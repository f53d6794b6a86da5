package columnfile

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

const (
	pageSlots = 1 << 16
	pageBytes = 512 << 10

	// These keep even a page that holds a whole chunk within Parquet's 32-bit sizes.
	maxValues     = 1 << 26
	maxChunkBytes = 1 << 30
)

// chunkWriter writes one column of a row group. Its memory serves chunk after chunk.
type chunkWriter struct {
	pageWriter
	lists  listLevels
	codes  []uint32
	values pageValues
	flat   column.Vector // a page's values, where they must be copied
	levels []byte
	body   []byte
}

// writeRows writes parts, none of which is empty, as the pages of the current chunk.
func (w *chunkWriter) writeRows(t column.Type, parts []*column.Vector, rows int) error {
	if !slices.ContainsFunc(parts, func(v *column.Vector) bool { return !v.Constant() || !v.Null(0) }) {
		return w.writeNulls(t, rows)
	}
	item, slots, items := t.Item(), rows, rows
	if t.List {
		parts = w.lists.shred(parts)
		if slots, items = len(w.lists.definition), countRows(parts); slots > maxValues {
			return fmt.Errorf("its lists have more than %d items: write smaller row groups", maxValues)
		}
	}
	d := buildDictionary(item, parts, items, w.codes)
	w.codes = d.codes
	switch {
	case d.values == nil, d.values.Len() == 0 && t.List:
		return w.writeDirect(t, parts, slots)
	case d.values.Len() == 0:
		return w.writeNulls(t, rows)
	}
	if err := w.writeDictionary(d.values, len(d.codes)); err != nil {
		return err
	}
	if len(d.codes) == 0 && !t.List {
		return w.writeConstant(d.values, rows)
	}
	d.codes = column.Extend(d.codes, items)
	return w.writePages(t, &indexEncoder{dictionary: d}, slots, pageSlots)
}

func countRows(parts []*column.Vector) (rows int) {
	for _, v := range parts {
		rows += v.Len()
	}
	return rows
}

func (w *chunkWriter) writeNulls(t column.Type, rows int) error {
	body := appendSized(nil, run(0, rows))
	if t.List {
		body = appendSized(body, run(nullList, rows))
		// The count of nulls takes in empty lists, so it does not tell a reader enough.
		w.chunk.SizeStatistics.DefinitionLevelHistogram = []int64{nullList: int64(rows), presentItem: 0}
	}
	return w.dataPage(body, format.Plain, rows, 0)
}

func (w *chunkWriter) writeConstant(one *column.Vector, rows int) error {
	var index byte
	if one.Type == column.Bool() {
		index = byte(one.Ints[0])
	}
	w.values.setIndexes(one.Type, run(index, rows), indexWidth(1), rows)
	return w.dataPage(append(appendSized(nil, run(1, rows)), w.values.encoded...), w.values.encoding, rows, rows)
}

func (w *chunkWriter) writeDictionary(values *column.Vector, indexes int) error {
	if err := checkValues(values); err != nil {
		return err
	}
	setBounds(&w.chunk.Statistics, values)
	if values.Type == column.Bool() {
		return nil
	}
	w.body = appendPlain(w.body[:0], values)
	w.chooseCodec(w.body, indexes*indexWidth(values.Len())/8)
	return w.dictionaryPage(w.body, values.Len())
}

func (w *chunkWriter) writeDirect(t column.Type, parts []*column.Vector, slots int) error {
	size := dataBytes(parts)
	if size > maxChunkBytes {
		return fmt.Errorf("its values take more than %d bytes: write smaller row groups", maxChunkBytes)
	}
	values := newDirectEncoder(t.Item(), parts, &w.flat)
	perPage := min(pageSlots, 1+pageBytes*int64(slots)/(size+1))
	err := w.writePages(t, values, slots, int(perPage))
	setBounds(&w.chunk.Statistics, values.extremes)
	return err
}

func (w *chunkWriter) writePages(t column.Type, values valueEncoder, slots, perPage int) error {
	for lists := w.lists; slots > 0; {
		var front listLevels
		count := min(slots, perPage)
		items := count
		if t.List {
			front, items = lists.cut(count)
			count = len(front.definition)
		}
		if err := values.encode(&w.values, items); err != nil {
			return err
		}
		if err := w.startBody(front, count); err != nil {
			return err
		}
		w.body = append(w.body, w.values.encoded...)
		w.chooseCodec(w.body, 0)
		if err := w.dataPage(w.body, w.values.encoding, count, w.values.present); err != nil {
			return err
		}
		slots -= count
	}
	return nil
}

// startBody puts the levels of a page into its body. Only a list column has any in lists.
func (w *chunkWriter) startBody(lists listLevels, slots int) error {
	w.body = w.body[:0]
	switch {
	case len(lists.definition) > 0:
		if err := w.addLevels(lists.repetition, flagWidth); err != nil {
			return err
		}
		return w.addLevels(lists.definition, listWidth)
	case w.values.present < slots:
		return w.addLevels(w.values.defined, flagWidth)
	}
	w.body = appendSized(w.body, run(1, slots))
	return nil
}

func (w *chunkWriter) addLevels(levels []byte, width int) (err error) {
	w.levels, err = (&rle.Encoding{BitWidth: width}).EncodeLevels(w.levels, levels)
	w.body = appendSized(w.body, w.levels)
	return err
}
