package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATokenHasOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "pay.csv")
	must(t, os.WriteFile(file, []byte("name,pay\nx,5\n"), 0o600))
	const keeper, payer = "the-token-of-a-keeper", "the-token-of-a-payer"
	s := startServer(t, portal+fmt.Sprintf("lookups: {pay: {file: %q, key: name, columns: {name: string, pay: int}}}\n", file)+withOwnToken+"  tokens:\n"+
		"    reader: {token: "+readerToken+", scopes: [read], views: [people]}\n"+
		"    payer: {token: "+payer+", scopes: [read], views: [people], lookups: [pay]}\n"+
		"    sender: {token: "+senderToken+", scopes: [ingest], datasets: [staff]}\n"+
		"    keeper: {token: "+keeper+", scopes: [admin], datasets: [staff]}\n")
	const event, paid = `{"t":"2024-01-01","name":"x"}`, "/v1/query?view=people&where=lookup('pay',name,'pay')=5"
	for _, r := range []reply{
		s.postAs(senderToken, "/v1/datasets/staff/events", event), s.postAs(keeper, "/v1/datasets/staff/runs?wait=true"),
		s.getAs(keeper, sqlPath("select * from staff")), s.getAs(readerToken, "/v1/views/people/values/name"), s.getAs(payer, paid),
	} {
		r.expect(http.StatusOK)
	}
	for _, r := range []reply{
		s.postAs(senderToken, "/v1/datasets/visits/events", event), s.postAs(keeper, "/v1/datasets/visits/runs"), s.getAs(keeper, "/v1/datasets/visits/rejects"),
		s.postAs(keeper, reloadPath), s.postAs(keeper, "/internal/v1/batch/start-run"), s.getAs(keeper, "/metrics"), s.getAs(keeper, "/v1/live?view=pages"),
		s.getAs(keeper, sqlPath("select * from visits")), s.getAs(readerToken, sqlPath("select * from staff")), s.getAs(readerToken, "/v1/datasets/staff"),
		s.getAs(readerToken, "/v1/query?view=pages"), s.getAs(readerToken, "/v1/views/pages"), s.getAs(readerToken, "/v1/views/pages/values/page"),
	} {
		r.problem(http.StatusForbidden)
	}
	s.getAs(readerToken, paid).problem(http.StatusBadRequest, "unknown lookup")
	s.getAs(keeper, sqlPath("select lookup('pay', 'x', 'pay') from staff")).problem(http.StatusBadRequest, "unknown lookup")
	for _, path := range []string{"/v1/datasets", "/v1/views"} {
		if text := string(s.getAs(keeper, path).expect(http.StatusOK).body); strings.Contains(text, "visits") || !strings.Contains(text, "staff") {
			t.Errorf("%s lists %s", path, text)
		}
	}
}

func TestASensitiveFieldNeedsItsScope(t *testing.T) {
	t.Parallel()
	const trusted = "the-token-of-an-analyst"
	tokens := withOwnToken + "  tokens:\n    reader: {token: " + readerToken + ", scopes: [read]}\n    analyst: {token: " + trusted + ", scopes: [sensitive]}\n"
	// The first event is older than the field, so it has its value in _extra.
	s := startServer(t, "datasets: {visits: {time: t}}\n"+withOwnToken)
	const event = `{"t":"2024-01-01","ms":1,"email":"one@private"}`
	s.postAs(ownToken, "/v1/datasets/visits/events", event).expect(http.StatusOK)
	s.restart(portal + tokens + "alerts: {busy: {view: pages, group_by: [domain], window: 1h, when: n > 0}}\n")
	s.postAs(ownToken, "/v1/datasets/visits/events?on_error=skip", event, `{"email":"two@private"}`).expect(http.StatusOK)
	for _, path := range []string{
		"/v1/query?view=pages", "/v1/query?view=pages&group_by=domain", "/v1/views/pages/values/domain", "/v1/datasets/visits/rejects",
		sqlPath("select * from visits"), sqlPath("select EMAIL from visits"), sqlPath("select mail from visits"), sqlPath("select _extra from visits"),
		sqlPath("select * from (select * from visits)"), sqlPath("select count(*) filter (where email::int > 0) from visits"),
		sqlPath("select page from visits order by email::int"), "/v1/query?view=pages&where=domain::int>0", "/v1/query?view=pages&having=last::int>0",
	} {
		if r := s.getAs(trusted, path); !strings.Contains(string(r.body), "private") {
			t.Errorf("with the scope, %s gave %v", path, r)
		}
		if r := s.getAs(readerToken, path); strings.Contains(string(r.body), "private") || r.status >= http.StatusInternalServerError {
			t.Errorf("without the scope, %s gave %v", path, r)
		}
	}
	for _, path := range []string{
		"/v1/query?view=outsiders", "/v1/query?view=pages&filter.domain=x", "/v1/query?view=pages&metrics=staff", "/v1/query?view=pages&order_by=last",
		"/v1/datasets/visits/stats", "/v1/alerts/busy", sqlPath("select count(*) from visits where email like 'o%'"),
	} {
		if with, without := s.getAs(trusted, path), s.getAs(readerToken, path); with.status != http.StatusOK || without.status/100 != 4 {
			t.Errorf("%s gave %v with the scope, and %v without", path, with, without)
		}
	}
	equal(t, "what is left", toJSON(read[answer](s.getAs(readerToken, "/v1/query?view=pages"), http.StatusOK).Rows), `[{"ms":2,"n":2,"people":1}]`)
	if r := s.getAs(readerToken, "/v1/datasets/visits").expect(http.StatusOK); strings.Contains(string(r.body), "mail") {
		t.Errorf("the catalog has %v", r)
	}
}

func TestRightsThatWouldNotHoldAreRefused(t *testing.T) {
	t.Parallel()
	jwt := func(rest string) string { return "  jwt: {c: {secret: " + jwtSecret + ", " + rest + "}}" }
	token := func(rest string) string { return "  tokens: {c: {token: " + readerToken + ", " + rest + "}}" }
	for auth, words := range map[string]string{
		jwt("datasets: [visits]"):                                          `"filter" is missing`,
		jwt("filter: {tenant: org}"):                                       "name what customers may read",
		jwt("views: [pages, people], filter: {tenant: org}"):               "staff has no field",
		jwt("views: [pages], filter: {tags: org}"):                         "it is a list",
		jwt("views: [pages], filter: {tenant: org}, scopes: [admin]"):      "can only read",
		strings.Replace(jwt("views: [pages]"), jwtSecret, "short", 1):      "fewer than 32",
		customers + strings.Replace(customers, "  jwt:\n    c", "    ", 1): "the same JWTs",
		token("scopes: [read], views: []"):                                 "it is empty",
		token("scopes: [read], datasets: [visit]"):                         `did you mean "visits"`,
		token("scopes: [admin], views: [pages]"):                           "can only be read",
		token("scopes: [read], views: [outsiders]"):                        "add the scope sensitive",
	} {
		if err := newServer(t).start(portal + withOwnToken + auth); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), jwtSecret) {
			t.Errorf("%s gave %v, want %q and no secret", auth, err, words)
		}
	}
}
