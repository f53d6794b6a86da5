package main

import (
	"strings"
	"testing"
)

func TestMistakesNameTheRemedy(t *testing.T) {
	useOrders(t, orders, nil)
	item := `{"at":"2024-03-01T10:00:00Z"}`
	inFolderWith(t, map[string]string{
		"a.ndjson":   orders,
		"small.json": `{"meta":{"n":1},"features":[` + item + `]}`,
		"large.json": `{"meta":{"n":1},"features":[` + strings.Repeat(item+",\n", 40_000) + item + `]}`,
	})
	for line, remedy := range map[string]string{
		"load a.ndjson orders":                "give the dataset first",
		"load orders a.ndjson --format table": "with --output",
		"serve millrace.yaml":                 "with --config",
		"reload millrace.yaml":                "the file that it was started with",
		"init orders a.ndjson":                "with --dataset",
		"init small.json":                     "jq -c '.features[]'",
		"init large.json":                     "jq -c '.features[]'",
		"sql select 1":                        "in double quotes",
		"query sales revenue":                 "with --metrics",
		"exclude orders --reason all":         "--from and --to, --where",
	} {
		expectFailure(t, line, remedy)
	}
	expectOutput(t, "query sales --metrics orders --output csv", "orders\n5\n")
}

func TestAForgottenReloadIsNamed(t *testing.T) {
	_, edit := useReloadable(t, ordersConfig)
	const line, hint = "query sales --metrics items", "`millrace reload` applies them"
	if _, stderr, status := millrace(t, line); status != 1 || strings.Contains(stderr, hint) {
		t.Errorf("without an edit, status %d: %s", status, stderr)
	}
	edit(strings.Replace(ordersConfig, "count(*)", "count(*), items: sum(size)", 1))
	expectFailure(t, line, hint)
}
