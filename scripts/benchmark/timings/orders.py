"""A marketplace's orders over 120 days. One in fifty arrives up to ten days late."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmark.draws import DAY_MS, Draws
from benchmark.spellings import text_list
from benchmark.workload import Query, Schema, Workload
from harness.client import Json
from harness.oracle import literal
from harness.workspace import cached

NAME = "orders"
SELLERS = 5000

_COUNTRIES = "US DE GB FR JP BR IN CA IT ES NL AU MX SE PL KR CH AT BE DK NO FI IE PT CZ NZ ZA AR CL TR"
_TAGS = "sale new bundle eco fragile express member bulk outlet preorder import handmade refurbished seasonal"
_PROSE = (
    "the parcel came two days early and nothing was broken, although the box had clearly been dropped. "
    "Colour is darker than in the photos; size runs small, so order one up. I asked for a Refund after 14 days "
    "and support answered within the hour. Battery lasts about 9 hours. Would buy again from this seller, but "
    'the "manual" is a single sheet and the screws were missing. Great value for the price, my daughter loves it. '
)


def _generate(start: str, days: int, events: int) -> str:
    draw = Draws()

    def skewed(words: str) -> str:
        return f"{text_list(words.split())}[{draw.rank(len(words.split()))}]"

    def prose() -> str:
        return f"substring({literal(_PROSE * 2)}, 1 + {draw.below(len(_PROSE))}, 40 + {draw.below(200)})"

    lateness = f"{draw()} * if({draw()} < 0.02, {10 * DAY_MS}, 5000)"
    columns = {
        "placed_at": f"timestamp '{start}' + to_milliseconds((seq / {events} * {days * DAY_MS} - {lateness})::bigint)",
        "order_id": f"left(md5('{start}' || seq), 20)",
        "customer": f"'c' || hash(floor({events // 4 + 1} * {draw()} ** 2)::bigint) % 10000000000",
        "seller": draw.rank(SELLERS + 200),  # some are not in the lookup
        "sku": f"printf('SKU-%05d', {draw.rank(40_000)})",
        "country": skewed(_COUNTRIES),
        "channel": skewed("app web partner phone"),
        "status": skewed("delivered shipped paid returned canceled"),
        "gift": f"{draw()} < 0.08",
        "quantity": draw.rank(12),
        "price": f"(floor(99 * exp(7 * {draw()} * {draw()}))::bigint * 0.01)::decimal(12, 2)",
        "discount": draw.sometimes(0.3, f"({draw.below(2000)} * 0.01)::decimal(12, 2)"),
        "weight": f"0.05 + 30 * {draw()} ** 3",
        "tags": f"[{skewed(_TAGS)}, 'shelf-' || {draw.rank(300)}, 'promo-' || {draw.rank(40)}][:{draw.below(4)}]",
        "url": f"""concat('https://', {skewed("shop.example m.shop.example deals.example")}, '/p/', lower(sku),
            '?ref=', {skewed("search mail feed friend")}, '&s=', {draw.below(100_000)})""",
        "review": draw.sometimes(0.1, f"concat({prose()}, {skewed('. ! … 👍')}, {prose()})"),
        "campaign": f"'campaign-' || {draw.rank(200)}",
        "build": f"700 + {draw.rank(30)}",
        "_extra": "json_object('campaign', campaign, 'app', json_object('build', build))::text",
    }
    listed = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
    return f"select {listed}, seq from range({events}) arrivals(seq)"


_FIELDS = {
    "order_id": "string",
    "customer": "string",
    "seller": "int",
    "sku": "string",
    "country": "string",
    "channel": "string",
    "status": "string",
    "gift": "bool",
    "quantity": "int",
    "price": "decimal(12,2)",
    "discount": "decimal(12,2)",
    "weight": "float",
    "tags": "string[]",
    "url": "string",
    "review": "string",
}

TOTALS = {"orders": "count(*)", "revenue": "sum(price)"}


def view(grain: str, dimensions: Sequence[str | Json], metrics: Json) -> Json:
    return {"dataset": NAME, "grain": grain, "dimensions": dimensions, "metrics": metrics}


VIEWS = {
    "sales": view("1h", ["country", "channel", "gift"], TOTALS),
    "products": view("1d", ["sku"], TOTALS),
    "tagged": view("1d", [{"tag": "unnest(tags)"}], TOTALS),
    "buyers": view(
        "1d",
        ["channel"],
        {
            "exact": "count(distinct customer)",
            "estimate": "approx_count_distinct(customer)",
            "p95": "approx_quantile(weight, 0.95)",
            "heaviest": "arg_max(order_id, weight)",
            "spread": "variance(weight)",
            "sampled": "len(sample(order_id, 100))",
        },
    ),
}

_DUCKDB_COLUMNS = """placed_at timestamp, order_id text, customer text, seller bigint, sku text, country text,
    channel text, status text, gift boolean, quantity bigint, price decimal(12, 2), discount decimal(12, 2),
    weight double, tags text[], url text, review text, campaign text, build int, _extra text, seq bigint"""

_CLICKHOUSE_COLUMNS = """placed_at DateTime64(3, 'UTC'), order_id String, customer String, seller Int64,
    sku LowCardinality(String), country LowCardinality(String), channel LowCardinality(String),
    status LowCardinality(String), gift Bool, quantity Int64, price Decimal(12, 2), discount Nullable(Decimal(12, 2)),
    weight Float64, tags Array(LowCardinality(String)), url String, review Nullable(String),
    campaign LowCardinality(String), build Int32, _extra String, seq Int64"""


def sellers_file() -> Path:
    """Return the lookup table."""
    tiers = ("basic", "plus", "gold", "brand", "outlet")
    text = "id,tier\n" + "".join(f"{seller},{tiers[seller * seller % 11 % 5]}\n" for seller in range(1, SELLERS + 1))

    def write(folder: Path) -> None:
        (folder / "sellers.csv").write_text(text)

    return cached(f"bench-sellers-{hashlib.sha256(text.encode()).hexdigest()[:8]}", write) / "sellers.csv"


def history() -> Workload:
    """The peers keep no views of it, and read it from Parquet."""
    sellers = sellers_file()
    count = {"view": "sales", "metrics": ["orders"]}
    totals = "select count(*) as orders, sum(price) as revenue, sum(len(tags))::bigint as tags from "
    return Workload(
        name=NAME,
        config={
            "datasets": {NAME: {"time": "placed_at", "fields": _FIELDS}},
            "lookups": {"sellers": {"file": str(sellers), "key": "id", "columns": {"id": "int", "tier": "string"}}},
            "views": VIEWS,
            "batch": {"schedule": "manual"},
        },
        generate=partial(_generate, "2026-01-01", 120),
        sent_columns=f"placed_at, {', '.join(_FIELDS)}, campaign, {{'build': build}} as app",
        sent_time="placed_at",
        count=count,
        schemas={
            "duckdb": Schema(_DUCKDB_COLUMNS, "", "", {}, [f"create table sellers as from {literal(sellers)}"]),
            "clickhouse": Schema(
                _CLICKHOUSE_COLUMNS,
                "insert into events select * from lake",
                "",
                {},
                [f"create table sellers engine Memory as select * from file({literal(sellers)}, CSVWithNames)"],
            ),
        },
        queries=(Query("totals", {"view": "sales"}, "select count(*) as orders, sum(price) as revenue from events"),),
        scan=Query("scanned totals", {"sql": totals + NAME}, totals + "events"),
    )


def next_days() -> Workload:
    """The three days that follow, to be posted and loaded."""
    return replace(history(), generate=partial(_generate, "2026-05-01", 3))
