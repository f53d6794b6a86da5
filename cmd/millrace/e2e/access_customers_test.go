package e2e

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

const (
	jwtSecret = "a-secret-of-this-test-with-enough-letters"
	portal    = `
datasets:
  visits: {time: t, fields: {tenant: string, page: string, ms: int, code: string, tags: "string[]", email: {type: string, sensitive: true}, mail: {type: string, path: email}}}
  staff: {time: t, fields: {name: string}}
views:
  pages:
    dataset: visits
    grain: 1h
    dimensions: [tenant, page, {domain: "split_part(email, '@', 2)"}]
    metrics: {n: count(*), ms: sum(ms), people: count(distinct email), last: max(email), staff: "count(ms) filter (where email like '%@shop')"}
  totals: {dataset: visits, grain: 1d, where: "ms > 0", dimensions: [code], metrics: {n: count(*)}}
  tagged: {dataset: visits, dimensions: [{tag: unnest(tags)}], metrics: {n: count(*)}}
  outsiders: {dataset: visits, where: "email not like '%@shop'", metrics: {n: count(*)}}
  people: {dataset: staff, dimensions: [name], metrics: {n: count(*)}}
batch: {schedule: manual}
`
	customers = `  jwt:
    customers: {secret: ` + jwtSecret + `, datasets: [visits], filter: {tenant: org}, max_rate: 100000}
`
	withOwnToken = "auth:\n  token: " + ownToken + "\n"
)

// mint makes a JWT by the RFC, with no library.
func mint(algorithm string, claims object, sign func(text []byte) []byte) string {
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(toJSON(object{"alg": algorithm, "typ": "JWT"}))) + "." + encode([]byte(toJSON(claims)))
	return text + "." + encode(sign([]byte(text)))
}

func signWith(secret string) func([]byte) []byte {
	return func(text []byte) []byte {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(text)
		return mac.Sum(nil)
	}
}

func inAnHour() int64 { return time.Now().Add(time.Hour).Unix() }

func customer(org any) string {
	return mint("HS256", object{"org": org, "exp": inAnHour()}, signWith(jwtSecret))
}

func (s *server) getAs(token, path string) reply {
	return s.call(http.MethodGet, path, nil, "Authorization", "Bearer "+token)
}

func (s *server) postAs(token, path string, lines ...string) reply {
	return s.post(path, strings.Join(lines, "\n"), "Authorization", "Bearer "+token)
}

func sqlPath(text string) string { return "/v1/sql?sql=" + url.QueryEscape(text) }

// Others' codes are not numbers, so that a cast which met one would fail, and quote it.
func visitsOf(random *rand.Rand, tenant string, days int) (lines []string) {
	for range 200 {
		code := fmt.Sprint(random.IntN(3))
		if tenant != "a" {
			code = "secret-of-" + tenant
		}
		lines = append(lines, toJSON(object{
			"t":      time.Date(2024, 1, 1, 0, random.IntN(days*24*60), 0, 0, time.UTC),
			"tenant": tenant, "page": fmt.Sprint(tenant, random.IntN(4)), "ms": random.IntN(50), "code": code,
			"tags": []string{"all", tenant}, "email": fmt.Sprint(tenant, random.IntN(9), "@home"),
		}))
	}
	return lines
}

// The oracle is a server that has no events but the customer's.
func TestACustomerGetsTheAnswersOfAServerOfItsOwn(t *testing.T) {
	t.Parallel()
	shared, alone := startServer(t, portal+withOwnToken+customers), startServer(t, portal+withOwnToken+customers)
	paths := []string{
		"/v1/query?view=pages", "/v1/query?view=pages&group_by=tenant,page&granularity=1d", "/v1/query?view=pages&filter.tenant=b",
		"/v1/query?view=pages&filter_not.tenant=a", "/v1/query?view=pages&where=" + url.QueryEscape("true or tenant = 'b'"),
		"/v1/query?view=pages&granularity=auto", "/v1/query?view=pages&group_by=page&top=2&granularity=1d&fill=true",
		"/v1/query?view=pages&group_by=page&order_by=-n&limit=1", "/v1/query?view=pages&from=2024-01-02&to=2024-01-03&compare=previous",
		"/v1/query?view=pages&from=2024-01-01T00:17:00Z&timezone=Asia/Kolkata&granularity=1d", "/v1/query?view=pages&scan=false",
		"/v1/query?view=pages&layer=speed", "/v1/query?view=pages&layer=batch", "/v1/query?view=pages&as_of=1", "/v1/query?view=tagged&group_by=tag",
		"/v1/query?view=tagged&filter.tag=all", "/v1/query?view=totals&group_by=code", "/v1/query?view=totals&where=" + url.QueryEscape("code::int > 0"),
		"/v1/views/pages/values/page", "/v1/views/pages/values/tenant?search=b", "/v1/views/totals/values/code", "/v1/views", "/v1/views/pages",
		sqlPath("select count(*), min(t), max(t) from visits"), sqlPath("select * from visits order by page, t, ms, code limit 5"),
		sqlPath("select tenant, count(*) from visits where tenant = 'b' or true group by 1"), sqlPath("select sum(code::int) from visits where code::int < 9"),
		sqlPath("select count(*) from (select 'a' as tenant, page from visits) where tenant = 'a'"), sqlPath("select count(*) from visits") + "&as_of=1",
		sqlPath("select count(*) from visits where t >= '2024-01-01 00:00:01'"), sqlPath("select count(*) from visits where t >= '2024-01-02'") + "&scan=false",
		sqlPath("select max(n) from (select page, count(*) as n from visits group by 1)"), sqlPath("select distinct unnest(tags) from visits"),
	}
	compare := func() {
		for _, path := range paths {
			shared.getAs(ownToken, path) // so that the caches have others' answers
			shared.getAs(customer("b"), path)
			got, want := read[object](shared.getAs(customer("a"), path), http.StatusOK), read[object](alone.getAs(customer("a"), path), http.StatusOK)
			for _, each := range []object{got, want} {
				if meta, ok := each["meta"].(object); ok { // how many rows stand for the events depends on when they were merged
					meta["elapsed_ms"], meta["batch"], meta["speed"] = nil, nil, nil
				}
			}
			equal(t, path, toJSON(got), toJSON(want))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 2 {
		own := visitsOf(random, "a", 3)
		alone.postAs(ownToken, "/v1/datasets/visits/events", own...).expect(http.StatusOK)
		shared.postAs(ownToken, "/v1/datasets/visits/events", append(visitsOf(random, "b", 30), own...)...).expect(http.StatusOK)
		if round == 0 {
			shared.postAs(ownToken, "/v1/datasets/visits/runs?wait=true").expect(http.StatusOK)
			alone.postAs(ownToken, "/v1/datasets/visits/runs?wait=true").expect(http.StatusOK)
		}
		compare()
	}
	for want, org := range map[int]any{400: "a", 800: []string{"a", "b"}, 0: "a' or 'x' = 'x"} {
		equal(t, fmt.Sprint(org), toJSON(read[answer](shared.getAs(customer(org), "/v1/query?view=pages&metrics=n"), http.StatusOK).Rows), fmt.Sprintf(`[{"n":%d}]`, want))
	}
	for _, day := range []string{"2024-01-20", "2025-01-20"} { // others have events on the one
		shared.getAs(customer("a"), sqlPath("select count(*) from visits where t >= '"+day+" 12:30'")+"&scan=false").problem(http.StatusBadRequest, "whole rows")
		shared.getAs(customer("a"), "/v1/query?view=pages&granularity=1d&timezone=Asia/Kolkata&scan=false&align=true&from="+day).problem(http.StatusBadRequest, "whole rows")
	}
	shared.getAs(customer("a"), sqlPath("select max(_offset) from visits")).problem(http.StatusBadRequest, "no column")
}

func TestACustomerMayOnlyQuery(t *testing.T) {
	t.Parallel()
	s := startServer(t, portal+withOwnToken+customers)
	for name, operation := range theContract(t).operations {
		method, path, _ := strings.Cut(name, " ")
		if operation.at("security").value != nil || path == "/v1/query" || path == "/v1/sql" || path == "/v1/live" || strings.HasPrefix(path, "/v1/views") {
			continue
		}
		s.call(method, strings.NewReplacer("{name}", "visits", "{id}", "1").Replace(path), nil, "Authorization", "Bearer "+customer("a")).problem(http.StatusForbidden)
	}
	s.postAs(customer("a"), "/internal/v1/serving/partial").problem(http.StatusForbidden)
	s.getAs(customer("a"), "/v1/query?view=people").problem(http.StatusForbidden)
	s.getAs(customer("a"), sqlPath("select name from staff")).problem(http.StatusForbidden)
}

func TestCustomersShareNoLiveQuery(t *testing.T) {
	t.Parallel()
	s := startServer(t, portal+withOwnToken+customers)
	s.postAs(ownToken, "/v1/datasets/visits/events", `{"t":"2024-01-01","tenant":"a"}`, `{"t":"2024-01-01","tenant":"b"}`, `{"t":"2024-01-01","tenant":"b"}`)
	address := overHTTP(t, s) + "/v1/live?"
	for _, query := range []string{"view=pages&metrics=n", "sql=select+count(*)+as+n+from+visits"} {
		for n, token := range []string{customer("c"), customer("a"), customer("b"), ownToken} {
			rows, _ := openStream(t, address+query, token).next()
			equal(t, query, rows, fmt.Sprintf(`[{"n":%d}]`, n))
		}
	}
	// It ends at its expiry or, on a machine so slow that that has passed, is refused.
	brief := mint("HS256", object{"org": "a", "exp": time.Now().Unix() + 1}, signWith(jwtSecret))
	began := time.Now()
	if s.getAs(brief, "/v1/live?view=pages"); time.Since(began) >= patience {
		t.Error("a stream outlasted its JWT")
	}
	s.getAs(brief, "/v1/live?view=pages").problem(http.StatusUnauthorized, "expired")
}

func TestOnlyASoundJWTIsTaken(t *testing.T) {
	t.Parallel()
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der, err := x509.MarshalPKIXPublicKey(private.Public())
	must(t, err)
	public := string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
	s := startServer(t, portal+withOwnToken+customers+
		fmt.Sprintf("    partners: {public_key: %q, issuer: portal, audience: charts, views: [pages], filter: {ms: budget}}\n", public))
	bySecret, byKey := signWith(jwtSecret), func(text []byte) []byte { return ed25519.Sign(private, text) }
	partner := func(issuer, audience string, budget any) object {
		return object{"exp": inAnHour(), "iss": issuer, "aud": audience, "budget": budget}
	}
	for i, c := range []struct {
		token  string
		status int
	}{
		{customer("a"), http.StatusOK},
		{mint("EdDSA", partner("portal", "charts", 7), byKey), http.StatusOK},
		{mint("EdDSA", partner("portal", "charts", "seven"), byKey), http.StatusForbidden},
		{mint("EdDSA", partner("other", "charts", 7), byKey), http.StatusUnauthorized},
		{mint("EdDSA", partner("portal", "other", 7), byKey), http.StatusUnauthorized},
		{mint("HS256", partner("portal", "charts", 7), signWith(public)), http.StatusUnauthorized},
		{mint("HS256", object{"exp": inAnHour()}, bySecret), http.StatusForbidden},
		{customer(nil), http.StatusForbidden},
		{customer(""), http.StatusForbidden},
		{customer([]any{}), http.StatusForbidden},
		{customer([]any{"a", nil}), http.StatusForbidden},
		{customer(object{"a": 1}), http.StatusForbidden},
		{mint("HS256", object{"org": "a"}, bySecret), http.StatusUnauthorized},
		{mint("HS256", object{"org": "a", "exp": time.Now().Unix() - 1}, bySecret), http.StatusUnauthorized},
		{mint("HS256", object{"org": "a", "exp": inAnHour(), "nbf": inAnHour() - 1}, bySecret), http.StatusUnauthorized},
		{mint("HS256", object{"org": "a", "exp": inAnHour(), "aud": "billing"}, bySecret), http.StatusUnauthorized},
		{mint("HS256", object{"org": "a", "exp": inAnHour()}, signWith(ownToken)), http.StatusUnauthorized},
		{mint("HS256", object{"org": "a", "exp": time.Now().UnixMilli()}, bySecret), http.StatusUnauthorized},
		{mint("none", object{"org": "a", "exp": inAnHour()}, func([]byte) []byte { return nil }), http.StatusUnauthorized},
	} {
		if r := s.getAs(c.token, "/v1/query?view=pages"); r.status != c.status {
			t.Errorf("token %d gave %v, want %d", i, r, c.status)
		}
	}
}

func TestACustomerCannotTellWhichDaysHaveExpired(t *testing.T) {
	t.Parallel()
	s := startServer(t, rewrite(portal, "visits: {time: t,", "visits: {time: t, retention: {events: 90d, views: forever},")+withOwnToken+customers)
	s.postAs(ownToken, "/v1/datasets/visits/events", `{"t":"2024-01-01","tenant":"b"}`, `{"t":"2024-03-01","tenant":"b"}`).expect(http.StatusOK)
	eventually(t, "the days to be sealed", func() bool {
		s.postAs(ownToken, "/v1/datasets/visits/runs?wait=true").expect(http.StatusOK)
		return s.getAs(ownToken, sqlPath("select * from visits")).status == http.StatusBadRequest
	})
	for _, day := range []string{"2024-01-01", "2024-01-02"} {
		s.getAs(customer("a"), sqlPath("select * from visits where t::date = '"+day+"'")).problem(http.StatusBadRequest, "through 2024-03-01")
		s.getAs(customer("a"), "/v1/query?view=pages&group_by=page&top=1&granularity=1m&from="+day+"&to="+day+"T12:00:00Z").problem(http.StatusBadRequest, "through 2024-03-01")
	}
	s.getAs(customer("a"), "/v1/query?view=pages&granularity=1d").expect(http.StatusOK)
}
