package event_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/fuzztest"
	"github.com/millrace/millrace/shared/schema"
)

func FuzzEventTime(f *testing.F) {
	f.Add("", "2025-10-26 02:30:00,5")
	f.Add("", "2025-06-10T09:30:00.123456789+05:30")
	f.Add("epoch_s", "1.7495568e9")
	f.Add("%d/%b/%Y:%H:%M:%S %z", "10/Jun/2025:09:30:00 +0200")
	f.Add("%y%j %I%p %f", "25161 09PM 5")
	f.Fuzz(func(t *testing.T, format, text string) {
		fuzztest.LimitMemory(t, len(format)+len(text))
		when, err := schema.NewTime("t", format, "Europe/Berlin")
		if err != nil {
			return
		}
		quoted, _ := json.Marshal(text)
		d := newDecoder(t, schema.Schema{Time: when})
		var rejected bool
		err = d.DecodeBody(fmt.Appendf(nil, `{"t":%s}`, quoted), func(_ []byte, bad *event.Reject) error {
			rejected = bad != nil
			return nil
		})
		want, notRFC := time.Parse(time.RFC3339, text)
		if err != nil || rejected {
			return
		}
		got := time.UnixMicro(d.Block().Column("t").Int(0)).UTC()
		if got.Year() < 1900 || got.Year() > 2199 || format == "" && notRFC == nil && !got.Equal(want.Truncate(time.Microsecond)) {
			t.Errorf("%q in format %q is read as %v", text, format, got)
		}
	})
}
