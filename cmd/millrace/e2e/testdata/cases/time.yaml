# Buckets, zones and ranges. cases_test.go describes the format.

- name: clocks go back and forward
  events: |
    {"t":"2024-10-27T00:15:00Z"}
    {"t":"2024-10-27T01:15:00Z"}
    {"t":"2024-03-31T00:59:59Z"}
    {"t":"2024-10-26T22:00:00Z"}
    {"t":"2024-10-27T01:45:00Z"}
    {"t":"2024-10-27T22:59:59Z"}
    {"t":"2024-03-31T01:00:00Z"}
    {"t":"2024-03-31T22:00:00Z"}
  checks:
    - query: {granularity: 1h, timezone: Europe/Paris, from: "2024-10-27T01:00:00", to: "2024-10-27T04:00:00", fill: true}
      source: view
      rows: |
        time, n
        2024-10-27T01:00:00+02:00, 0
        2024-10-27T02:00:00+02:00, 1
        2024-10-27T02:00:00+01:00, 2
        2024-10-27T03:00:00+01:00, 0
    - query: {granularity: 30m, timezone: Europe/Paris, from: "2024-10-27T00:00:00Z", to: "2024-10-27T02:00:00Z"}
      rows: |
        time, n
        2024-10-27T02:00:00+02:00, 1
        2024-10-27T02:00:00+01:00, 1
        2024-10-27T02:30:00+01:00, 1
    - query: {granularity: 1h, timezone: Europe/Paris, from: "2024-03-31", to: "2024-03-31T04:00:00", fill: true}
      rows: |
        time, n
        2024-03-31T00:00:00+01:00, 0
        2024-03-31T01:00:00+01:00, 1
        2024-03-31T03:00:00+02:00, 1
    - query: {granularity: 1d, timezone: Europe/Paris, from: "2024-03-30", through: "2024-04-02", fill: true}
      source: view
      rows: |
        time, n
        2024-03-30T00:00:00+01:00, 0
        2024-03-31T00:00:00+01:00, 2
        2024-04-01T00:00:00+02:00, 1
        2024-04-02T00:00:00+02:00, 0
    - query: {timezone: Europe/Paris, from: "2024-10-27", through: "2024-10-27"}
      meta: {from: "2024-10-27T00:00:00+02:00", to: "2024-10-28T00:00:00+01:00", timezone: Europe/Paris}
      rows: |
        n
        5
    - query: {granularity: 6h, timezone: Europe/Paris, from: "2024-10-27", to: "2024-10-28", fill: true}
      rows: |
        time, n
        2024-10-27T00:00:00+02:00, 4
        2024-10-27T06:00:00+01:00, 0
        2024-10-27T12:00:00+01:00, 0
        2024-10-27T18:00:00+01:00, 1
    - query: {granularity: 1mo, timezone: Europe/Paris}
      rows: |
        time, n
        2024-03-01T00:00:00+01:00, 2
        2024-04-01T00:00:00+02:00, 1
        2024-10-01T00:00:00+02:00, 5

- name: zones that cut a view's hours
  views: {quarters: {grain: 15m, metrics: {n: count(*)}}, days: {grain: 1d, metrics: {n: count(*)}}}
  events: |
    {"t":"2024-08-05T18:14:59Z"}
    {"t":"2024-08-05T18:30:00Z"}
    {"t":"2024-08-05T18:15:00Z"}
    {"t":"2024-08-05T18:29:59.999999Z"}
    {"t":"2024-08-05T12:00:00Z"}
  checks:
    - query: {granularity: 1d, timezone: Asia/Colombo}
      source: both
      rows: |
        time, n
        2024-08-05T00:00:00+05:30, 4
        2024-08-06T00:00:00+05:30, 1
    - query: {granularity: 1d, timezone: Asia/Kathmandu}
      rows: |
        time, n
        2024-08-05T00:00:00+05:45, 2
        2024-08-06T00:00:00+05:45, 3
    - query: {view: quarters, granularity: 1h, timezone: Asia/Kathmandu, scan: false}
      rows: |
        time, n
        2024-08-05T17:00:00+05:45, 1
        2024-08-05T23:00:00+05:45, 1
        2024-08-06T00:00:00+05:45, 3
    - query: {view: days, granularity: 1d, timezone: Pacific/Kiritimati}
      rows: |
        time, n
        2024-08-06T00:00:00+14:00, 5
    - query: {granularity: 1h, timezone: America/St_Johns}
      rows: |
        time, n
        2024-08-05T09:00:00-02:30, 1
        2024-08-05T15:00:00-02:30, 3
        2024-08-05T16:00:00-02:30, 1
    - query: {granularity: 1d, timezone: Asia/Colombo, scan: false}
      error: ["scan: false"]

- name: days without a midnight, and a day that never was
  events: |
    {"t":"2024-09-08T03:59:59Z"}
    {"t":"2011-12-30T09:59:59Z"}
    {"t":"2024-11-03T04:30:00Z"}
    {"t":"2024-09-08T04:00:00Z"}
    {"t":"2011-12-30T10:00:00Z"}
    {"t":"2024-11-03T05:30:00Z"}
    {"t":"2024-09-07T04:30:00Z"}
  checks:
    - query: {granularity: 1d, timezone: America/Santiago, from: "2024-09-07", through: "2024-09-09", fill: true}
      rows: |
        time, n
        2024-09-07T00:00:00-04:00, 2
        2024-09-08T01:00:00-03:00, 1
        2024-09-09T00:00:00-03:00, 0
    - query: {timezone: America/Santiago, from: "2024-09-08", through: "2024-09-08", compare: previous}
      rows: |
        n, n_previous, n_change, n_change_ratio
        1, 2, -1, -0.5
    - query: {granularity: 1d, timezone: America/Santiago, from: "2024-09-08", through: "2024-09-09", compare: 1d}
      rows: |
        time, n, n_previous, n_change, n_change_ratio
        2024-09-08T01:00:00-03:00, 1, 2, -1, -0.5
        2024-09-09T00:00:00-03:00, 0, 1, -1, -1
    - query: {granularity: 1d, timezone: America/Havana, from: "2024-11-03", through: "2024-11-04", fill: true}
      rows: |
        time, n
        2024-11-03T00:00:00-04:00, 2
        2024-11-04T00:00:00-05:00, 0
    - query: {granularity: 1d, timezone: Pacific/Apia, to: "2012-01-02", fill: true}
      rows: |
        time, n
        2011-12-29T00:00:00-10:00, 1
        2011-12-31T00:00:00+14:00, 1
        2012-01-01T00:00:00+14:00, 0

- name: weeks to years, with late and old events
  events: |
    {"t":"2024-12-29T23:30:00Z"}
    {"t":"2025-01-01T00:00:00Z"}
    {"t":"2024-02-29T12:00:00Z"}
    {"t":"2024-12-30T00:00:00Z"}
    {"t":"1969-12-31T23:59:59Z"}
    {"t":"2024-02-29T13:00:00Z"}
  checks:
    - query: {granularity: 1d, to: "2024-03-01"}
      source: view
      rows: |
        time, n
        1969-12-31T00:00:00Z, 1
        2024-02-29T00:00:00Z, 2
    - query: {granularity: 1w}
      rows: |
        time, n
        1969-12-29T00:00:00Z, 1
        2024-02-26T00:00:00Z, 2
        2024-12-23T00:00:00Z, 1
        2024-12-30T00:00:00Z, 2
    - query: {granularity: 1w, week_start: sunday}
      rows: |
        time, n
        1969-12-28T00:00:00Z, 1
        2024-02-25T00:00:00Z, 2
        2024-12-29T00:00:00Z, 3
    - query: {granularity: 1mo, from: "2024-01-15", to: "2024-04-01", fill: true}
      rows: |
        time, n
        2024-01-01T00:00:00Z, 0
        2024-02-01T00:00:00Z, 2
        2024-03-01T00:00:00Z, 0
    - query: {granularity: 1q, from: "2024-01-01", fill: true}
      rows: |
        time, n
        2024-01-01T00:00:00Z, 2
        2024-04-01T00:00:00Z, 0
        2024-07-01T00:00:00Z, 0
        2024-10-01T00:00:00Z, 2
        2025-01-01T00:00:00Z, 1
    - query: {granularity: 1y, timezone: America/Chicago}
      rows: |
        time, n
        1969-01-01T00:00:00-06:00, 1
        2024-01-01T00:00:00-06:00, 5
    - query: {granularity: 6mo, from: "2024-01-01", order_by: [-time], limit: 2}
      meta: {total_rows: 3}
      rows: |
        time, n
        2025-01-01T00:00:00Z, 1
        2024-07-01T00:00:00Z, 2
    - query: {granularity: auto, max_points: 1, from: "2024-02-29", to: "2024-03-01"}
      meta: {granularity: 1d}
      rows: |
        time, n
        2024-02-29T00:00:00Z, 2
    - query: {granularity: auto, from: "2024-02-29", to: "2024-03-01"}
      meta: {granularity: 1h}
      rows: |
        time, n
        2024-02-29T12:00:00Z, 1
        2024-02-29T13:00:00Z, 1
    - query: {granularity: auto, max_points: 5, from: "2024-12-29"}
      rows: |
        time, n
        2024-12-29T00:00:00Z, 1
        2024-12-30T00:00:00Z, 1
        2025-01-01T00:00:00Z, 1

- name: ranges with ragged ends
  dataset: {fields: {x: int}}
  view: {metrics: {sum: sum(x)}}
  events: |
    {"t":"2024-05-01T22:19:59.999999Z","x":1}
    {"t":"2024-05-02T01:44:59.999999Z","x":16}
    {"t":"2024-05-01T23:00:00Z","x":4}
    {"t":"2024-05-01T22:20:00Z","x":2}
    {"t":"2024-05-02T00:59:00Z","x":8}
    {"t":"2024-05-02T01:45:00Z","x":32}
  checks:
    - query: {from: "2024-05-01T22:20:00Z", to: "2024-05-02T01:45:00Z"}
      source: both
      rows: |
        n, sum
        4, 30
    - query: {from: 1714602000000, to: "2024-05-02T03:45:00+02:00", granularity: 1d}
      rows: |
        time, n, sum
        2024-05-01T00:00:00Z, 2, 6
        2024-05-02T00:00:00Z, 2, 24
    - query: {from: "2024-05-01T22:20:00Z", to: "2024-05-02T01:45:00Z", align: true, scan: false}
      meta: {from: "2024-05-01T22:00:00Z", to: "2024-05-02T02:00:00Z"}
      rows: |
        n, sum
        6, 63
    - query: {to: "2024-05-01T23:00:00Z", align: true}
      meta: {from: null}
      rows: |
        n, sum
        2, 3
    - query: {from: "2024-05-01T22:19:59.999999Z", to: "2024-05-01T22:20:00Z"}
      rows: |
        n, sum
        1, 1
    - query: {from: "2024-05-01T23:00:00Z", to: "2024-05-01T23:00:00Z"}
      rows: |
        n, sum
        0, null
    - query: {from: "2030-01-01", granularity: 1d, fill: true}
      rows: |
        time, n, sum
    - query: {through: "2024-05-01"}
      rows: |
        n, sum
        3, 7
    - query: {granularity: 90m, from: "2024-05-02"}
      rows: |
        time, n, sum
        2024-05-02T00:00:00Z, 1, 8
        2024-05-02T01:30:00Z, 2, 48
    - query: {granularity: 30s, to: "2024-05-01T22:20:45Z"}
      rows: |
        time, n, sum
        2024-05-01T22:19:30Z, 1, 1
        2024-05-01T22:20:00Z, 1, 2
    - {query: {layer: batch}, only: split, rows: "n, sum\n3, 21"}
    - {query: {layer: speed, from: "2024-05-01T22:20:01Z"}, only: split, rows: "n, sum\n2, 40"}
    - {query: {layer: batch}, only: speed, rows: "n, sum\n0, null"}
    - {query: {layer: speed}, only: batch, rows: "n, sum\n0, null"}
    - {query: {from: "2024-05-01T22:20:00Z", scan: false}, error: [grain of 1h, align]}
    - {query: {granularity: 5m, scan: false}, error: [granularity, grain of 1h]}
    - {query: {from: "2024-05-02", to: "2024-05-01"}, error: [before it starts]}
    - {query: {to: "2024-05-02", through: "2024-05-02"}, error: [to and through]}
    - {query: {through: "2024-05-02T10:00:00Z"}, error: [through, date]}
    - {query: {from: 1714602000}, error: [from, milliseconds]}
    - {query: {from: yesterday}, error: [from, yesterday]}
    - {query: {from: "2024-02-30"}, error: [from, 2024-02-30]}
    - {query: {timezone: Mars/Olympus}, error: [timezone, Mars/Olympus]}
    - {query: {timezone: Local}, error: [timezone]}
    - {query: {week_start: friday}, error: [monday or sunday]}
    - {query: {granularity: 0h}, error: [granularity]}
    - {query: {fill: true}, error: [granularity]}
    - {query: {granularity: 1h, max_points: 3}, error: [auto]}
    - {query: {layer: both}, error: [batch or speed]}

- name: relative times
  events: |
    {"t":"<-10m>"}
    {"t":"<-2400h>"}
    {"t":"<-73h>"}
    {"t":"<-3h>"}
  checks:
    - {query: {from: now-1h}, rows: "n\n1"}
    - {query: {from: now-24h, to: now-30m}, rows: "n\n1"}
    - {query: {from: now-1d/d, through: now/d, timezone: Asia/Tokyo}, rows: "n\n2"}
    - {query: {from: now-1mo/mo, to: now}, rows: "n\n3"}
    - {query: {to: now-1w/w}, rows: "n\n1"}
    - {query: {from: now-2d, compare: previous}, rows: "n, n_previous, n_change, n_change_ratio\n2, 1, 1, 1"}
    - {sql: "select count(*) as n from e where t > now() - interval 4 hour", rows: "n\n2", meta: {view: v}}
    - {query: {from: now-1parsec}, error: [from]}

- name: an epoch in another unit is no event
  dataset: {time: {field: t, format: epoch_s}}
  events: |
    {"t":1714602000000}
    {"t":1714602000}
    {"t":1714602000000000}
    {"t":1714602}
  rejected: 3
  checks:
    - query: {granularity: 1h}
      rows: |
        time, n
        2024-05-01T22:00:00Z, 1
