package main

import (
	"strings"
	"testing"
)

func TestFollowRemembersDecimalsAndLines(t *testing.T) {
	countUploads(t)
	inFolderWith(t, map[string]string{"a.csv": "Orders\nat;country;amount;size\n\n2024-03-01;DE;1,5;1\n"})
	f := startFollowing(t, "a.csv")
	f.await(1)
	appendTo(t, "a.csv", "2024-03-01;DE;1.234;2\n")
	f.await(2)
	if got := must(runSQL(t, "", "select sum(amount)::double as total from orders", "--format", "csv")); got != "total\n1235.5\n" {
		t.Errorf("the amounts come to %q", got)
	}
	appendTo(t, "a.csv", "2024-03-01;DE;free;3\n")
	f.expectFailure("cannot follow a.csv: line 6, field amount")
}

func TestLoadInAnotherTimezone(t *testing.T) {
	countUploads(t)
	inFolderWith(t, map[string]string{"a.csv": "at,country,amount,size\n2024-03-01 12:00,DE,1,1\n"})
	loadFiles(t, "a.csv --timezone Asia/Tokyo")
	if got := must(runSQL(t, "", `select "at" from orders`, "--format", "csv")); !strings.Contains(got, "03:00:00") {
		t.Errorf("the time is %q", got)
	}
	if _, stderr := loadFiles(t, "a.csv --timezone Asia/Tokyo"); stderr != "" {
		t.Errorf("a repeat says %q", stderr)
	}
	if _, stderr := loadFiles(t, "a.csv"); !strings.Contains(stderr, `--timezone "Asia/Tokyo"`) {
		t.Errorf("a repeat without the option says %q", stderr)
	}
}

func TestInitNamesTheEncoding(t *testing.T) {
	inFolderWith(t, map[string]string{"a.csv": "at,city\n2024-03-01,Bonn\n2024-03-02,K\xf6ln\n"})
	expectFailure(t, "init a.csv --print", "--encoding windows-1252")
	if out, err := withInput(t, "", "init a.csv --print --encoding windows-1252"); err != nil || !strings.Contains(out, "2 accepted, 0 rejected") {
		t.Errorf("got %v and %s", err, out)
	}
}
