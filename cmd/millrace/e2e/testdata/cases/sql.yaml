# SQL. The rows are DuckDB's.

- name: statements
  dataset: {fields: {item: string, price: "decimal(8,2)", qty: int, visit: string}}
  view: {dimensions: [item], metrics: {units: sum(qty)}}
  events: |
    {"t":"2024-04-01T09:00:00Z","item":"pen","qty":2,"visit":"a","price":1.50,"ref":"ad"}
    {"t":"2024-04-03T09:30:00Z","item":"ink","qty":9,"visit":"b","price":7.25}
    {"t":"2024-04-01T10:15:00Z","item":"pad","qty":1,"visit":"a"}
    {"t":"2024-04-02T23:59:59Z","item":"pen","qty":5,"visit":"c","price":1.40}
    {"t":"2024-04-01T09:45:00Z","qty":3,"visit":"d","price":0.05}
    {"t":"2024-04-03T00:00:00Z","item":"pad","visit":"a","price":3.00}
  checks:
    - sql: SELECT Item, SUM(QTY) AS sold FROM E GROUP BY item ORDER BY sold DESC;
      rows: |
        item, sold
        ink, 9
        pen, 7
        null, 3
        pad, 1
    - sql: select upper(item) as k, sum(qty * price) as paid from e group by k having paid > 1 order by 2 desc
      rows: |
        k, paid
        INK, 65.25
        PEN, 10.00
    - sql: select item, sum(qty) as qty from e where qty > 1 group by 1 having sum(qty) > 3 order by qty
      rows: |
        item, qty
        pen, 7
        ink, 9
    - sql: select item, sum(qty) as qty from e group by 1 having qty > 3 order by qty desc
      rows: |
        item, qty
        ink, 9
        pen, 7
    - sql: select qty // 3 as qty, count(*) as n from e group by 1 order by qty // 3 desc limit 2
      rows: |
        qty, n
        3, 1
        1, 2
    - sql: select day(t) as t, count(*) as n from e group by day(t) order by day(t) desc limit 1
      rows: |
        t, n
        3, 2
    - sql: select count(*) as n from e where t::date = '2024-04-01 23:00:00'
      meta: {from: "2024-04-01T00:00:00Z", to: "2024-04-02T00:00:00Z"}
      rows: "n\n3"
    - {sql: "select count(*) as n from e where t::date between '2024-04-02' and '2024-04-03'", rows: "n\n3"}
    - {sql: "select count(*) as n from e where '2024-04-02' > t::date", rows: "n\n3"}
    - {sql: "select count(*) as n from e where t::date < timestamp '2024-04-02 00:00:01'", rows: "n\n4"}
    - {sql: "select count(*) as n from e where date_trunc('month', t) <= '2024-04-01'", rows: "n\n6"}
    - {sql: "select count(*) as n from e where date_trunc('hour', t) > '2024-04-01 09:10'", rows: "n\n4"}
    - {sql: "select median(qty) from e", error: [approx_quantile], at: [1, 8]}
    - sql: select qty + 1 as more, more * 2 as twice from e where more > 4 order by twice
      rows: |
        more, twice
        6, 12
        10, 20
    - sql: select -qty as qty from e where qty > 2 order by qty
      rows: |
        qty
        -9
        -5
        -3
    - sql: select -qty as qty from e where qty > 2 order by qty + 0
      rows: |
        qty
        -3
        -5
        -9
    - sql: select item as visit, visit as item from e where qty > 4 order by visit
      rows: |
        visit, item
        ink, b
        pen, c
    - sql: select qty // 5 as qty, count(*) as n from e group by qty order by 1, 2
      rows: |
        qty, n
        0, 1
        0, 1
        0, 1
        1, 1
        1, 1
        null, 1
    - sql: select item from e group by item order by max(qty) desc nulls first, 1 limit 2 offset 1
      rows: |
        item
        pen
        null
    - sql: select item, visit, count(*) as n from e where visit = 'a' group by all order by all desc
      rows: |
        item, visit, n
        pen, a, 1
        pad, a, 2
    - sql: select distinct item from e order by item desc nulls first
      rows: |
        item
        null
        pen
        pad
        ink
    - sql: select distinct count(*) as n from e group by item order by 1
      rows: |
        n
        1
        2
    - sql: select distinct 1 as one from e
      rows: |
        one
        1
    - sql: select 7 as k, count(*) as n from e group by 1
      rows: |
        k, n
        7, 6
    - sql: select 'all' as k, count(*) as n from e where qty > 99 group by 1
      rows: |
        k, n
    - sql: select 'all' as k, count(*) as n from e where qty > 99 group by all
      rows: |
        k, n
        all, 0
    - sql: select count(*) as n, sum(qty) as s from e where false
      rows: |
        n, s
        0, null
    - sql: select 1 as one from e having count(*) > 6
      rows: |
        one
    - sql: select 1 as one from e limit 2
      rows: |
        one
        1
        1
    - sql: select * from e where visit = 'a' order by t desc limit 2
      rows: |
        t, item, price, qty, visit, _extra
        2024-04-03T00:00:00Z, pad, 3.00, null, a, null
        2024-04-01T10:15:00Z, pad, null, 1, a, null
    - sql: select qty from e order by t limit 2 offset 1
      rows: |
        qty
        3
        1
    - sql: select qty from e order by t desc limit 0
      rows: |
        qty
    - sql: select item, qty from e order by qty desc nulls last limit 3
      rows: |
        item, qty
        ink, 9
        pen, 5
        null, 3
    - sql: select _extra ->> 'ref' as ref, count(*) as n from e group by 1 order by 1
      rows: |
        ref, n
        ad, 1
        null, 5
    - sql: select avg((n = 1)::int) as bounce from (select visit, count(*) as n from e group by 1)
      rows: |
        bounce
        0.75
    - sql: select n, count(*) as visits from (select visit, count(*) as n from e group by 1) as s group by n order by n
      rows: |
        n, visits
        1, 3
        3, 1
    - sql: select s.visit from (select visit, sum(qty) as q from e group by 1 having q > 3) s where s.q < 9
      rows: |
        visit
        c
    - sql: select sum(qty) as s from (select qty from e order by t desc limit 3)
      rows: |
        s
        14
    - sql: select qty from (select qty, t from e order by qty desc limit 3) order by t
      rows: |
        qty
        3
        5
        9
    - sql: select * from (select item, qty from e order by qty desc) limit 2
      rows: |
        item, qty
        ink, 9
        pen, 5
    - sql: select count(*) as n from (select distinct item from e)
      rows: |
        n
        4
    - sql: select count(*) as n, max(q) as q from (select sum(qty) as q from e where qty > 99 group by item)
      rows: |
        n, q
        0, null
    - sql: select sum(qty) as s from (select qty * 2 as qty from e where qty > 2) where qty < 11
      rows: |
        s
        16
    - sql: select count(*) as n from (select t + interval 1 day as t from e) where t < '2024-04-03'
      rows: |
        n
        3
    - sql: select 2 as two, count(*) as n from (select 1 as one from e) group by one
      rows: |
        two, n
        2, 6
    - sql: select count(*) as n from e where t > '2024-04-01 09:00:00' and t <= '2024-04-03'
      rows: |
        n
        4
    - sql: select count(*) as n from e where '2024-04-01 10:00' > t or t = '2024-04-03'
      rows: |
        n
        3
    - sql: select count(*) as n from e where t between date '2024-04-02' and date '2024-04-03'
      rows: |
        n
        2
    - sql: select count(*) as n from e where t not between '2024-04-02' and '2024-04-03'
      rows: |
        n
        4
    - sql: select count(*) as n from e where t > '2024-04-03' and t < '2024-04-02'
      rows: |
        n
        0
    - sql: select count(*) as n from e where t >= '0001-01-01' and t <= '9999-12-31'
      rows: |
        n
        6
    - sql: select count(*) as n from e where t = '9999-12-31' or t > null
      rows: |
        n
        0
    - sql: select count(*) as n from e where t <> '2024-04-03'
      rows: |
        n
        5
    - sql: select t::date as d, hour(t) as h, sum(qty) as s from e group by all order by all
      rows: |
        d, h, s
        2024-04-01, 9, 5
        2024-04-01, 10, 1
        2024-04-02, 23, 5
        2024-04-03, 0, null
        2024-04-03, 9, 9
    - sql: select time_bucket(interval 90 minute, t) as b, count(*) as n from e group by 1 order by 1
      rows: |
        b, n
        2024-04-01T09:00:00Z, 3
        2024-04-02T22:30:00Z, 1
        2024-04-03T00:00:00Z, 1
        2024-04-03T09:00:00Z, 1
    - sql: select strftime(t, '%d %H:%M') as m, count(*) as n from e where qty < 4 group by 1 order by 1
      rows: |
        m, n
        "01 09:00", 1
        "01 09:45", 1
        "01 10:15", 1
    - sql: select min(t) as first, max(t) as last, arg_max(item, t) as latest from e
      rows: |
        first, last, latest
        2024-04-01T09:00:00Z, 2024-04-03T09:30:00Z, ink
    - sql: select count(*), count(*), sum(qty) + 1 from e
      rows: |
        count(*), count(*)_1, sum(qty) + 1
        6, 6, 21
    - sql: select qty from e where visit <> 'a'
      rows: |
        qty
        3
        5
        9
    - {sql: "select * from e join e on true", error: [joins, lookup], at: [1, 17]}
    - {sql: "select sum(qty) over () from e", error: [window], at: [1, 17]}
    - {sql: "select qty from e\nunion select qty from e", error: [UNION], at: [2, 19]}
    - {sql: "with s as (select 1) select * from s", error: [WITH], at: [1, 1]}
    - {sql: "select * from (select * from (select * from e))", error: [subquer], at: [1, 30]}
    - {sql: "delete from e", error: [DELETE, not supported], at: [1, 1]}
    - {sql: "select 'é', qyt from e", error: [qyt, qty], at: [1, 13]}
    - {sql: "select item, qty from e group by item", error: [qty, group by], at: [1, 14]}
    - {sql: "select item from e where count(*) > 1", error: [aggregate], at: [1, 26]}
    - {sql: "select max(sum(qty)) from e", error: [aggregate], at: [1, 12]}
    - {sql: "select count(*) from e group by 1", error: [aggregate]}
    - {sql: "select item from e order by 2", error: [no column 2], at: [1, 29]}
    - {sql: "select median(qty) from e", error: [median], at: [1, 8]}
    - {sql: "select sum(item) from e", error: [sum, string]}
    - {sql: "select * from v", error: [is a view], at: [1, 15]}
    - {sql: "select * from f", error: [dataset], at: [1, 15]}
    - {sql: "select 1 from e; select 2 from e", error: [one]}
    - {sql: "select count(*) from e where t > 'soon'", error: [soon]}
    - {sql: " ", error: [no statement]}

- name: which view serves a statement
  dataset: {fields: {a: string, b: string, x: int}}
  view: {dimensions: [a, b], metrics: {mean: avg(x)}}
  views:
    daily: {grain: 1d, dimensions: [a], metrics: {n: count(*)}}
    paid: {where: x > 0 and a is not null, metrics: {top: max(x)}}
    recent: {where: "t >= '2024-04-02'", metrics: {low: min(x)}}
  events: |
    {"t":"2024-04-01T09:00:00Z","a":"p","b":"r","x":-3}
    {"t":"2024-04-01T10:00:00Z","a":"p","b":"s","x":2}
    {"t":"2024-04-01T11:30:00Z","b":"s","x":50}
    {"t":"2024-04-02T09:00:00Z","a":"q","b":"r","x":7}
    {"t":"2024-04-02T12:00:00Z","a":"q","b":"s","x":1}
    {"t":"2024-04-02T13:00:00Z","a":"q","b":"s"}
  checks:
    - sql: select a, count(*) as n from e group by 1 order by 1
      meta: {view: daily}
      source: view
      rows: |
        a, n
        p, 2
        q, 3
        null, 1
    - sql: select date_trunc('month', t) as m, count(*) as n from e where upper(a) = 'Q' group by 1
      meta: {view: daily}
      source: view
      rows: |
        m, n
        2024-04-01T00:00:00Z, 3
    - sql: select distinct a from e order by 1
      meta: {view: daily}
      source: view
      rows: |
        a
        p
        q
        null
    - sql: select b, sum(x) as s, count(x) as c from e group by 1 order by 1
      meta: {view: v}
      source: view
      rows: |
        b, s, c
        r, 4, 2
        s, 53, 3
    - sql: select hour(t) as h, count(*) as n from e where a = 'p' group by 1 order by 1
      meta: {view: v}
      source: view
      rows: |
        h, n
        9, 1
        10, 1
    - sql: select count(*) as n from e where t >= '2024-04-01 10:00' and t < '2024-04-02 13:00'
      meta: {view: v}
      source: view
      rows: |
        n
        4
    - sql: select sum(x) as s from e where t > '2024-04-01 11:15'
      meta: {view: v}
      source: both
      rows: |
        s
        58
    - sql: select max(x) as top from e where a is not null and x > 0
      meta: {view: paid}
      source: view
      rows: |
        top
        7
    - sql: select min(x) as low from e where t >= '2024-04-02'
      meta: {view: recent}
      source: view
      rows: |
        low
        1
    - sql: select min(x) as low from e where t >= '2024-04-01'
      meta: {view: null}
      source: scan
      rows: |
        low
        -3
    - sql: select max(x) as top from e where x > 0
      meta: {view: null}
      source: scan
      rows: |
        top
        50
    - sql: select max(x) as top from e where x > 0 or a is not null
      meta: {view: null}
      source: scan
      rows: |
        top
        50
    - sql: select minute(t) as m, count(*) as n from e group by 1 order by 1
      meta: {view: null}
      source: scan
      rows: |
        m, n
        0, 5
        30, 1
    - sql: select count(*) filter (where x > 1) as n from e
      meta: {view: null}
      source: scan
      rows: |
        n
        3
    - {query: {view: recent}, source: view, rows: "low\n1"}
    - sql: explain select b, count(*) from e group by 1
      rows: |
        source, used, reason
        v, true, it is the cheapest view that gives the same answer; any ragged ends of the range are scanned
        daily, false, it has no dimension b
        paid, false, it does not keep count(*)
        recent, false, it does not keep count(*)
    - {get: "/v1/sql?scan=false&sql=select+x+from+e", error: [no view fits, "scan: false"]}
    - {get: "/v1/sql?layer=batch&sql=select+sum(x)+as+s+from+e", only: split, rows: "s\n49"}
