package main

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestDiffShowsRowsThatCameAndWent(t *testing.T) {
	useOrders(t, orders, nil)
	recompute(t, "")
	inFolderWith(t, map[string]string{"a.csv": "at,country,amount,size\n2024-03-02,null,7,1\n2024-03-02,FR,5,1\n"})
	succeed(t, "load orders a.csv --replace --from 2024-03-02")
	expectOutput(t, "diff orders 1 2 --view sales --metrics revenue --group-by country --format csv", `
country,revenue_before,revenue_after
FR,,5.00
日本,5.00,
,-1.50,
`)
	expectOutput(t, "diff orders 1 --view sales --metrics orders --to 2024-03-02", "orders_before  orders_after\n")
	expectFailure(t, "diff orders 1 --view pages", "not in both snapshots")
	if got, err := runSQL(t, "", "select count(*) as n from orders", "--as-of", "1"); err != nil || got != "n\n5\n" {
		t.Errorf("as of 1, there are %q and %v", got, err)
	}
}

func TestRejectsAreListedAndReplayed(t *testing.T) {
	countUploads(t)
	const late = rawPage + 1
	epochs := strings.ReplaceAll(sized(1, late), `"2024-03-01T10:00:00Z"`, "1709287200000")
	inFolderWith(t, map[string]string{"a.ndjson": "{\"at\":\"\xff\"}\n" + epochs})
	loadFiles(t, "a.ndjson --on-error skip")
	if got := succeed(t, "rejects orders --raw"); strings.Count(got, "\n") != late+1 {
		t.Errorf("the raw rejects are\n%s", got)
	}
	expectOutput(t, "rejects orders --raw --limit 1 --before 3", epochs[:strings.Index(epochs, "\n")+1])
	expectExit(t, "rejects orders --limit 200", 0, "add --before 3")
	succeed(t, "rejects orders --replay --time-format epoch_ms --dry-run")
	expectSizes(t, 0)
	succeed(t, "rejects orders --replay --time-format epoch_ms")
	expectSizes(t, late)
	expectOutput(t, "rejects orders --raw", "{\"at\":\"\xff\"}\n")
}

func TestEraseAsksFirst(t *testing.T) {
	useOrders(t, sized(1, 5), nil)
	for _, answer := range []string{"", "no\n", "y\n"} {
		if got, err := withInput(t, answer, "erase orders --field size 4 5"); err == nil || !strings.Contains(got, "erases 2 events") {
			t.Errorf("the answer %q gave %v and\n%s", answer, err, got)
		}
	}
	succeed(t, "erase orders --field size 4 5 --dry-run --yes")
	expectSizes(t, 5)
	if got, err := withInput(t, "yes\n", "erase orders --field size 4 5"); err != nil || !strings.Contains(got, "\nremains:\n") {
		t.Errorf("the answer yes gave %v and\n%s", err, got)
	}
	succeed(t, "erase orders --field size 3 --yes")
	expectSizes(t, 2)
	if got := succeed(t, "erasures orders"); strings.Count(got, " done ") != 2 {
		t.Errorf("the erasures are\n%s", got)
	}
}

func TestVerifyNamesADamagedFile(t *testing.T) {
	s := storetest.NewMemory()
	useOrders(t, orders, s)
	recompute(t, "")
	succeed(t, "housekeep orders")
	succeed(t, "verify")
	key := must(s.List(t.Context(), "views/", ""))[0].Key
	must(0, store.PutBytes(t.Context(), s, key, []byte("damaged")))
	expectFailure(t, "verify orders", key)
	succeed(t, "verify orders --from 2024-04-01")
}

func TestStatusShowsNoFalseCounts(t *testing.T) {
	useServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		must(io.WriteString(w, `{"datasets":[{"name":"a","snapshot":2,"missing":["the counts of a"]},{"name":"b","cut":{},"speed_events":7}]}`))
	}))
	stdout, stderr, status := millrace(t, "status --format csv")
	if status != 0 || !strings.HasSuffix(stdout, "\na,,,,,2,,\nb,0,7,0,0,0,,\n") || !strings.Contains(stderr, "the counts of a") {
		t.Errorf("status %d:\n%s%s", status, stdout, stderr)
	}
}
