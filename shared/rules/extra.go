package rules

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/sql"
)

// followFields makes a condition that reads a key of _extra also find it in the
// events that came after it was declared, which have it in a field instead.
func followFields(e sql.Expr, fields []schema.Field) sql.Expr {
	return sql.Rewrite(e, func(node sql.Expr) sql.Expr {
		path, asText := pathInExtra(node)
		at := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Path == path && !f.Type.List })
		if !asText || at < 0 {
			return nil
		}
		return &sql.Call{Name: "coalesce", Args: []sql.Expr{node, &sql.Cast{Operand: &sql.Column{Name: fields[at].Name}, Type: "varchar"}}}
	})
}

// Lookalikes returns the fields that may have taken a file's column which a condition seeks in _extra. A column
// goes to a field in any letter case, and also by the field's name. In JSON events those are other keys, so no rule follows them.
func Lookalikes(condition string, fields []schema.Field) (names []string) {
	e, err := sql.ParseExpr(condition)
	if err != nil {
		return nil
	}
	sql.Rewrite(e, func(node sql.Expr) sql.Expr {
		path, _ := pathInExtra(node)
		for _, f := range fields {
			if path != "" && f.Path != path && (event.Alike(f.Path, path) || event.Alike(f.Name, path)) && !slices.Contains(names, f.Name) {
				names = append(names, f.Name)
			}
		}
		return nil
	})
	return names
}

// pathInExtra returns the dotted path that e extracts from _extra, or "", and whether it does so as text.
func pathInExtra(e sql.Expr) (path string, asText bool) {
	var from, step sql.Expr
	switch e := e.(type) {
	case *sql.Binary:
		if e.Op == "->" || e.Op == "->>" {
			from, step, asText = e.Left, e.Right, e.Op == "->>"
		}
	case *sql.Call:
		if strings.HasPrefix(e.Name, "json_extract") && len(e.Args) == 2 {
			from, step, asText = e.Args[0], e.Args[1], e.Name == "json_extract_string"
		}
	}
	literal, ok := step.(*sql.Literal)
	if !ok {
		return "", false
	}
	path = literal.Text
	if rest, ok := strings.CutPrefix(path, "$."); ok {
		path = strings.ReplaceAll(rest, `"`, "")
	} else if rest, ok := strings.CutPrefix(path, "/"); ok {
		path = strings.ReplaceAll(rest, "/", ".")
	}
	if c, ok := from.(*sql.Column); ok && c.Name == schema.Extra {
		return path, asText
	}
	if outer, _ := pathInExtra(from); outer != "" {
		return outer + "." + path, asText
	}
	return "", false
}
