package demo

import (
	_ "embed" // for alertsConfig
	"fmt"
	"time"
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
	shop   *shop
	began  time.Time
	played int // seconds since began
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
