package e2e

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/store/storetest"
)

// FuzzQuery demands JSON or a 4xx for any statement or REST query, over events in both layers.
func FuzzQuery(f *testing.F) {
	cfg, err := config.Parse("millrace.yaml", []byte(tillConfig+"query: {max_rows: 1000, max_lag: 60s}\n"), nil)
	if err != nil {
		f.Fatal(err)
	}
	n, err := node.Start(f.Context(), node.Options{Config: cfg, DataDir: f.TempDir(), Store: storetest.NewMemory(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = n.Close() })
	post := func(path, body string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		n.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
		return reply
	}
	events := sale("2024-05-01T10:00:00Z", "a", 1) + "\n" + sale("2024-05-02T11:30:00Z", "b", nil)
	for _, step := range [][2]string{{"/events", events}, {"/runs", `{"wait": true}`}, {"/events", events}} {
		if reply := post(tillPath+step[0], step[1]); reply.Code != http.StatusOK {
			f.Fatal(reply.Body)
		}
	}
	f.Add(`select who, sum(price) s, count(distinct who) from till where "at" >= '2024-05-01' group by 1 having s > 0 order by 2 desc limit 3 offset 1`)
	f.Add(`select max(n), d from (select date_trunc('day', "at") d, count(*) filter (where price > 0) n from till group by all) group by d`)
	f.Add(`select distinct *, price + 1 from till order by "at" limit 2`)
	f.Add(`{"view":"takings","from":"2024-05-01","to":"2024-05-03","every":"6h","group_by":["who"],"filter":{"who":["a",null]},"order_by":["-total"],"limit":5}`)
	f.Add(`{"view":"takings","from":"2024-05-01","to":"2024-05-03","every":"1d","timezone":"Asia/Tokyo","compare":"1d","window":"2d","top":1,"group_by":["who"],"where":"who < 'c'"}`)
	f.Fuzz(func(t *testing.T, text string) {
		path, body := "/v1/query", text
		if !strings.HasPrefix(text, "{") {
			path, body = "/v1/sql", toJSON(object{"sql": text})
		}
		reply := post(path, body)
		if isJSON := strings.Contains(reply.Header().Get("Content-Type"), "json"); reply.Code >= 500 || isJSON && !json.Valid(reply.Body.Bytes()) {
			t.Errorf("%s gives %d %.500s", text, reply.Code, reply.Body)
		}
	})
}
