# Numbers, nulls, filters and aggregates.

- name: numbers at their limits
  dataset: {fields: {k: string, i: int, f: float, d: "decimal(18,2)"}}
  view: {dimensions: [k], metrics: {d: sum(d), f: sum(f), high: max(i), i: sum(i), low: min(i)}}
  events: |
    {"t":"2024-01-01T00:00:00Z","k":"big","i":9223372036854775807,"f":1.7e308,"d":9999999999999999.99}
    {"t":"2024-01-01T00:00:00Z","k":"odd","i":9007199254740995,"f":1e16,"d":0.10}
    {"t":"2024-01-01T01:00:00Z","k":"odd","i":2,"f":1,"d":0.20}
    {"t":"2024-01-01T01:00:00Z","k":"odd","i":
    {"t":"2024-01-01T01:00:00Z","k":"odd","i":1.5}
    {"t":"2024-01-01T00:00:00Z","k":"big","i":9223372036854775807,"f":1.7e308,"d":9999999999999999.99}
    {"t":"2024-01-01T02:00:00Z","k":"odd","f":-1e16}
    {"t":"2024-01-02T00:00:00Z","k":"small","i":-9223372036854775808,"f":5e-324,"d":-0.01}
  rejected: 2
  checks:
    - query: {group_by: [k]}
      source: view
      rows: |
        k, n, d, f, high, i, low
        big, 2, 19999999999999999.98, null, 9223372036854775807, 18446744073709551614, 9223372036854775807
        odd, 3, 0.30, 1, 9007199254740995, 9007199254740997, 2
        small, 1, -0.01, 5e-324, -9223372036854775808, -9223372036854775808, -9223372036854775808
    - query: {metrics: [low, d], from: "2024-01-02", to: "2024-01-03", compare: 1d, filter_not: {k: [odd]}}
      rows: |
        low, low_previous, low_change, low_change_ratio, d, d_previous, d_change, d_change_ratio
        -9223372036854775808, 9223372036854775807, -18446744073709551615, -2, -0.01, 19999999999999999.98, -19999999999999999.99, -1
    - query: {group_by: [k], metrics: [n], having: i = 9007199254740997 or i > 18446744073709551613, order_by: [-f]}
      rows: |
        k, n
        odd, 3
        big, 2
    - {sql: "select max(i + 1) from e", error: [out of range]}

- name: filters on every type
  dataset: {fields: {s: string, i: int, f: float, b: bool, d: "decimal(6,2)", at: timestamp, tags: "string[]", bit: int}}
  view: {dimensions: [s, i, f, b, d, at, tags, {day: "at::date"}], metrics: {bits: sum(bit)}}
  events: |
    {"t":"2024-01-01T00:00:00Z","bit":1,"s":"O'Neil","i":9007199254740993,"f":0.1,"b":true,"d":1.10,"at":"2024-06-01T12:00:00.000001Z","tags":["a"]}
    {"t":"2024-01-01T00:00:00Z","bit":2,"s":null,"i":null,"f":null,"b":null,"d":null,"at":null,"tags":null}
    {"t":"2024-01-01T00:00:00Z","bit":4,"s":"","i":0,"f":-0.0,"b":false,"d":0,"at":"2024-06-02T00:00:00Z","tags":[]}
    {"t":"2024-01-01T00:00:00Z","bit":8}
    {"t":"2024-01-01T00:00:00Z","bit":16,"s":"null","i":-9223372036854775808,"f":0.0,"b":false,"d":-1.11,"at":"1960-01-01T00:00:00Z","tags":["a","b"]}
  checks:
    - query: {group_by: [s]}
      rows: |
        s, n, bits
        "", 1, 4
        O'Neil, 1, 1
        "null", 1, 16
        null, 2, 10
    - query: {group_by: [f]}
      rows: |
        f, n, bits
        0, 2, 20
        0.1, 1, 1
        null, 2, 10
    - query: {group_by: [b, d], order_by: [-b]}
      rows: |
        b, d, n, bits
        true, 1.10, 1, 1
        false, -1.11, 1, 16
        false, 0.00, 1, 4
        null, null, 2, 10
    - query: {group_by: [tags]}
      rows: |
        tags, n, bits
        [], 1, 4
        [a], 1, 1
        [a, b], 1, 16
        null, 2, 10
    - {query: {filter: {s: ["O'Neil"]}}, rows: "n, bits\n1, 1"}
    - {query: {filter: {s: ["O'Neil", null]}}, rows: "n, bits\n3, 11"}
    - {query: {filter_not: {s: ["O'Neil"]}}, rows: "n, bits\n4, 30"}
    - {query: {filter_not: {s: ["O'Neil", null]}}, rows: "n, bits\n2, 20"}
    - {query: {filter: {s: [""]}}, rows: "n, bits\n1, 4"}
    - {query: {filter: {s: ["", null]}}, rows: "n, bits\n3, 14"}
    - {query: {filter_not: {s: [""]}}, rows: "n, bits\n4, 27"}
    - {query: {filter_not: {s: ["", null]}}, rows: "n, bits\n2, 17"}
    - {query: {filter: {i: [9007199254740993]}}, rows: "n, bits\n1, 1"}
    - {query: {filter: {i: [9007199254740993, null]}}, rows: "n, bits\n3, 11"}
    - {query: {filter_not: {i: [9007199254740993]}}, rows: "n, bits\n4, 30"}
    - {query: {filter_not: {i: [9007199254740993, null]}}, rows: "n, bits\n2, 20"}
    - {query: {filter: {i: [-9223372036854775808, 9007199254740992]}}, rows: "n, bits\n1, 16"}
    - {query: {filter: {i: [-9223372036854775808, 9007199254740992, null]}}, rows: "n, bits\n3, 26"}
    - {query: {filter_not: {i: [-9223372036854775808, 9007199254740992]}}, rows: "n, bits\n4, 15"}
    - {query: {filter_not: {i: [-9223372036854775808, 9007199254740992, null]}}, rows: "n, bits\n2, 5"}
    - {query: {filter: {f: [0.1]}}, rows: "n, bits\n1, 1"}
    - {query: {filter: {f: [0.1, null]}}, rows: "n, bits\n3, 11"}
    - {query: {filter_not: {f: [0.1]}}, rows: "n, bits\n4, 30"}
    - {query: {filter_not: {f: [0.1, null]}}, rows: "n, bits\n2, 20"}
    - {query: {filter: {f: [0]}}, rows: "n, bits\n2, 20"}
    - {query: {filter: {f: [0, null]}}, rows: "n, bits\n4, 30"}
    - {query: {filter_not: {f: [0]}}, rows: "n, bits\n3, 11"}
    - {query: {filter_not: {f: [0, null]}}, rows: "n, bits\n1, 1"}
    - {query: {filter: {b: [false]}}, rows: "n, bits\n2, 20"}
    - {query: {filter: {b: [false, null]}}, rows: "n, bits\n4, 30"}
    - {query: {filter_not: {b: [false]}}, rows: "n, bits\n3, 11"}
    - {query: {filter_not: {b: [false, null]}}, rows: "n, bits\n1, 1"}
    - {query: {filter: {d: [1.1, -1.111]}}, rows: "n, bits\n1, 1"}
    - {query: {filter: {d: [1.1, -1.111, null]}}, rows: "n, bits\n3, 11"}
    - {query: {filter_not: {d: [1.1, -1.111]}}, rows: "n, bits\n4, 30"}
    - {query: {filter_not: {d: [1.1, -1.111, null]}}, rows: "n, bits\n2, 20"}
    - {query: {filter: {at: ["2024-06-01T14:00:00.000001+02:00"]}}, rows: "n, bits\n1, 1"}
    - {query: {filter: {at: ["2024-06-01T14:00:00.000001+02:00", null]}}, rows: "n, bits\n3, 11"}
    - {query: {filter_not: {at: ["2024-06-01T14:00:00.000001+02:00"]}}, rows: "n, bits\n4, 30"}
    - {query: {filter_not: {at: ["2024-06-01T14:00:00.000001+02:00", null]}}, rows: "n, bits\n2, 20"}
    - {query: {filter: {day: ["1960-01-01"]}}, rows: "n, bits\n1, 16"}
    - {query: {filter: {day: ["1960-01-01", null]}}, rows: "n, bits\n3, 26"}
    - {query: {filter_not: {day: ["1960-01-01"]}}, rows: "n, bits\n4, 15"}
    - {query: {filter_not: {day: ["1960-01-01", null]}}, rows: "n, bits\n2, 5"}
    - {query: {filter: {s: []}}, rows: "n, bits\n0, null"}
    - {query: {filter: {s: [null]}, filter_not: {s: []}}, rows: "n, bits\n2, 10"}
    - {query: {filter: {i: []}}, rows: "n, bits\n0, null"}
    - {query: {filter: {i: [null]}, filter_not: {i: []}}, rows: "n, bits\n2, 10"}
    - {query: {filter: {f: []}}, rows: "n, bits\n0, null"}
    - {query: {filter: {f: [null]}, filter_not: {f: []}}, rows: "n, bits\n2, 10"}
    - {query: {filter: {b: []}}, rows: "n, bits\n0, null"}
    - {query: {filter: {b: [null]}, filter_not: {b: []}}, rows: "n, bits\n2, 10"}
    - {query: {filter: {d: []}}, rows: "n, bits\n0, null"}
    - {query: {filter: {d: [null]}, filter_not: {d: []}}, rows: "n, bits\n2, 10"}
    - {query: {filter: {at: []}}, rows: "n, bits\n0, null"}
    - {query: {filter: {at: [null]}, filter_not: {at: []}}, rows: "n, bits\n2, 10"}
    - {query: {filter: {day: []}}, rows: "n, bits\n0, null"}
    - {query: {filter: {day: [null]}, filter_not: {day: []}}, rows: "n, bits\n2, 10"}
    - {query: {filter: {tags: []}}, rows: "n, bits\n0, null"}
    - {query: {filter: {tags: [null]}, filter_not: {tags: []}}, rows: "n, bits\n2, 10"}
    - {query: {filter: {i: [0.5, 1e30, 99999999999999999999999]}}, rows: "n, bits\n0, null"}
    - {query: {filter: {i: [9007199254740992, 1e3]}}, rows: "n, bits\n0, null"}
    - {query: {filter: {i: [0e0], d: [0.000000000000000000000000000000000000000001]}}, rows: "n, bits\n0, null"}
    - {query: {filter: {d: [11e-1, 1e-7, 123456789012345678901234567890123456789]}}, rows: "n, bits\n1, 1"}
    - {query: {filter: {b: [false]}, filter_not: {s: [""]}, where: "d < 0 or i = 0"}, rows: "n, bits\n1, 16"}
    - {query: {where: "s <> ''"}, rows: "n, bits\n2, 17"}
    - {query: {where: "list_contains(tags, 'a')"}, rows: "n, bits\n2, 17"}
    - {get: "/v1/query?view=v&filter.s=null&filter.s=&filter.b=false&metrics=bits", rows: "bits\n20"}
    - get: /v1/views/v/values/s
      rows: |
        s
        ""
        O'Neil
        "null"
        null
    - get: /v1/views/v/values/s?search=o'n
      rows: |
        s
        O'Neil
    - get: /v1/views/v/values/s?search=%25
      rows: |
        s
    - get: /v1/views/v/values/i?search=993
      rows: |
        i
        9007199254740993
    - get: /v1/views/v/values/d?filter.b=false&limit=1&offset=1&from=2024-01-01&through=2024-01-01
      rows: |
        d
        0.00
    - get: /v1/views/v/values/b?from=2024-01-01T00:00:01Z
      rows: |
        b
    - {get: /v1/views/v/values/bit, error: [dimension, bit]}
    - {query: {filter: {i: [seven]}}, error: [seven, int]}
    - {query: {filter: {b: [1]}}, error: [bool]}
    - {query: {filter: {s: x}}, error: [lists of values]}
    - {query: {filter: {s: null}}, error: [lists of values]}
    - {query: {filter: {time: [1]}}, error: [from and to]}
    - {query: {where: "bit = 1"}, error: [where, bit], at: [1, 1]}

- name: every aggregate merges
  dataset: {fields: {g: string, x: int, who: string}}
  view:
    dimensions: [g]
    metrics:
      about: approx_count_distinct(who)
      best: arg_max(who, x)
      known: count(x)
      mean: avg(x)
      median: approx_quantile(x, 0.5)
      people: count(distinct who)
      rate: count(*) filter (where x > 5) / count(*) filter (where who = 'cy')
      sd: stddev(x)
      sd_pop: stddev_pop(x)
      some: list_sort(sample(x, 10))
      spread: max(x) - min(x)
      var: variance(x)
      var_pop: var_pop(x) filter (where x < 100)
      worst: arg_min(who, x)
  events: |
    {"t":"2024-01-01T01:00:00Z","g":"a","x":4,"who":"bo"}
    {"t":"2024-01-01T01:10:00Z","g":"a","x":4,"who":"al"}
    {"t":"2024-01-01T01:20:00Z","g":"a","x":7,"who":"bo"}
    {"t":"2024-01-01T01:30:00Z","g":"b","x":9,"who":"al"}
    {"t":"2024-01-02T01:00:00Z","g":"a","x":105}
    {"t":"2024-01-02T02:00:00Z","g":"a","who":"cy"}
    {"t":"2024-01-02T03:00:00Z","g":"a","x":7,"who":"al"}
    {"t":"2024-01-02T03:00:00Z","g":"c"}
  checks:
    - query: {group_by: [g], metrics: [known, mean, people, about, median, spread]}
      source: view
      rows: |
        g, known, mean, people, about, median, spread
        a, 5, 25.4, 3, 3, 7, 101
        b, 1, 9.0, 1, 1, 9, 0
        c, 0, null, 0, 0, null, null
    - query: {metrics: [mean, people, about, sd, var]}
      rows: |
        mean, people, about, sd, var
        22.666666666666668, 3, 3, 40.38151392242082, 1630.6666666666667
    - query: {group_by: [g], metrics: [sd, sd_pop, var, var_pop]}
      rows: |
        g, sd, sd_pop, var, var_pop
        a, 44.52302774969375, 39.82260664496989, 1982.3, 2.25
        b, null, 0.0, null, 0.0
        c, null, null, null, null
    - query: {group_by: [g], metrics: [best, worst, rate, some]}
      rows: |
        g, best, worst, rate, some
        a, al, al, 3, [4, 4, 7, 7, 105]
        b, al, al, null, [9]
        c, null, null, null, null
    - query: {from: "2024-01-03", to: "2024-01-04", granularity: 1d, fill: true, metrics: [known, people, about, mean, median, best, rate, some, sd]}
      rows: |
        time, known, people, about, mean, median, best, rate, some, sd
        2024-01-03T00:00:00Z, 0, 0, 0, null, null, null, null, null, null
    - sql: select sum(x) as s, count(x) as c, var_pop(x) as p, min(x) as low from e
      meta: {view: v}
      source: view
      rows: |
        s, c, p, low
        136, 6, 1358.888888888889, 4
    - sql: select approx_quantile(x, 0.2) as low from e
      source: view
      rows: |
        low
        4
    - sql: select count(distinct x) filter (where g = 'a') as k, max(who) as last, avg(x) filter (where who = 'zed') as none from e
      source: scan
      rows: |
        k, last, none
        3, cy, null

- name: a resent event counts once
  dataset: {dedupe_by: [ref], fields: {ref: string, cents: int}}
  view: {metrics: {sum: sum(cents)}}
  views: {large: {where: cents > 50, metrics: {n: count(*)}}}
  events: |
    {"t":"2024-01-01T12:00:00Z","ref":"r1","cents":1}
    {"t":"2024-01-01T12:00:00Z","cents":2}
    {"t":"2024-01-01T12:00:00Z","ref":"","cents":4}
    {"t":"2024-01-01T12:00:00Z","ref":"r2","cents":"many"}
    {"t":"2024-01-01T03:00:00Z","ref":"r1","cents":100}
    {"t":"2024-01-01T12:00:00Z","cents":2}
    {"t":"2024-01-01T23:59:59Z","ref":"","cents":200}
    {"t":"2024-01-02T00:00:00Z","ref":"r1","cents":8}
    {"t":"2024-01-01T12:00:00Z","ref":"r2","cents":16}
  rejected: 1
  checks:
    - {query: {}, source: view, rows: "n, sum\n6, 33"}
    - {query: {view: large}, rows: "n\n0"}
    - {query: {to: "2024-01-01T03:30:00Z"}, rows: "n, sum\n0, null"}
    - sql: select cents from e where ref = 'r1' order by t desc limit 5
      rows: |
        cents
        8
        1
    - {sql: "select count(*) as n from e where _offset >= 0", rows: "n\n6"}

- name: CSV replies
  dataset: {fields: {s: string, x: int, tags: "string[]"}}
  view: {dimensions: [s], metrics: {sum: sum(x)}}
  events: |
    {"t":"2024-01-01T00:00:00Z","s":"=1+1","x":-1}
    {"t":"2024-01-01T00:00:00Z","s":"","x":2,"tags":["=a","b"]}
    {"t":"2024-01-01T00:00:00Z"}
    {"t":"2024-01-01T00:00:00Z","s":"say \"a,b\"\nagain","x":3}
    {"t":"2024-01-01T00:00:00Z","s":"-5","x":4}
    {"t":"2024-01-01T00:00:00Z","s":"@cell","x":5}
    {"t":"2024-01-01T00:00:00Z","s":" +1","x":6}
  checks:
    - query: {group_by: [s], metrics: [sum]}
      csv: |
        s,sum
        "",2
        ' +1,6
        '-5,4
        '=1+1,-1
        '@cell,5
        "say ""a,b""
        again",3
        ,
    - query: {granularity: 1d, timezone: Asia/Kathmandu}
      csv: |
        time,n,sum
        2024-01-01T00:00:00+05:45,7,19
    - sql: select x as "=x", tags, -x / 4 as q from e where x = 2
      csv: |
        '=x,tags,q
        2,"[""=a"",""b""]",-0.5
    - {query: {group_by: [s], filter: {s: []}}, csv: "s,n,sum\n"}
