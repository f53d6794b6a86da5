package main

import (
	"bytes"
	"strings"
	"testing"
)

// runSQL runs millrace sql with some standard input, and returns what it printed.
func runSQL(t *testing.T, input string, args ...string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	root := rootCommand()
	root.SetArgs(append([]string{"sql"}, args...))
	root.SetIn(strings.NewReader(input))
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestSQLPrintsRows(t *testing.T) {
	useOrders(t, orders, nil)
	const count = "select count(*) as n from orders"
	var utf16 strings.Builder
	for _, r := range count {
		utf16.WriteString(string(r) + "\x00")
	}
	for _, c := range []struct {
		input string
		args  []string
		want  string
	}{
		{"", []string{"select size, sum(amount) as paid from orders group by 1 order by 2 desc limit 2"},
			"size                 paid\n   1  9999999999999999.99\n   2                12.11\n"},
		{"", []string{"select country, amount from orders where size > 1 order by amount limit 2", "--format", "csv"}, "country,amount\n,-1.50\nDE,0.11\n"},
		{"", []string{count, "--layer", "batch"}, "n\n0\n"},
		{"", []string{count, "--scan=false", "--allow-stale"}, "n\n5\n"},
		{"-- in Japan\n" + count + "\r\nwhere country = '日本';\n", []string{"-"}, "n\n1\n"},
		{"\xef\xbb\xbf" + count, []string{"-"}, "n\n5\n"},
		{"\xff\xfe" + utf16.String(), []string{"-"}, "n\n5\n"},
		{"", []string{"explain select max(amount) from orders", "--format", "csv"},
			"source,used,reason\nscan,true,no view gives the same answer\nsales,false,it does not keep max(amount)\n"},
	} {
		if got, err := runSQL(t, c.input, c.args...); err != nil || got != c.want {
			t.Errorf("%q with input %q printed\n%s\nand %v, want\n%s", c.args, c.input, got, err, c.want)
		}
	}
}

func TestSQLSaysWhatIsWrong(t *testing.T) {
	useOrders(t, orders, nil)
	for _, c := range []struct {
		input string
		args  []string
		want  string
	}{
		{"select size,\n  amont from orders", []string{"-"}, `line 2, column 3: there is no column "amont"`},
		{"select 'caf\xe9' from orders", []string{"-"}, "UTF-8"},
		{"", []string{"-"}, "no statement"},
		{"", []string{"select max(amount) from orders", "--scan=false"}, "no view fits"},
		{"", []string{"select", "size", "from", "orders"}, "in double quotes"},
	} {
		if got, err := runSQL(t, c.input, c.args...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with input %q printed %q and %v, want an error with %q", c.args, c.input, got, err, c.want)
		}
	}
}
