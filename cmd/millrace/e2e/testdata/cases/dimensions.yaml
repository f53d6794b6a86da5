# Lists, lookups and other derived dimensions.

- name: unnest never inflates a total
  dataset: {fields: {tags: "string[]", text: string, shop: string, x: int}}
  view: {dimensions: [shop, {tag: unnest(tags)}, {initial: "left(unnest(tags), 1)"}], metrics: {sum: sum(x)}}
  views: {words: {dimensions: [{word: "unnest(string_split(lower(text), ' '))"}], metrics: {n: count(*)}}}
  events: |
    {"t":"2024-01-01T00:10:00Z","shop":"p","x":1,"tags":["red","round","big"],"text":"To be or"}
    {"t":"2024-01-01T00:20:00Z","shop":"p","x":2,"tags":[]}
    {"t":"2024-01-01T01:00:00Z","shop":"q","x":4,"tags":["red","red"],"text":"not to BE"}
    {"t":"2024-01-02T00:00:00Z","shop":"q","x":8}
    {"t":"2024-01-02T00:00:00Z","shop":"q","x":16,"tags":["big"]}
  checks:
    - query: {group_by: [tag]}
      source: view
      rows: |
        tag, n, sum
        big, 2, 17
        red, 3, 9
        round, 1, 1
    - query: {group_by: [tag], from: "2024-01-01T00:05:00Z", top: 1, granularity: 1h}
      rows: |
        time, tag, n, sum
        2024-01-01T00:00:00Z, red, 1, 1
        2024-01-01T01:00:00Z, red, 2, 8
    - query: {group_by: [initial]}
      rows: |
        initial, n, sum
        b, 2, 17
        r, 4, 10
    - {query: {}, source: scan, rows: "n, sum\n5, 31"}
    - query: {group_by: [shop]}
      rows: |
        shop, n, sum
        p, 2, 3
        q, 3, 28
    - {query: {filter: {tag: [red, big]}}, rows: "n, sum\n3, 21"}
    - {query: {filter_not: {tag: [red]}}, rows: "n, sum\n3, 26"}
    - {query: {filter_not: {tag: []}}, rows: "n, sum\n5, 31"}
    - {query: {filter_not: {tag: [null, round]}}, rows: "n, sum\n2, 20"}
    - {query: {filter: {tag: [red]}, filter_not: {tag: [big]}}, rows: "n, sum\n1, 4"}
    - {query: {filter: {tag: [null]}}, rows: "n, sum\n2, 10"}
    - {query: {where: "tag = 'round' or shop = 'q'"}, rows: "n, sum\n4, 29"}
    - {query: {group_by: [tag], filter_not: {tag: [red]}}, rows: "tag, n, sum\nbig, 2, 17\nround, 1, 1"}
    - sql: select count(*) as n, sum(x) as s from (select x, unnest(string_split(repeat(shop || ' ', 399999), ' ')) as w from e)
      rows: |
        n, s
        2000000, 12400000
    - {query: {where: "tag like 'r%'", filter: {shop: [q]}}, rows: "n, sum\n1, 4"}
    - query: {view: words, group_by: [word], order_by: [-n], limit: 3}
      rows: |
        word, n
        be, 2
        to, 2
        not, 1
    - get: /v1/views/v/values/tag?search=R&filter.shop=p
      rows: |
        tag
        red
        round
    - {query: {scan: false}, error: [each item of tags]}
    - sql: select tag, sum(x) as s from (select unnest(tags) as tag, x from e) group by 1 order by 1
      source: view
      rows: |
        tag, s
        big, 17
        red, 9
        round, 1
    - sql: select count(*) as n from (select unnest(tags) from e)
      rows: |
        n
        6
    - sql: select count(*) as n, sum(x) as s from e
      source: scan
      rows: |
        n, s
        5, 31
    - sql: select x, unnest(tags) as tag from e order by tag desc, x limit 3
      rows: |
        x, tag
        1, round
        1, red
        4, red
    - sql: select distinct unnest(tags) as tag from e order by 1
      rows: |
        tag
        big
        red
        round
    # Two levels that each unnest mean every pair of items, not each item with itself.
    - {sql: "select a, unnest(tags) from (select unnest(tags) as a, tags from e)", error: [only once], at: [1, 11]}
    - {sql: "select unnest(tags), unnest(string_split(text, ' ')) from e", error: [one list], at: [1, 22]}

- name: lookups and derived dimensions
  dataset: {fields: {line: int, x: int}}
  lookups:
    lines:
      key: id
      columns: {id: int, plan: string, rate: "decimal(4,2)"}
      csv: |
        id,plan,rate
        9007199254740993,gold,0.10
        9007199254740992,basic,0.25
        7,,1.00
  view:
    where: x <> 0
    dimensions: [line, {plan: "lookup('lines', line, 'plan')"}, {x: x % 2}, {source: "_extra ->> 'source'"}, {hour: hour(t)}]
    metrics: {cost: "sum(x * lookup('lines', line, 'rate'))"}
  events: |
    {"t":"2024-01-01T05:00:00Z","line":9007199254740993,"x":3,"source":"ad"}
    {"t":"2024-01-01T05:00:00Z","line":9007199254740992,"x":4}
    {"t":"2024-01-01T06:00:00Z","line":7,"x":0}
    {"t":"2024-01-02T05:00:00Z","line":8,"x":5,"source":"ad"}
    {"t":"2024-01-02T07:00:00Z","line":7,"x":2}
    {"t":"2024-01-02T07:00:00Z","line":7}
  checks:
    - query: {group_by: [plan]}
      source: view
      rows: |
        plan, n, cost
        basic, 1, 1.00
        gold, 1, 0.30
        null, 2, 2.00
    - {query: {where: "lookup('lines', line, 'rate') > 0.2"}, source: view, rows: "n, cost\n2, 3.00"}
    # The dimension x hides the field of that name.
    - query: {group_by: [x, source], where: x = 1}
      source: view
      rows: |
        x, source, n, cost
        1, ad, 2, 0.30
    - query: {group_by: [hour], metrics: [n]}
      rows: |
        hour, n
        5, 3
        7, 1
    - sql: select x, count(*) as n from e where x <> 0 group by 1 order by 1
      source: scan
      rows: |
        x, n
        2, 1
        3, 1
        4, 1
        5, 1
    - sql: select x % 2 as odd, count(*) as n from e where x <> 0 group by 1 order by 1
      source: view
      rows: |
        odd, n
        0, 2
        1, 2
    - sql: select count(*) as n from e
      source: scan
      rows: |
        n
        6
    - sql: select lookup('lines', line, 'plan') as plan, sum(x) as s from e group by all
      rows: |
        plan, s
        basic, 4
        gold, 3
        null, 7
    - {sql: "select lookup('line', line, 'plan') from e", error: [lookup, line]}
    - {query: {where: "lookup('lines', line, 'tier') = 'a'"}, error: [tier]}

- name: a view whose expression fails on one event
  dataset: {fields: {code: string}}
  view: {dimensions: [code, {number: "code::bigint"}]}
  events: |
    {"t":"2024-01-01T05:00:00Z","code":"1"}
    {"t":"2024-01-02T05:00:00Z","code":"2"}
    {"t":"2024-01-02T06:00:00Z","code":"oops"}
    {"t":"2024-01-03T05:00:00Z","code":"2"}
  checks:
    - {query: {}, source: both, rows: "n\n4"}
    - {query: {group_by: [number]}, error: [oops]}
    - query: {group_by: [number], to: "2024-01-02T06:00:00Z"}
      rows: |
        number, n
        1, 1
        2, 1
    - query: {group_by: [number], filter_not: {code: [oops]}}
      rows: |
        number, n
        1, 1
        2, 2
    - {query: {from: "2024-01-03", scan: false}, rows: "n\n1"}
    - {query: {scan: false}, status: 503, error: [2024-01-02, "scan: false"]}
    - sql: select sum(code::bigint) as s from e where code <> 'oops'
      rows: |
        s
        5
    - sql: select count(*) as n from e where code <> 'oops' and code::bigint > 1
      rows: |
        n
        2
