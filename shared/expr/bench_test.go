package expr_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/sql"
)

const benchmarkFilter = "site in ('a') and status = 500"

// traffic returns page views whose site is coded or flat.
func traffic(coded bool) *column.Block {
	b := column.NewBlock([]column.Field{{Name: "status", Type: column.Int()}, {Name: "ts", Type: column.Timestamp()}})
	b.Rows = 1 << 16
	sites, codes := column.New(column.String()), make([]uint32, b.Rows)
	for site := range 20 {
		sites.AppendString(string(rune('a' + site)))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range codes {
		codes[i] = random.Uint32N(20)
		b.Columns[0].AppendInt(100 * random.Int64N(6))
		b.Columns[1].AppendInt(random.Int64N(1 << 51))
	}
	site := column.Coded(sites, codes)
	if !coded {
		site = site.Flat()
	}
	b.Add("site", site)
	return b
}

func perRow(b *testing.B, block *column.Block, text string, run func(*expr.Program) error) {
	p := must(compile(text, expr.Scope{Columns: block.Fields()}))
	for b.Loop() {
		if err := run(p); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*block.Rows), "ns/row")
}

func BenchmarkSelect(b *testing.B) {
	for _, text := range []string{benchmarkFilter, "status >= 400", "status in (200, 300)", "site = 'a' or status = 500"} {
		for _, coded := range []bool{true, false} {
			block := traffic(coded)
			b.Run(fmt.Sprintf("%s/coded=%t", text, coded), func(b *testing.B) {
				perRow(b, block, text, func(p *expr.Program) error { _, err := p.Select(block); return err })
			})
		}
	}
}

func BenchmarkEval(b *testing.B) {
	block := traffic(true)
	for _, text := range []string{"status * 2", "status >= 400", "upper(site)", "hour(ts)", "case when status >= 400 then 'bad' else 'good' end"} {
		b.Run(text, func(b *testing.B) {
			perRow(b, block, text, func(p *expr.Program) error { _, err := p.Eval(block); return err })
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	scope := expr.Scope{Columns: traffic(true).Fields()}
	for b.Loop() {
		must(expr.Compile(must(sql.ParseExpr(benchmarkFilter)), scope))
	}
}
