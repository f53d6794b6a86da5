// Package parquetcheck looks at the parts of a Parquet file before parquet-go decodes them,
// as that allocates whatever they claim and reads past the end of some.
package parquetcheck

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// DecodeThrift reads the structure that data starts with, and returns its size.
func DecodeThrift(data []byte, into any) (int, error) {
	r := &boundedThrift{thriftReader: new(thrift.CompactProtocol).NewReaderFromBytes(data), room: len(data)}
	err := thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

const maxDepth = 64

type thriftReader = thrift.Reader

// boundedThrift refuses the lengths and nesting that would exhaust the decoder's memory or stack.
type boundedThrift struct {
	thriftReader
	room int   // for the items of all lists, each of which takes a byte
	open []int // at each level, the structures that have yet to end
}

var errShape = errors.New("its metadata has an impossible shape")

func (r *boundedThrift) enter(structures int) error {
	if r.open = append(r.open, structures); len(r.open) > maxDepth {
		return errShape
	}
	return nil
}

func (r *boundedThrift) ReadField() (thrift.Field, error) {
	f, err := r.thriftReader.ReadField()
	switch last := len(r.open) - 1; {
	case err != nil:
	case f.Type == thrift.STRUCT:
		err = r.enter(1)
	case f.Type == thrift.SET || f.Type == thrift.MAP:
		err = errShape
	case f.Type == thrift.STOP && last >= 0:
		if r.open[last]--; r.open[last] == 0 {
			r.open = r.open[:last]
		}
	}
	return f, err
}

func (r *boundedThrift) ReadList() (thrift.List, error) {
	const mostItems = 1 << 20
	l, err := r.thriftReader.ReadList()
	switch r.room -= int(l.Size); {
	case err != nil:
	case r.room < 0 || l.Size > mostItems || l.Type == thrift.LIST || l.Type == thrift.SET || l.Type == thrift.MAP:
		err = errShape
	case l.Type == thrift.STRUCT && l.Size > 0:
		err = r.enter(int(l.Size))
	}
	return l, err
}
