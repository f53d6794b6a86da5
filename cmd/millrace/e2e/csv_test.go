package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
)

const (
	parcelsPath = "/v1/datasets/parcels/events"
	parcelsYAML = `
datasets:
  parcels:
    time: {field: sent_at, format: epoch_ms, timezone: Europe/Berlin}
    topic: %s
    fields:
      id: {type: int, required: true}
      country: {type: string, path: address.country}
      fee: decimal(9,2)
      fragile: bool
batch: {schedule: manual}
`
)

func TestCSVBodies(t *testing.T) {
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		checkCSVBodies(startServer(t, strings.Replace(parcelsYAML, "    topic: %s\n", "", 1)))
	})
	t.Run("kafka", func(t *testing.T) {
		t.Parallel()
		topic := kafkatest.Absent(t)
		topic.Create(1, nil)
		s := startServer(t, fmt.Sprintf(parcelsYAML, topic.Name)+kafkaSection(topic))
		s.awaitReady()
		checkCSVBodies(s)
	})
}

func checkCSVBodies(s *server) {
	t := s.t
	send := func(query, body string, headers ...string) reply {
		return s.post(parcelsPath+query, body, append([]string{"Content-Type", "text/csv"}, headers...)...)
	}
	const (
		saved   = "\ufeffParcels\r\n\r\n Sent_At ;ID;Land;Fee;fragile;note\r\n01.06.2025 12:00;1;DE;1.234,5;TRUE;\"two\r\nlines\"\r\n01.06.2025 13:30;2;;NA;;\r\n"
		reading = "?map=country=Land&time_format=%25d.%25m.%25Y+%25H:%25M"
		mixed   = "sent_at,id,fee\n1748779200000,3,0.5\n1748779200000,4,free\n"
		lacking = "?missing=country&missing=fragile"
	)
	for range 2 {
		equal(t, "the receipt", read[receipt](send(reading, saved, "Idempotency-Key", "k"), http.StatusOK), receipt{Accepted: 2})
	}
	send("", saved).problem(http.StatusBadRequest, `"address.country"`, "map=country=", "missing=country")
	send("?map=country=Land", saved).problem(http.StatusBadRequest, "line 4", "time_format=")
	send(lacking, mixed).problem(http.StatusBadRequest, "line 3", "fee", "Nothing was stored")
	send(lacking+"&decimal=dot", mixed).problem(http.StatusBadRequest, "point or comma")
	send(lacking, string(compress(t, "gzip", []byte(mixed)))).problem(http.StatusBadRequest, "Content-Encoding")
	s.post(parcelsPath, mixed).problem(http.StatusBadRequest, "text/csv")
	s.post(parcelsPath+lacking, `{"sent_at": 1748779200000, "id": 9}`).problem(http.StatusBadRequest, "text/csv")
	skipped := send(lacking+"&on_error=skip", string(compress(t, "zstd", []byte(mixed))), "Content-Encoding", "zstd")
	equal(t, "the receipt", read[receipt](skipped, http.StatusOK), receipt{Accepted: 1, Rejected: 1})
	s.post(parcelsPath+"?missing=fragile&decimal=comma", "sent_at\tid\tcountry\tfee\n1748779200001\t5\tK\xf6ln\t1.000\n",
		"Content-Type", "text/tab-separated-values; charset=windows-1252").expect(http.StatusOK)

	rows := read[answer](s.post("/v1/sql", `{"sql": "select sent_at, id, country, fee, fragile, _extra from parcels order by id"}`), http.StatusOK).Rows
	equal(t, "the events", toJSON(rows), `[`+
		`{"_extra":"{\"note\":\"two\\nlines\",\"_file.1\":{\"format\":\"csv\"}}","country":"DE","fee":1234.50,"fragile":true,"id":1,"sent_at":"2025-06-01T10:00:00Z"},`+
		`{"_extra":null,"country":null,"fee":null,"fragile":null,"id":2,"sent_at":"2025-06-01T11:30:00Z"},`+
		`{"_extra":null,"country":null,"fee":0.50,"fragile":null,"id":3,"sent_at":"2025-06-01T12:00:00Z"},`+
		`{"_extra":null,"country":"Köln","fee":1000.00,"fragile":null,"id":5,"sent_at":"2025-06-01T12:00:00.001Z"}]`)
	rejects := read[rejectsPage](s.get("/v1/datasets/parcels/rejects"), http.StatusOK).Rejects
	if len(rejects) != 1 || rejects[0].Raw != `{"sent_at":"1748779200000","id":"4","fee":"free"}` {
		t.Fatalf("the rejects are %+v", rejects)
	}
}
