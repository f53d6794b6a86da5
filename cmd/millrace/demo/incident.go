package demo

import (
	"bytes"
	"context"
	_ "embed" // for alertsConfig
	"fmt"
	"net/http"
	"time"

	"github.com/millrace/millrace/shared/problem"
)

// alertsConfig follows Config in the demo, whose incidents make these alerts fire and resolve.
//
//go:embed alerts.yaml
var alertsConfig string

const (
	incidentEvery   = 90 // seconds
	incidentSeconds = 12
	failuresASecond = 3
)

// incidents plays a bad release again and again: the checkout fails, and the app sends events that do not fit.
type incidents struct {
	server, token string
	shop          *shop
	began         time.Time
	played        int // seconds since began
}

// due returns, as NDJSON, the events of the seconds that have begun by now and were not yet played.
func (i *incidents) due(now time.Time) []byte {
	misfits := [...]string{
		`{"at":%q,"action":"order","page":"/checkout","device":"mobile","amount":"49,90 EUR"}`,
		`{"at":%q,"action":"view","page":"/product","device":"mobile","status":"OK"}`,
		`{"time":%q,"action":"cart","page":"/cart","device":"mobile"}`,
	}
	var out []byte
	for ; i.played <= int(now.Sub(i.began)/time.Second); i.played++ {
		second, at := i.played%incidentEvery, i.began.Add(time.Duration(i.played)*time.Second)
		if second >= incidentSeconds {
			continue
		}
		for range failuresASecond {
			out = i.shop.appendVisit(out, at, page{"/checkout", "view", 420}, true, "")
		}
		if second%2 == 0 {
			out = fmt.Appendf(out, misfits[second/2%len(misfits)]+"\n", at.UTC().Format(timeLayout))
		}
	}
	return out
}

// send posts events so that the bad ones go to the rejects.
func (i *incidents) send(ctx context.Context, events []byte) error {
	address := i.server + "/v1/datasets/" + Dataset + "/events?on_error=skip"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(events))
	if err != nil {
		return err
	}
	if i.token != "" {
		request.Header.Set("Authorization", "Bearer "+i.token)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return problem.Read(reply)
	}
	return nil
}
