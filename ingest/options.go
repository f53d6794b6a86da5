package ingest

import (
	"cmp"
	"encoding/json"
	"mime"
	"net/http"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
)

// options are what a request says besides its body.
type options struct {
	key  string
	skip bool
	csv  *eventfile.Options // nil if the body is JSON
}

func readOptions(r *http.Request) (options, error) {
	var p struct {
		OnError    string       `json:"on_error"`
		Map        params.Texts `json:"map"`
		Missing    []string     `json:"missing"`
		TimeFormat string       `json:"time_format"`
		Delimiter  string       `json:"delimiter"`
		Decimal    string       `json:"decimal"`
		Encoding   string       `json:"encoding"`
	}
	if r.URL.RawQuery != "" {
		if err := params.DecodeURL(r.URL.RawQuery, &p); err != nil {
			return options{}, err
		}
	}
	o := options{key: r.Header.Get("Idempotency-Key"), skip: p.OnError == "skip"}
	if !o.skip && p.OnError != "fail" && p.OnError != "" {
		return o, problem.Invalid("on_error is %q: use fail (the default) or skip", p.OnError)
	}
	if len(o.key) > longestKey {
		return o, problem.Invalid("the Idempotency-Key has %d bytes: use at most %d", len(o.key), longestKey)
	}
	var format string
	mediaType, attributes, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // any other body is read as JSON
	switch mediaType {
	case "text/csv":
		format = eventfile.CSV
	case "text/tab-separated-values":
		format = eventfile.TSV
	default:
		if len(p.Map)+len(p.Missing) > 0 || cmp.Or(p.TimeFormat, p.Delimiter, p.Decimal, p.Encoding) != "" {
			return o, problem.Invalid("a JSON body takes no parameter but on_error: send CSV with Content-Type: text/csv, or use `millrace load`")
		}
		return o, nil
	}
	mapping, err := eventfile.ParseMap(p.Map)
	o.csv = &eventfile.Options{
		Format: format, Map: mapping, Missing: p.Missing,
		TimeFormat: p.TimeFormat, Delimiter: p.Delimiter, Decimal: p.Decimal, Encoding: cmp.Or(p.Encoding, attributes["charset"]),
	}
	return o, err
}

// digest covers the options that decide what a body's events are.
func (o options) digest(body []byte) uint64 {
	switch {
	case o.key == "":
		return 0
	case o.csv == nil:
		return xxh3.Hash(body)
	}
	reading, _ := json.Marshal(o.csv) // it is plain data
	return xxh3.HashSeed(body, xxh3.Hash(reading))
}
