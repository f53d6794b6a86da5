package view

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
)

// OpenLookup opens the file that a lookup names.
func OpenLookup(declared config.Lookup) (io.ReadCloser, error) { return os.Open(declared.File) }

// loadLookup returns a lookup's table, and a hash of its declaration and content.
func loadLookup(declared config.Lookup, open func(config.Lookup) (io.ReadCloser, error)) (*expr.Lookup, string, error) {
	file, err := open(declared)
	if err != nil {
		return nil, "", err
	}
	rows, content := column.NewBlock(declared.Columns), sha256.New()
	if file != nil {
		defer file.Close()
		if rows, err = csvfile.ReadTable(io.TeeReader(file, content), declared.Columns); err != nil {
			return nil, "", err
		}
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
		for _, name := range d.Reads(e).Lookups {
			if used == nil {
				used = map[string]string{}
			}
			used[name] = d.lookupIDs[name]
		}
	}
	return used
}
