package proposal

import (
	"context"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/eventfile/parquetfile"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/schema"
)

// mostPaths bounds a survey, since events may use ids as keys.
const mostPaths = 2000

// survey is the values of a sample, by path.
type survey struct {
	rows         int
	cells        bool // values are the cells of a table, and have no types of their own
	decimalComma bool
	paths        []*values // in order of appearance
	byPath       map[string]*values
	more         bool // there are paths beyond mostPaths
}

// values is what events have at one path. Nulls are not counted.
type values struct {
	path    string
	scalars map[string]int // how often each text occurs
	first   []string       // the first few distinct texts

	stored column.Type // in a Parquet file

	present                          int // of scalars
	quoted, lists, objects, compound int // compound: lists that hold lists or objects
}

func surveyFile(ctx context.Context, open func() (io.ReadCloser, error), o Options) (*survey, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sample, err := eventfile.Sample(ctx, file, o.File, o.Rows)
	if err != nil {
		return nil, err
	}
	s := &survey{cells: sample.Format == eventfile.CSV || sample.Format == eventfile.TSV, decimalComma: sample.DecimalComma, byPath: map[string]*values{}}
	for _, event := range sample.Events {
		if schema.EachValue(event, s.add) == nil { // a broken event shows as a reject later
			s.rows++
		}
	}
	if sample.Format == eventfile.Parquet {
		s.addStoredTypes(file)
	}
	if s.rows == 0 {
		return nil, problem.Invalid("cannot propose a configuration: the sample has no events; give a file with at least one")
	}
	return s, nil
}

// addStoredTypes reads a Parquet file's footer. In a stream or a compressed file it is out of reach, and the values alone decide.
func (s *survey) addStoredTypes(file io.Reader) {
	content, ok := file.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return
	}
	size, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return
	}
	if stored, err := parquetfile.Open(io.NewSectionReader(content, 0, size)); err == nil {
		s.addColumns(stored.Root, "")
	}
}

func (s *survey) addColumns(parent *parquetfile.Node, prefix string) {
	for _, n := range parent.Children {
		if v := s.byPath[prefix+n.Name]; v != nil && n.Shape == parquetfile.Scalar {
			v.stored = n.Type
		} else if n.Shape == parquetfile.Struct {
			s.addColumns(n, prefix+n.Name+".")
		}
	}
}

func (s *survey) add(path string, value jx.Raw) {
	v := s.byPath[path]
	switch {
	case v != nil:
	case strings.TrimSpace(path) == "" || !utf8.ValidString(path):
		return
	case len(s.paths) == mostPaths:
		s.more = true
		return
	default:
		v = &values{path: path, scalars: map[string]int{}}
		s.paths, s.byPath[path] = append(s.paths, v), v
	}
	switch value.Type() {
	case jx.Null:
	case jx.Object:
		v.objects++
	case jx.Array:
		v.addList(value)
	case jx.String:
		if text, err := jx.DecodeBytes(value).Str(); err == nil && (text != "" || !s.cells) {
			v.quoted++
			v.addScalar(text)
		}
	default:
		v.addScalar(strings.TrimSpace(string(value)))
	}
}

func (v *values) addScalar(text string) {
	const probes = 5
	if v.scalars[text]++; v.scalars[text] == 1 && len(v.first) < probes {
		v.first = append(v.first, text)
	}
	v.present++
}

func (v *values) addList(list jx.Raw) {
	flat := true
	err := jx.DecodeBytes(list).Arr(func(d *jx.Decoder) error {
		flat = flat && d.Next() != jx.Array && d.Next() != jx.Object
		return d.Skip()
	})
	if flat && err == nil {
		v.lists++
	} else {
		v.compound++
	}
}
