"""The queries and statements that are timed. In their SQL, `{a | b}` is DuckDB's spelling and ClickHouse's."""

import re
from collections.abc import Mapping
from dataclasses import replace

from benchmark.timings.orders import NAME, sellers_file
from benchmark.workload import Query
from harness.client import Json
from harness.oracle import literal
from harness.rows import DISTINCT, QUANTILE, Bound

# Keys of a request that are not sent in its body: the reply's media type, and a path to GET.
ACCEPT, GET = "Accept", "GET"

_CHOICE = re.compile(r"\{([^{}]*?) \| ([^{}]*)\}")
_TOTALS = "count(*) as orders, sum(price) as revenue"
_DAY = """date_trunc('day', placed_at) as "time\""""
_SORTED = "group by all order by all"
_LEADING = "group by 1 order by 2 desc, 1 limit 10"
_MARCH = {"from": "2026-03-01", "to": "2026-04-01"}
_RAGGED = {"from": "2026-03-10 07:13:21", "to": "2026-04-09 16:47:05"}
_ALSO_IN_SPEED = (
    "query/group-by query/top aggregate/exact-distinct aggregate/quantile sql/view scan/like scan/group-by-customer "
    "scan/newest-rows"
)


def _query(name: str, request: Json, sql: str, truth: str = "", bounds: Mapping[str, Bound] | None = None) -> Query:
    duckdb, clickhouse = _CHOICE.sub(r"\1", sql), _CHOICE.sub(r"\2", sql)
    return Query(name, request, truth or duckdb, bounds or {}, clickhouse=[clickhouse], duckdb=[duckdb])


def _statement(name: str, sql: str) -> Query:
    """Millrace takes DuckDB's spelling."""
    return _query(name, {"sql": _CHOICE.sub(r"\1", sql).replace("from events", f"from {NAME}")}, sql)


def _within(span: Mapping[str, str]) -> str:
    return f"placed_at >= '{span['from']}' and placed_at < '{span['to']}'"


def _by_country(name: str, keys: Json, where: str = "true", having: str = "true") -> Query:
    sql = f"select country, {_TOTALS} from events where {where} group by 1 having {having} order by 1"
    return _query(name, {"view": "sales", "group_by": ["country"], **keys}, sql)


def _local_days(name: str, zone: str, hours: int, minutes: int) -> Query:
    return _query(
        name,
        {"view": "sales", "granularity": "1d", "timezone": zone},
        f"""select {{strftime | formatDateTime}}(d, '%Y-%m-%d') || 'T00:00:00+{hours:02}:{minutes:02}' as "time",
            orders, revenue from (select (placed_at + interval {hours * 60 + minutes} minute)::date as d, {_TOTALS}
            from events group by 1) order by 1""",
    )


def _keys(older: int) -> list[Query]:
    sales, products = {"view": "sales"}, {"view": "products", "group_by": ["sku"]}
    hour = """date_trunc('hour', placed_at) as "time\""""
    rare = f"country = 'TR' and gift and {_within(_MARCH)}"
    this, last = "placed_at >= '2026-04-01'", "placed_at < '2026-04-01'"
    product_days = f"select {_DAY}, sku, {_TOTALS} from events group by 1, 2 order by 1, 2"
    many = {**products, "granularity": "1d", "limit": 100_000}
    return [
        _query("query/total", sales, f"select {_TOTALS} from events"),
        _by_country("query/group-by", {}),
        _query(
            "query/granularity",
            {**sales, "granularity": "1h", "group_by": ["channel"]},
            f"select {hour}, channel, {_TOTALS} from events {_SORTED}",
        ),
        _local_days("query/timezone", "Asia/Tokyo", 9, 0),
        _local_days("query/half-hour-zone", "Asia/Kolkata", 5, 30),
        _query(
            "query/fill",
            {**sales, **_MARCH, "metrics": ["orders"], "granularity": "1h", "fill": True}
            | {"filter": {"country": ["TR"], "gift": [True]}},
            f"""select "time", coalesce(n, 0) as orders from (select {{unnest(range(timestamp '2026-03-01',
                timestamp '2026-04-01', interval 1 hour)) | toDateTime('2026-03-01') + 3600 * arrayJoin(range(744))}}
                as "time") hours left join (select {hour}, count(*) as n from events where {rare} group by 1) counts
                using ("time") order by 1""",
        ),
        _query(
            "query/top",
            {**products, "granularity": "1d", "top": 5},
            f"""select {_DAY}, sku, {_TOTALS} from events
                where sku in (select sku from events group by 1 order by count(*) desc, 1 limit 5) {_SORTED}""",
        ),
        _query(
            "query/compare",
            {**sales, "metrics": ["orders"], "group_by": ["country"], "compare": "1mo"}
            | {"from": "2026-04-01", "to": "2026-05-01"},
            f"""select country, count(*) filter (where {this}) as orders,
                count(*) filter (where {last}) as orders_previous, orders - orders_previous as orders_change,
                orders_change / orders_previous as orders_change_ratio
                from events where {_within({"from": "2026-03-01", "to": "2026-05-01"})} group by 1 order by 1""",
        ),
        _by_country("query/having", {"having": "revenue > 40 * orders"}, having="revenue > 40 * orders"),
        _by_country("query/where", {"where": "channel like 'p%' or gift"}, "channel like 'p%' or gift"),
        _by_country(
            "query/filter",
            {"filter": {"country": ["DE", "JP"]}, "filter_not": {"channel": ["app"]}},
            "country in ('DE', 'JP') and channel <> 'app'",
        ),
        _query(
            "query/limit-offset",
            {**products, "order_by": ["-revenue"], "limit": 50, "offset": 1000},
            f"select sku, {_TOTALS} from events group by 1 order by 3 desc, 1 limit 50 offset 1000",
        ),
        _by_country("query/ragged-range", {key: at.replace(" ", "T") for key, at in _RAGGED.items()}, _within(_RAGGED)),
        _by_country("query/as-of", {"as_of": None}, f"seq < {older}"),
        _query(
            "query/list-dimension",
            {"view": "tagged", "group_by": ["tag"]},
            f"""select tag, {_TOTALS} from (select {{unnest | arrayJoin}}(tags) as tag, price from events) {_SORTED}""",
        ),
        _query("query/100000-rows", many, f"{product_days} limit 100000"),
        _query("query/100000-rows-csv", {**many, ACCEPT: "text/csv"}, f"{product_days} limit 100000"),
        _query(
            "query/values-search",
            {GET: "/v1/views/products/values/sku?search=77&limit=100"},
            "select distinct sku from events where sku ilike '%77%' order by 1 limit 100",
        ),
    ]


def _aggregates() -> list[Query]:
    def metric(name: str, column: str, sql: str, exact: str = "", bound: Bound | None = None) -> Query:
        frame = f"select channel, %s as {column} from events group by 1 order by 1"
        request = {"view": "buyers", "metrics": [column], "group_by": ["channel"]}
        bounds = {column: bound} if bound else {}
        return _query(f"aggregate/{name}", request, frame % sql, exact and frame % exact, bounds)

    exact = "count(distinct customer)"
    return [
        metric("exact-distinct", "exact", exact),
        # DuckDB's own estimate is too coarse.
        metric("approx-distinct", "estimate", f"{{{exact} | uniqCombined64(14)(customer)}}", exact, DISTINCT),
        metric(
            "quantile",
            "p95",
            "{quantile_disc(weight, 0.95) | quantileDD(0.008, 0.95)(weight)}",
            "quantile_disc(weight, 0.95)",
            QUANTILE,
        ),
        metric("arg-max", "heaviest", "{arg_max | argMax}(order_id, weight)"),
        metric("variance", "spread", "{variance | varSamp}(weight)"),
        metric("sample", "sampled", "length({arg_min(order_id, hash(seq), 100) | groupArraySample(100)(order_id)})"),
    ]


def _statements() -> list[Query]:
    def grouped(name: str, key: str, where: str = "true") -> Query:
        return _statement(f"scan/{name}", f"select {key} as k, {_TOTALS} from events where {where} {_LEADING}")

    rows = "select placed_at, order_id, customer, price, tags, url, review from events"
    tiers = f"select tier, {_TOTALS} from %s group by 1 order by 1"
    joined = "events left join %s sellers on seller = sellers.id"
    return [
        _statement("sql/view", f"select country, {_TOTALS} from events where not gift {_LEADING}"),
        _statement(
            "sql/view-by-day", f"select {_DAY}, channel, {_TOTALS} from events where {_within(_MARCH)} {_SORTED}"
        ),
        grouped("group-by", "status"),
        grouped("numbers", "quantity", "price * quantity - coalesce(discount, 0) > 100 and weight < 5"),
        grouped("like", "status", "url like '%ref=mail%'"),
        grouped("ilike-long-text", "status", "review ilike '%refund%'"),
        grouped("regexp-match", "status", "{regexp_matches | match}(review, '[0-9]+ (days|hours)')"),
        grouped("regexp-extract", "{regexp_extract(url, 'ref=([a-z]+)', 1) | extract(url, 'ref=([a-z]+)')}"),
        grouped("split-part", "{split_part(url, '/', 3) | splitByChar('/', url, 4)[3]}"),
        grouped("string-functions", "upper(substring(order_id, 1, 2)) || '-' || lower(country)", "length(url) > 50"),
        grouped("date-parts", "{isodow | toDayOfWeek}(placed_at) * 100 + minute(placed_at)"),
        grouped("strftime", "{strftime | formatDateTime}(placed_at, '%Y-%m-%d %H')", "quantity > 0"),
        grouped("case", "case when price < 5 then 'low' when discount is null then status else 'reduced' end"),
        grouped("list-contains", "status", "{list_contains | has}(tags, 'eco')"),
        grouped("extra", "{_extra ->> 'campaign' | JSONExtractString(_extra, 'campaign')}"),
        grouped("extra-nested", "{(_extra ->> '$.app.build')::bigint | JSONExtractInt(_extra, 'app', 'build')}"),
        grouped("group-by-customer", "customer"),
        _query(
            "scan/lookup",
            {"sql": tiers.replace("tier", "lookup('sellers', seller, 'tier') as tier") % NAME},
            tiers % (joined % "sellers"),
            tiers % (joined % literal(sellers_file())),
        ),
        _statement(
            "scan/unnest",
            f"""select tag, sum(quantity) as units
                from (select {{unnest | arrayJoin}}(tags) as tag, quantity from events) {_LEADING}""",
        ),
        _statement(
            "scan/subquery",
            f"select n, count(*) as customers from (select customer, count(*) as n from events group by 1) {_LEADING}",
        ),
        _statement("scan/count-distinct", f"select status, count(distinct customer) as n from events {_SORTED}"),
        _statement("scan/count-distinct-unique", "select count(distinct order_id) as n from events"),
        _statement("scan/order-by-limit", f"{rows} order by weight desc limit 100"),
        _statement("scan/newest-rows", f"{rows} order by placed_at desc, order_id limit 100"),
        _statement("scan/rows-by-key", f"{rows} where order_id >= 'abc' and order_id < 'abc4' order by 1, 2"),
        _statement("scan/many-rows", f"{rows} where {_within(_MARCH)} order by 1, 2 limit 20000"),
    ]


def on_batch(older: int) -> list[Query]:
    """With every event in batch. The first `older` are those of the snapshot that `as_of` is to name."""
    return [*_keys(older), *_aggregates(), *_statements()]


def on_both_layers(older: int) -> list[Query]:
    """With all but the first `older` events in the speed layer."""
    again = [query for query in on_batch(older) if query.name in _ALSO_IN_SPEED.split()]
    layer = _by_country("query/layer", {"layer": "speed"}, f"seq >= {older}")
    return [replace(query, name=f"speed/{query.name}") for query in (*again, layer)]
