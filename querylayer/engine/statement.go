package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// mostNodes bounds what aliases expand to: each may double the one before.
const mostNodes = 1 << 20

// relation is what a SELECT reads: named expressions over the columns of a
// source, which is a dataset or the rows of a subquery.
type relation struct {
	columns []view.Term
	starred int        // the first so many columns are what * means
	where   []sql.Expr // that its rows have met
	list    sql.Expr   // that is unnested to make its rows, or nil
}

func relationOf(fields []column.Field, starred int) relation {
	r := relation{starred: starred}
	for _, f := range fields {
		r.columns = append(r.columns, view.Term{Field: f, Expr: &sql.Column{Name: f.Name}})
	}
	return r
}

// statement is a SELECT with every name, alias and position replaced by an expression over the source's columns.
type statement struct {
	items   []view.Term
	where   []sql.Expr
	list    sql.Expr
	grouped bool
	groupBy []sql.Expr
	having  sql.Expr
	orderBy []sql.Order

	distinct      bool // after grouping
	limit, offset int64
}

// binder resolves the names of one SELECT, as DuckDB does.
type binder struct {
	from    relation
	aliases []view.Term
	nodes   int
	err     error
}

func bindSelect(s *sql.Select, from relation) (*statement, error) {
	b := &binder{from: from}
	st := &statement{list: from.list, distinct: s.Distinct, limit: s.Limit, offset: s.Offset}
	for _, item := range s.Items {
		if item.Star {
			st.items = append(st.items, from.columns[:from.starred]...)
			continue
		}
		t := view.Term{Field: column.Field{Name: cmp.Or(item.Alias, b.nameOf(item.Expr))}, Expr: b.bind(item.Expr, nil)}
		if st.items = append(st.items, t); item.Alias != "" {
			b.aliases = append(b.aliases, t)
		}
	}
	st.where = append(slices.Clone(from.where), sql.Conjuncts(b.bind(s.Where, nil))...)
	b.bindGroups(s, st)
	// In HAVING, outside an aggregate, a column that is not grouped by has no value, so its name means an alias.
	st.having = b.bind(s.Having, func(c sql.Expr) bool { return !containsExpr(st.groupBy, c) })
	b.bindOrder(s, st)
	if b.err != nil {
		return nil, b.err
	}
	renameRepeats(st.items)
	return st, st.complete()
}

func findName(terms []view.Term, name string) sql.Expr {
	at := slices.IndexFunc(terms, func(t view.Term) bool { return t.Name == name })
	if at < 0 {
		at = slices.IndexFunc(terms, func(t view.Term) bool { return strings.EqualFold(t.Name, name) })
	}
	if at < 0 {
		return nil
	}
	return terms[at].Expr
}

func (b *binder) nameOf(e sql.Expr) string {
	c, ok := e.(*sql.Column)
	if !ok {
		return e.String()
	}
	if declared, err := expr.Resolve(c, view.Fields(b.from.columns)); err == nil {
		return declared.(*sql.Column).Name
	}
	return c.Name
}

// bind resolves a name to a column or else an alias, unless yields says that the column gives way.
func (b *binder) bind(e sql.Expr, yields func(column sql.Expr) bool) sql.Expr {
	if e == nil {
		return nil
	}
	return sql.Rewrite(e, func(node sql.Expr) sql.Expr {
		if call, ok := node.(*sql.Call); ok && yields != nil && aggregate.Is(call.Name) {
			return b.bind(call, nil)
		}
		if call, ok := node.(*sql.Call); ok && call.Name == rollup.Unnest && b.from.list != nil {
			b.fail(call.At, "only one list can be unnested, and only once: the subquery already unnests %s", b.from.list)
		}
		c, ok := node.(*sql.Column)
		if !ok {
			return nil
		}
		found := findName(b.from.columns, c.Name)
		if alias := findName(b.aliases, c.Name); alias != nil && (found == nil || yields != nil && yields(found)) {
			found = alias
		}
		return b.expand(c, found)
	})
}

func (b *binder) expand(c *sql.Column, found sql.Expr) sql.Expr {
	if found == nil {
		b.fail(c.At, "%s", view.Unknown("column", c.Name, view.Names(slices.Concat(b.from.columns[:b.from.starred], b.aliases))))
		return c
	}
	if plain, ok := found.(*sql.Column); ok {
		return &sql.Column{At: c.At, Name: plain.Name}
	}
	sql.Walk(found, func(node sql.Expr) bool {
		if literal, ok := node.(*sql.Literal); ok {
			b.nodes += len(literal.Text) / 8 // a long one weighs as many
		}
		b.nodes++
		return b.nodes <= mostNodes
	})
	if b.nodes > mostNodes {
		b.fail(c.At, "the aliases expand to more than %d terms: use them fewer times", mostNodes)
		return c
	}
	return found
}

func (b *binder) fail(at int, format string, args ...any) {
	b.err = cmp.Or(b.err, sql.Errorf(at, format, args...))
}

// itemAt returns the item that a whole number stands for, or nil if e is none.
func (b *binder) itemAt(e sql.Expr, items []view.Term) sql.Expr {
	literal, ok := e.(*sql.Literal)
	if !ok || literal.Kind != sql.LiteralNumber {
		return nil
	}
	n, err := strconv.Atoi(literal.Text)
	if err != nil || n < 1 || n > len(items) {
		b.fail(literal.At, "there is no column %s: they are numbered from 1 to %d", literal.Text, len(items))
		return e
	}
	return items[n-1].Expr
}

func (b *binder) bindGroups(s *sql.Select, st *statement) {
	for _, e := range s.GroupBy {
		key := b.itemAt(e, st.items)
		if key == nil {
			key = b.bind(e, nil)
		}
		st.groupBy = append(st.groupBy, key)
	}
	for _, item := range st.items {
		if view.FirstAggregate(item.Expr) != nil {
			st.grouped = true
		} else if s.GroupByAll && len(view.ColumnsIn(item.Expr)) > 0 {
			st.groupBy = append(st.groupBy, item.Expr)
		}
	}
	st.grouped = st.grouped || len(st.groupBy) > 0 || s.Having != nil ||
		slices.ContainsFunc(s.OrderBy, func(o sql.Order) bool { return view.FirstAggregate(o.Expr) != nil })
}

func (b *binder) bindOrder(s *sql.Select, st *statement) {
	for i := 0; s.OrderByAll && i < len(st.items); i++ {
		st.orderBy = append(st.orderBy, sql.Order{Expr: st.items[i].Expr, Descending: s.AllOrder.Descending, NullsFirst: s.AllOrder.NullsFirst})
	}
	for _, o := range s.OrderBy {
		key := b.itemAt(o.Expr, st.items)
		if c, bare := o.Expr.(*sql.Column); bare {
			key = findName(b.aliases, c.Name)
		}
		if key == nil {
			key = b.bind(o.Expr, nil)
		}
		o.Expr = key
		st.orderBy = append(st.orderBy, o)
	}
}

func containsExpr(all []sql.Expr, e sql.Expr) bool {
	text := e.String()
	return slices.ContainsFunc(all, func(other sql.Expr) bool { return other.String() == text })
}

// renameRepeats makes the names fit to be the keys of one object.
func renameRepeats(items []view.Term) {
	taken := map[string]int{}
	for i := range items {
		for base := items[i].Name; taken[items[i].Name] > 0; taken[base]++ {
			items[i].Name = fmt.Sprintf("%s_%d", base, taken[base])
		}
		taken[items[i].Name]++
	}
}

// complete finds the list that is unnested, and turns a DISTINCT of plain rows into a grouping.
func (st *statement) complete() (err error) {
	var outputs []sql.Expr
	for _, item := range st.items {
		outputs = append(outputs, item.Expr)
	}
	if st.distinct && !st.grouped {
		st.grouped, st.groupBy, st.distinct = true, outputs, false
	}
	used := slices.Concat(outputs, st.where, st.groupBy, sql.Conjuncts(st.having))
	for _, o := range st.orderBy {
		used = append(used, o.Expr)
	}
	for _, e := range used {
		if st.list, err = rollup.ListIn(e, st.list); err != nil {
			return err
		}
	}
	return nil
}

// transparent reports whether an outer SELECT can read straight through this one.
func (st *statement) transparent() bool {
	return !st.grouped && st.limit < 0 && st.offset == 0 && len(st.orderBy) == 0
}

func (st *statement) relation() relation {
	return relation{columns: st.items, starred: len(st.items), where: st.where, list: st.list}
}
