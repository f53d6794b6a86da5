package params_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/millrace/millrace/shared/fuzztest"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
)

type request struct {
	View    string         `json:"view"`
	From    params.Instant `json:"from"`
	Limit   *int64         `json:"limit"`
	Scan    bool           `json:"scan"`
	Metrics []string       `json:"metrics"`
	Values  params.Texts   `json:"values"`
	Filter  params.Filter  `json:"filter"`
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"view":"a","from":1,"limit":2,"scan":true,"metrics":["b"],"values":["c"],"filter":{"d":[null,1.5,"e"]}}`)
	f.Add(`view=a&from=now-1h&limit=2&scan=true&metrics=b,c&values=d&filter={"e":[1]}&filter.f=g`)
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.LimitMemory(t, len(text))
		var fromURL, fromBody request
		for got, err := range map[*request]error{&fromURL: params.DecodeURL(text, &fromURL), &fromBody: params.DecodeJSON([]byte(text), &fromBody)} {
			if err != nil {
				if problem.From(err).Status/100 != http.StatusBadRequest/100 {
					t.Errorf("%q is refused as the server's fault: %v", text, err)
				}
				continue
			}
			spelled, err := json.Marshal(got)
			if err == nil {
				err = params.DecodeJSON(spelled, new(request))
			}
			if err != nil {
				t.Errorf("%q is read as %s, which is refused: %v", text, spelled, err)
			}
		}
	})
}
