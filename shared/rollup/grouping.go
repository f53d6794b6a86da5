package rollup

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/sql"
)

// grouping is a compiled Grouping, with the rollup's buckets.
type grouping struct {
	where           *expr.Program
	list, itemWhere *expr.Program // with Unnest
	once            bool
	every           *expr.Program
	timeColumn      string
	buckets         *calendar.Buckets
	keys            []key
	meter           expr.Meter
}

type key struct {
	Key
	program *expr.Program
}

func compileGrouping(spec Grouping, buckets *calendar.Buckets, timeColumn string, scope expr.Scope) (*grouping, error) {
	conditions, err := sql.ParseConjuncts(spec.Where)
	if err != nil {
		return nil, err
	}
	g := &grouping{timeColumn: timeColumn, buckets: buckets, once: spec.Once, meter: scope.Meter}
	if g.where, err = compileAll(slices.DeleteFunc(slices.Clone(conditions), Unnests), scope); err != nil {
		return nil, err
	}
	if spec.Unnest != "" {
		list, err := sql.ParseExpr(spec.Unnest)
		if err != nil {
			return nil, err
		}
		if g.list, err = compileList(list, scope); err != nil {
			return nil, err
		}
		if g.itemWhere, err = compileAll(slices.DeleteFunc(conditions, func(e sql.Expr) bool { return !Unnests(e) }), scope); err != nil {
			return nil, err
		}
		if conditions, err = sql.ParseConjuncts(spec.Every); err != nil {
			return nil, err
		}
		if g.every, err = compileAll(conditions, scope); err != nil {
			return nil, err
		}
	}
	for _, k := range spec.Keys {
		program, err := compile(k.SQL, scope)
		if err != nil {
			return nil, err
		}
		g.keys = append(g.keys, key{Key: k, program: program})
	}
	return g, nil
}

func (g *grouping) fields() []column.Field {
	var fields []column.Field
	if g.buckets != nil {
		fields = append(fields, column.Field{Name: Time, Type: column.Timestamp()})
	}
	for _, k := range g.keys {
		fields = append(fields, column.Field{Name: k.Name, Type: k.program.Type()})
	}
	return fields
}

func (g *grouping) columns() []string {
	var names []string
	if g.buckets != nil {
		names = append(names, g.timeColumn)
	}
	names = appendColumns(names, g.where, g.list, g.itemWhere, g.every)
	for _, k := range g.keys {
		names = appendColumns(names, k.program)
	}
	return names
}

// consumer takes rows that count, and their keys.
type consumer func(rows *column.Block, keys []*column.Vector) error

// apply gives use the rows of b that count. Long lists make it do so in pieces;
// then rehearse, unless nil, is first given them all, so that a failure comes before any use.
func (g *grouping) apply(b *column.Block, scratch *scratch, rehearse, use consumer) error {
	if g.where != nil {
		rows, err := g.where.SelectInto(scratch.rows, b)
		if err != nil {
			return err
		}
		if scratch.rows = rows; len(rows) < b.Rows {
			b = b.Take(rows)
		}
	}
	pieces, err := g.pieces(b)
	for i := 0; err == nil && rehearse != nil && len(pieces) > 1 && i < len(pieces); i++ {
		err = g.applyPiece(pieces[i], scratch, rehearse)
	}
	for i := 0; err == nil && i < len(pieces); i++ {
		err = g.applyPiece(pieces[i], scratch, use)
	}
	return err
}

func (g *grouping) applyPiece(p piece, scratch *scratch, use consumer) error {
	b, err := g.expand(p)
	if err != nil || b.Rows == 0 {
		return err
	}
	keys, loan := make([]*column.Vector, 0, len(g.keys)+1), expr.Loan{Meter: g.meter}
	defer loan.End()
	if g.buckets != nil {
		keys = append(keys, bucketStarts(g.buckets, b.Column(g.timeColumn), scratch))
	}
	for _, k := range g.keys {
		v, err := loan.Eval(k.program, b)
		if err != nil {
			return fmt.Errorf("%.200s: %w", k.SQL, err)
		}
		keys = append(keys, v)
	}
	return use(b, keys)
}

// bucketStarts returns the start of each time's bucket.
func bucketStarts(buckets *calendar.Buckets, times *column.Vector, scratch *scratch) *column.Vector {
	if times.Dict != nil && times.Dict.Len() < times.Len() {
		return column.Coded(bucketStarts(buckets, times.Dict, scratch), times.Codes)
	}
	starts := &scratch.times
	starts.Type = column.Timestamp()
	values := times.FlatIn(starts).Ints
	starts.Ints = column.Resize(starts.Ints, len(values))
	width, origin, fixed := buckets.Fixed()
	var last calendar.Span // neighbouring events mostly share a bucket
	for i, t := range values {
		switch {
		case last.Contains(t):
		case fixed:
			last.From = calendar.Floor(t-origin, width) + origin
			last.To = last.From + width
		default:
			last = buckets.Around(t)
		}
		starts.Ints[i] = last.From
	}
	return starts
}
