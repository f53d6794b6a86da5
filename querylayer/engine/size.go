package engine

import "github.com/millrace/millrace/shared/sql"

// Limits on the SQL of a request, which keep planning quick. Constants are not counted, so a list may be long.
const (
	mostColumns = 1000
	mostTerms   = 10_000
)

func checkSize(s *sql.Select) error {
	if max(len(s.Items), len(s.GroupBy), len(s.OrderBy)) > mostColumns {
		return sql.Errorf(s.TableAt, "a statement may select, group by and order by %d columns each: ask for fewer", mostColumns)
	}
	all := append([]sql.Expr{s.Where, s.Having}, s.GroupBy...)
	for _, item := range s.Items {
		all = append(all, item.Expr)
	}
	for _, o := range s.OrderBy {
		all = append(all, o.Expr)
	}
	return checkTerms(all...)
}

func checkTerms(expressions ...sql.Expr) (err error) {
	terms := 0
	for _, e := range expressions {
		sql.Walk(e, func(node sql.Expr) bool {
			if _, constant := node.(*sql.Literal); !constant {
				if terms++; terms == mostTerms+1 {
					err = sql.Errorf(node.Pos(), "there are over %d names, operators and calls: write less, or list values with IN", mostTerms)
				}
			}
			return err == nil
		})
	}
	return err
}
