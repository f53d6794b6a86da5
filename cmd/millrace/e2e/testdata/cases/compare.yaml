# compare, top and fill.

- name: months of unequal length
  dataset: {fields: {x: int}}
  view: {metrics: {sum: sum(x)}}
  events: |
    {"t":"2023-01-01T00:00:00Z","x":1}
    {"t":"2023-02-28T12:00:00Z","x":16}
    {"t":"2023-01-30T12:00:00Z","x":4}
    {"t":"2023-03-31T12:00:00Z","x":64}
    {"t":"2023-01-28T12:00:00Z","x":2}
    {"t":"2023-02-01T00:00:00Z","x":8}
    {"t":"2023-03-01T00:00:00Z","x":32}
    {"t":"2022-12-31T23:59:59Z","x":128}
  checks:
    - query: {metrics: [sum], from: "2023-02-01", to: "2023-03-01", compare: previous}
      rows: |
        sum, sum_previous, sum_change, sum_change_ratio
        24, 7, 17, 2.4285714285714284
    - query: {metrics: [sum], from: "2023-03-01", through: "2023-03-31", compare: 1mo}
      rows: |
        sum, sum_previous, sum_change, sum_change_ratio
        96, 24, 72, 3
    - query: {metrics: [sum], from: "2023-02-01", to: "2023-03-01", compare: 1mo, granularity: 1d}
      rows: |
        time, sum, sum_previous, sum_change, sum_change_ratio
        2023-02-01T00:00:00Z, 8, 1, 7, 7
        2023-02-28T00:00:00Z, 16, 2, 14, 7
    - query: {metrics: [sum], from: "2023-03-01", to: "2023-04-01", compare: previous, granularity: 1d}
      rows: |
        time, sum, sum_previous, sum_change, sum_change_ratio
        2023-03-01T00:00:00Z, 32, 8, 24, 3
        2023-03-28T00:00:00Z, null, 16, null, null
        2023-03-31T00:00:00Z, 64, null, null, null
    - query: {metrics: [sum], from: "2023-02-01", to: "2023-04-01", compare: 1mo, granularity: 1mo}
      rows: |
        time, sum, sum_previous, sum_change, sum_change_ratio
        2023-02-01T00:00:00Z, 24, 7, 17, 2.4285714285714284
        2023-03-01T00:00:00Z, 96, 24, 72, 3
    - query: {metrics: [sum], from: "2023-01-01", to: "2023-04-01", compare: previous, granularity: 1q}
      rows: |
        time, sum, sum_previous, sum_change, sum_change_ratio
        2023-01-01T00:00:00Z, 127, 128, -1, -0.0078125
    - query: {metrics: [sum], from: "2023-02-01", through: "2023-02-02", compare: previous}
      rows: |
        sum, sum_previous, sum_change, sum_change_ratio
        8, 4, 4, 1
    - query: {metrics: [sum], from: "2023-03-29", through: "2023-03-31", compare: 1mo}
      rows: |
        sum, sum_previous, sum_change, sum_change_ratio
        64, null, null, null
    - query: {metrics: [n], from: "2024-02-28", through: "2024-03-01", compare: 1y, granularity: 1d, fill: true}
      rows: |
        time, n, n_previous, n_change, n_change_ratio
        2024-02-28T00:00:00Z, 0, 1, -1, -1
        2024-02-29T00:00:00Z, 0, 0, 0, null
        2024-03-01T00:00:00Z, 0, 1, -1, -1
    - query: {metrics: [sum], from: "2023-02-01", to: "2023-02-02T06:00:00Z", compare: previous, granularity: 1d}
      rows: |
        time, sum, sum_previous, sum_change, sum_change_ratio
        2023-02-01T00:00:00Z, 8, 4, 4, 1
    - query: {metrics: [sum], from: "2023-02-01", to: "2023-03-01", compare: 1mo, granularity: auto, max_points: 6}
      rows: |
        time, sum, sum_previous, sum_change, sum_change_ratio
        2023-02-01T00:00:00Z, 24, 7, 17, 2.4285714285714284
    - {query: {from: "2023-02-01", to: "2023-03-01", compare: 1h, granularity: auto, max_points: 6}, error: [max_points]}
    - {query: {having: "count(*) > 1"}, error: [metrics]}
    - {query: {compare: 1w}, error: [from]}
    - {query: {from: "2023-02-01", compare: last}, error: [previous]}
    - {query: {from: "2023-02-01", to: "2023-03-01", compare: 1mo, granularity: 1w}, error: [whole number]}
    - {query: {order_by: [-n_change]}, error: [n_change]}

- name: comparing across clock changes
  events: |
    {"t":"2024-03-03T09:30:00-05:00"}
    {"t":"2024-03-10T09:30:00-04:00"}
    {"t":"2024-03-03T02:30:00-05:00"}
    {"t":"2024-11-03T01:30:00-04:00"}
    {"t":"2024-03-03T23:30:00-05:00"}
    {"t":"2024-03-09T00:30:00-05:00"}
    {"t":"2024-11-03T01:30:00-05:00"}
    {"t":"2024-11-02T01:10:00-04:00"}
  checks:
    - query: {timezone: America/Toronto, from: "2024-03-10", through: "2024-03-10", compare: 1w}
      rows: |
        n, n_previous, n_change, n_change_ratio
        1, 3, -2, -0.6666666666666666
    - query: {timezone: America/Toronto, from: "2024-03-10", through: "2024-03-10", compare: previous}
      rows: |
        n, n_previous, n_change, n_change_ratio
        1, 1, 0, 0
    - query: {timezone: America/Toronto, from: "2024-03-10", through: "2024-03-10", compare: 1w, granularity: 1h}
      rows: |
        time, n, n_previous, n_change, n_change_ratio
        2024-03-10T09:00:00-04:00, 1, 1, 0, 0
        2024-03-10T23:00:00-04:00, 0, 1, -1, -1
    - query: {timezone: America/Toronto, from: "2024-03-10", to: "2024-03-10T08:00:00", compare: 1w, granularity: 2h}
      rows: |
        time, n, n_previous, n_change, n_change_ratio
        2024-03-10T03:00:00-04:00, 0, 1, -1, -1
    - query: {timezone: America/Toronto, from: "2024-03-10T09:00:00", to: "2024-03-10T10:00:00", compare: 168h}
      rows: |
        n, n_previous, n_change, n_change_ratio
        1, 0, 1, null
    - query: {timezone: America/Toronto, from: "2024-11-03", through: "2024-11-03", compare: 1d, granularity: 1h}
      rows: |
        time, n, n_previous, n_change, n_change_ratio
        2024-11-03T01:00:00-04:00, 1, 1, 0, 0
        2024-11-03T01:00:00-05:00, 1, 0, 1, null
    - query: {timezone: America/Toronto, from: "2024-11-04", through: "2024-11-04", compare: 1d, granularity: 1h}
      rows: |
        time, n, n_previous, n_change, n_change_ratio
        2024-11-04T01:00:00-05:00, 0, 2, -2, -1
    # The range starts in the first of two hours that read alike, and ends in the second.
    - query: {timezone: America/Toronto, from: "2024-11-03T01:00:00-04:00", to: "2024-11-03T01:45:00-05:00", compare: 1d}
      rows: |
        n, n_previous, n_change, n_change_ratio
        2, 1, 1, 1
    # 02:30 was skipped on the earlier day, which has nothing until 03:00.
    - query: {timezone: America/Toronto, from: "2024-03-11T02:30:00", to: "2024-03-11T10:00:00", compare: 1d, granularity: 1d}
      rows: |
        time, n, n_previous, n_change, n_change_ratio
        2024-03-11T00:00:00-04:00, 0, 1, -1, -1

- name: leaders and what is trending
  dataset: {fields: {song: string, plays: int}}
  view: {dimensions: [song], metrics: {sum: sum(plays), title: max(song)}}
  events: |
    {"t":"2024-07-01T08:00:00Z","song":"dawn","plays":50}
    {"t":"2024-07-01T09:00:00Z","song":"steady","plays":30}
    {"t":"2024-07-01T09:00:00Z","plays":1}
    {"t":"2024-07-02T08:00:00Z","song":"dusk","plays":40}
    {"t":"2024-07-02T09:00:00Z","song":"steady","plays":36}
    {"t":"2024-07-02T09:00:00Z","plays":4}
  checks:
    - query: {group_by: [song], metrics: [sum], order_by: [-sum], limit: 1}
      meta: {total_rows: 4}
      rows: |
        song, sum
        steady, 66
    - query: {group_by: [song], metrics: [sum], granularity: 1d, top: 1}
      rows: |
        time, song, sum
        2024-07-01T00:00:00Z, steady, 30
        2024-07-02T00:00:00Z, steady, 36
    - query: {group_by: [song], metrics: [sum], granularity: 1d, top: 2, fill: true}
      rows: |
        time, song, sum
        2024-07-01T00:00:00Z, dawn, 50
        2024-07-01T00:00:00Z, steady, 30
        2024-07-02T00:00:00Z, dawn, null
        2024-07-02T00:00:00Z, steady, 36
    - query: {group_by: [song], metrics: [n], granularity: 1d, top: 1, order_by: [time, sum]}
      rows: |
        time, song, n
        2024-07-01T00:00:00Z, null, 1
        2024-07-02T00:00:00Z, null, 1
    - query: {group_by: [song], metrics: [n], top: 3}
      rows: |
        song, n
        dawn, 1
        steady, 2
        null, 2
    - query: {group_by: [song], metrics: [sum], top: 1, having: n = 1}
      rows: |
        song, sum
        dawn, 50
    - query: {group_by: [song], metrics: [n], granularity: 1d, fill: true, having: n = 0}
      rows: |
        time, song, n
        2024-07-01T00:00:00Z, dusk, 0
        2024-07-02T00:00:00Z, dawn, 0
    - query: {group_by: [song], metrics: [sum], from: "2024-07-02", to: "2024-07-03", compare: 1d, order_by: [-sum_change]}
      rows: |
        song, sum, sum_previous, sum_change, sum_change_ratio
        steady, 36, 30, 6, 0.2
        null, 4, 1, 3, 3
        dawn, null, 50, null, null
        dusk, 40, null, null, null
    - query: {group_by: [song], metrics: [n], from: "2024-07-02", to: "2024-07-03", compare: 1d, having: n_change <> 0, order_by: [n_change]}
      rows: |
        song, n, n_previous, n_change, n_change_ratio
        dawn, 0, 1, -1, -1
        dusk, 1, 0, 1, null
    - query: {group_by: [song], metrics: [title], from: "2024-07-02", to: "2024-07-03", compare: 1d, granularity: 1h, top: 1, order_by: [-sum_previous]}
      rows: |
        time, song, title, title_previous
        2024-07-02T08:00:00Z, dawn, null, dawn
    - query: {group_by: [song], metrics: [], order_by: [-song], offset: 1, limit: 5}
      rows: |
        song
        dusk
        dawn
        null
    - query: {group_by: [song], metrics: [n], limit: 0}
      rows: |
        song, n
    - query: {group_by: [song], metrics: [n], offset: 9223372036854775807, limit: 9223372036854775807}
      rows: |
        song, n
    - query: {metrics: [n], having: sum > 1000}
      rows: |
        n
    - query: {group_by: [song], metrics: [n], granularity: 1d, having: "time >= '2024-07-02' and song like 'd%'"}
      rows: |
        time, song, n
        2024-07-02T00:00:00Z, dusk, 1
    - {query: {top: 2}, error: [group_by]}
    - {query: {limit: -1}, error: [negative]}
    - {query: {metrics: []}, error: [metrics]}
    - {query: {order_by: [song]}, error: [order_by, song]}
    - {query: {having: "sum > 1 and\nsun < 9"}, error: [having, sun], at: [2, 13]}
    - {query: {having: sum + 1}, error: [true or false]}
    - {query: {having: sum(plays) > 1}, error: [having]}
    - {query: {view: w}, status: 404, error: [w]}

- name: comparing where the earlier range is ragged
  dataset: {fields: {x: int}}
  view: {metrics: {sum: sum(x)}}
  events: |
    {"t":"2024-11-03T01:10:00-04:00","x":1}
    {"t":"2024-11-03T01:20:00-05:00","x":2}
    {"t":"2024-11-02T01:20:00-04:00","x":4}
    {"t":"2024-11-02T01:50:00-04:00","x":8}
    {"t":"2024-10-06T03:10:00+11:00","x":16}
    {"t":"2024-10-05T03:20:00+10:30","x":32}
    {"t":"2024-10-05T02:40:00+10:30","x":64}
  checks:
    - query: {metrics: [sum], timezone: America/Toronto, from: "2024-11-03T01:00:00-05:00", to: "2024-11-03T01:30:00-05:00", compare: 1d}
      rows: |
        sum, sum_previous, sum_change, sum_change_ratio
        2, 4, -2, -0.5
    - query: {metrics: [sum], from: "2024-11-03T06:15:00Z", to: "2024-11-03T07:25:00Z", compare: previous}
      rows: |
        sum, sum_previous, sum_change, sum_change_ratio
        2, 1, 1, 1
    - query: {metrics: [sum], timezone: Australia/Lord_Howe, from: "2024-10-06", through: "2024-10-06", compare: 1d, granularity: 1h}
      rows: |
        time, sum, sum_previous, sum_change, sum_change_ratio
        2024-10-06T02:30:00+11:00, null, 64, null, null
        2024-10-06T03:00:00+11:00, 16, 32, -16, -0.5
    - query: {metrics: [sum], timezone: America/Toronto, from: "2024-11-04", through: "2024-11-04", compare: 24h, granularity: 1d}
      rows: |
        time, sum, sum_previous, sum_change, sum_change_ratio
        2024-11-04T00:00:00-05:00, null, 3, null, null
