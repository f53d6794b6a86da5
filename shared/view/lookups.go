package view

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"strings"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
)

// loadLookup returns a lookup's table, and a hash of its declaration and content.
func loadLookup(declared config.Lookup) (*expr.Lookup, string, error) {
	file, err := os.Open(declared.File)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	content := sha256.New()
	rows, err := csvfile.ReadTable(io.TeeReader(file, content), declared.Columns)
	if err != nil {
		return nil, "", err
	}
	table, err := expr.NewLookup(rows, declared.Key)
	return table, identify(declared.Key, declared.Columns, hex.EncodeToString(content.Sum(nil))), err
}

// LookupsIn returns the hash of each lookup that a rollup uses, by name.
func (d *Dataset) LookupsIn(spec rollup.Spec) map[string]string {
	if len(d.lookupIDs) == 0 {
		return nil
	}
	var used map[string]string
	for _, text := range spec.Expressions() {
		e, err := sql.ParseExpr(text)
		if err != nil {
			continue // compiling it reports that
		}
		sql.Walk(e, func(node sql.Expr) bool {
			if call, ok := node.(*sql.Call); ok && call.Name == "lookup" && len(call.Args) > 0 {
				for name, id := range d.lookupIDs {
					// A name that is computed could be any.
					if table, plain := call.Args[0].(*sql.Literal); !plain || strings.EqualFold(table.Text, name) {
						if used == nil {
							used = map[string]string{}
						}
						used[name] = id
					}
				}
			}
			return true
		})
	}
	return used
}
