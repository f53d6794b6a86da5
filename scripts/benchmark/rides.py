"""Taxi rides: the views of a ride-hailing firm, and its dashboard."""

from benchmark.ride_events import CITIES, SENT_LINE, generate
from benchmark.spellings import distinct_estimate, scan
from benchmark.workload import Query, Schema, View, Workload
from harness.client import Json
from harness.oracle import literal
from harness.rows import DISTINCT

_REACH = "case when km < 3 then 'short' when km < 15 then 'middle' else 'long' end"
_REAL, _COMPLETED = "state <> 'test'", "state = 'completed'"

_DATASET = {
    "time": {"field": "ended_at", "format": "epoch_ms"},
    "fields": {
        "ride_id": {"type": "string", "required": True},
        "state": "string",
        "city": {"type": "string", "path": "pickup.city"},
        "zone": {"type": "int", "path": "pickup.zone"},
        "wait_s": {"type": "int", "path": "pickup.wait_s"},
        "product": {"type": "string", "path": "vehicle.product"},
        "electric": {"type": "bool", "path": "vehicle.electric"},
        "driver": {"type": "int", "path": "vehicle.driver.id"},
        "fleet": {"type": "int", "path": "vehicle.driver.fleet"},
        "amount": {"type": "decimal(12,2)", "path": "fare.amount"},
        "tip": {"type": "decimal(12,2)", "path": "fare.tip"},
        "payment": {"type": "string", "path": "fare.method"},
        "km": "float",
        "rider": "string",
        "rating": "int",
        "note": "string",
    },
}

_VIEWS: dict[str, Json] = {
    "takings": {
        "grain": "1d",
        "where": _REAL,
        "dimensions": ["city", "product", "payment", "electric"],
        "metrics": {
            "rides": "count(*)",
            "fares": "sum(amount)",
            "tips": "sum(tip)",
            "canceled": "count(*) filter (where state = 'canceled')",
        },
    },
    "waits": {
        "grain": "1h",
        "dimensions": ["city", {"reach": _REACH}],
        "metrics": {"rides": "count(*)", "shortest": "min(wait_s)", "longest": "max(wait_s)", "stars": "avg(rating)"},
    },
    "fleets": {
        "grain": "1d",
        "where": _COMPLETED,
        "dimensions": ["fleet"],
        "metrics": {
            "drivers": "count(distinct driver)",
            "riders": "approx_count_distinct(rider)",
            "distance": "sum(km)",
        },
    },
}

# The peers skip the undeclared values, which Millrace keeps.
_FLATTENED = """ride_id, state, pickup.city, pickup.zone, pickup.wait_s, vehicle.product, vehicle.electric,
    vehicle.driver.id, vehicle.driver.fleet, fare.amount, fare.tip, fare.method, km, rider, rating, note"""

_CLICKHOUSE = Schema(
    columns="""ended_at DateTime64(3, 'UTC'), ride_id String, state LowCardinality(String), city LowCardinality(String),
        zone Int64, wait_s Nullable(Int64), product LowCardinality(String), electric Bool, driver Int64, fleet Int64,
        amount Decimal(12, 2), tip Nullable(Decimal(12, 2)), payment LowCardinality(Nullable(String)), km Float64,
        rider String, rating Nullable(Int64), note Nullable(String)""",
    insert=f"""insert into events select fromUnixTimestamp64Milli(ended_at), {_FLATTENED}
        from file({{file}}, JSONEachRow, 'ended_at Int64, ride_id String, state String,
          pickup Tuple(city String, zone Int64, wait_s Nullable(Int64)),
          vehicle Tuple(product String, electric Bool, driver Tuple(id Int64, fleet Int64)),
          fare Tuple(amount Decimal(12, 2), tip Nullable(Decimal(12, 2)), method Nullable(String)),
          km Float64, rider String, rating Nullable(Int64), note Nullable(String)')""",
    insert_csv="insert into events from infile {file} format CSVWithNames",
    views={
        "takings": View(
            """toStartOfDay(ended_at) t, city, product, payment, electric, sumSimpleState(toUInt64(1)) n,
               sumSimpleState(amount) f, sumSimpleState(tip) p, sumSimpleState(toUInt64(state = 'canceled')) c""",
            order="city, electric, t, product, payment",
            where=_REAL,
        ),
        "waits": View(
            f"""toStartOfHour(ended_at) t, city, toLowCardinality({_REACH}) reach, sumSimpleState(toUInt64(1)) n,
                minSimpleState(wait_s) lo, maxSimpleState(wait_s) hi, sumSimpleState(ifNull(rating, 0)) s,
                sumSimpleState(toUInt64(rating is not null)) rated""",
            order="t, city, reach",
        ),
        "fleets": View(
            """toStartOfDay(ended_at) t, fleet, uniqExactState(driver) d, uniqCombined64State(14)(rider) u,
               sumSimpleState(km) k""",
            order="t, fleet",
            where=_COMPLETED,
        ),
    },
)

_DUCKDB = Schema(
    columns="""ended_at timestamp, ride_id text, state text, city text, zone bigint, wait_s bigint, product text,
        electric boolean, driver bigint, fleet bigint, amount decimal(12, 2), tip decimal(12, 2), payment text,
        km double, rider text, rating bigint, note text""",
    insert=f"""insert into {{table}} select epoch_ms(ended_at), {_FLATTENED}
        from read_json({{file}}, format = {{layout}}, columns = {{{{
        ended_at: bigint, ride_id: text, state: text, pickup: 'struct(city text, zone bigint, wait_s bigint)',
        vehicle: 'struct(product text, electric boolean, driver struct(id bigint, fleet bigint))',
        fare: 'struct(amount decimal(12, 2), tip decimal(12, 2), method text)',
        km: double, rider: text, rating: bigint, note: text}}}})""",
    insert_csv="""insert into {table} select * replace (epoch_ms(ended_at) as ended_at)
        from read_csv({file}, header = true, auto_detect = false, delim = {delimiter}, columns = {{
        ended_at: bigint, ride_id: text, state: text, city: text, zone: bigint, wait_s: bigint, product: text,
        electric: boolean, driver: bigint, fleet: bigint, amount: 'decimal(12, 2)', tip: 'decimal(12, 2)',
        payment: text, km: double, rider: text, rating: bigint, note: text}})""",
    views={
        "takings": View(
            """date_trunc('day', ended_at) t, city, product, payment, electric, count() n,
               sum(amount)::decimal(18, 2) f, sum(tip)::decimal(18, 2) p, count() filter (state = 'canceled') c""",
            order="city, electric, t, product, payment",
            where=_REAL,
        ),
        "waits": View(
            f"""date_trunc('hour', ended_at) t, city, {_REACH} reach, count() n, min(wait_s) lo, max(wait_s) hi,
                sum(rating)::bigint s, count(rating) rated""",
            order="t, city, reach",
        ),
        "fleets": View(
            "date_trunc('day', ended_at) t, fleet, list_distinct(list(driver)) d, list(hash(rider)) u, sum(km) k",
            order="t, fleet",
            where=_COMPLETED,
        ),
    },
)

_JULY = {"from": "2026-07-01", "to": "2026-08-01"}
_FORTNIGHT = {"from": "2026-08-16", "to": "2026-08-30"}
_WEEK = {"from": "2026-08-23", "to": "2026-08-30"}
_WATCHED = [CITIES[2], CITIES[41], CITIES[95]]
_IS_WATCHED = f"city in ({', '.join(map(literal, _WATCHED))})"


def _within(days: dict[str, str], column: str = "t") -> str:
    return f"{column} >= '{days['from']}' and {column} < '{days['to']}'"


_WEEKS_RIDES = f"events where {_COMPLETED} and {_within(_WEEK, 'ended_at')}"
_WEEKS_FLEETS = f"fleets where {_within(_WEEK)}"
_WEEKS_RIDERS = f"select t, unnest(u) x from {_WEEKS_FLEETS}"
_LEADING = "group by 1 order by 2 desc, 1 limit 10"

_QUERIES = (
    Query(
        "payments",
        {"view": "takings", "metrics": ["rides", "fares", "tips"], "group_by": ["payment"]},
        f"""from events select payment, rides: count(), fares: sum(amount), tips: sum(tip)
            where {_REAL} group by all order by all""",
        both=["select payment, sum(n), sum(f), sum(p) from takings group by 1 order by 1"],
    ),
    Query(
        "weekly",
        {
            "view": "takings",
            "metrics": ["fares", "canceled"],
            "granularity": "1w",
            "group_by": ["product"],
            "filter": {"city": _WATCHED},
        },
        f"""from events select "time": date_trunc('week', ended_at)::timestamp, product, fares: sum(amount),
            canceled: count() filter (state = 'canceled') where {_REAL} and {_IS_WATCHED} group by all order by all""",
        clickhouse=[
            f"""select toDateTime(toMonday(t)), product, sum(f), sum(c) from takings where {_IS_WATCHED}
                group by 1, 2 order by 1, 2"""
        ],
        duckdb=[
            f"""select date_trunc('week', t)::timestamp, product, sum(f), sum(c) from takings where {_IS_WATCHED}
                group by 1, 2 order by 1, 2"""
        ],
    ),
    Query(
        "top_cities",
        {
            "view": "takings",
            "metrics": ["fares", "rides"],
            "group_by": ["city"],
            "filter": {"electric": [True]},
            "filter_not": {"product": ["Share"]},
            "order_by": ["-fares"],
            "limit": 10,
            **_JULY,
        },
        f"""from events select city, fares: sum(amount), rides: count()
            where {_REAL} and electric and product <> 'Share' and {_within(_JULY, "ended_at")} {_LEADING}""",
        both=[
            f"""select city, sum(f), sum(n) from takings
                where electric and product <> 'Share' and {_within(_JULY)} {_LEADING}"""
        ],
    ),
    Query(
        "waiting",
        {
            "view": "waits",
            "metrics": ["shortest", "longest", "stars"],
            "granularity": "1d",
            "group_by": ["reach"],
            **_FORTNIGHT,
        },
        f"""from events select "time": time_bucket(interval 1 day, ended_at), reach: {_REACH}, shortest: min(wait_s),
            longest: max(wait_s), stars: avg(rating) where {_within(_FORTNIGHT, "ended_at")}
            group by all order by all""",
        both=[
            f"""select date_trunc('day', t), reach, min(lo), max(hi), sum(s) / sum(rated) from waits
                where {_within(_FORTNIGHT)} group by 1, 2 order by 1, 2"""
        ],
    ),
    Query(
        "top_fleets",
        {
            "view": "fleets",
            "metrics": ["distance", "drivers"],
            "group_by": ["fleet"],
            "order_by": ["-distance"],
            "limit": 10,
            **_WEEK,
        },
        f"select fleet, distance: fsum(km), drivers: count(distinct driver) from {_WEEKS_RIDES} {_LEADING}",
        clickhouse=[
            f"select fleet, sum(k), uniqExactMerge(d) from {_WEEKS_FLEETS} {_LEADING}",
            f"""select fleet, sum(k), uniqExactMerge(d) from {_WEEKS_FLEETS}
                and fleet in (select fleet from (select fleet, sum(k) from {_WEEKS_FLEETS} {_LEADING})) {_LEADING}""",
            f"select fleet, sum(km), uniqExact(driver) from {_WEEKS_RIDES} {_LEADING}",
        ],
        duckdb=[
            f"select fleet, sum(k), list_unique(flatten(list(d))) from {_WEEKS_FLEETS} {_LEADING}",
            f"""select fleet, k, list_unique(flatten(d))
                from (select fleet, sum(k) k, list(d) d from {_WEEKS_FLEETS} {_LEADING}) order by 2 desc, 1""",
            f"""select fleet, sum(k), list_unique(flatten(list(d))) from {_WEEKS_FLEETS}
                and fleet in (select fleet from (select fleet, sum(k) from {_WEEKS_FLEETS} {_LEADING})) {_LEADING}""",
        ],
    ),
    Query(
        "riders",
        {"view": "fleets", "metrics": ["riders"], "granularity": "1d", **_WEEK},
        f"""select "time": time_bucket(interval 1 day, ended_at), riders: count(distinct rider) from {_WEEKS_RIDES}
            group by all order by all""",
        {"riders": DISTINCT},
        clickhouse=[
            f"select t, uniqCombined64Merge(14)(u) from {_WEEKS_FLEETS} group by 1 order by 1",
            f"select toStartOfDay(ended_at), uniqCombined64(14)(rider) from {_WEEKS_RIDES} group by 1 order by 1",
        ],
        duckdb=[
            f"select t, count(distinct x) from ({_WEEKS_RIDERS}) group by 1 order by 1",
            distinct_estimate(_WEEKS_RIDERS),
        ],
    ),
)

RIDES = Workload(
    name="rides",
    config={
        "datasets": {"rides": _DATASET},
        "views": {name: {"dataset": "rides", **view} for name, view in _VIEWS.items()},
        "batch": {"schedule": "manual"},
    },
    generate=generate,
    sent_columns=SENT_LINE,
    sent_time="epoch_ms(ended_at)",
    sent_format="csv, header false, quote '', escape ''",
    count={"view": "waits", "metrics": ["rides"]},
    schemas={"clickhouse": _CLICKHOUSE, "duckdb": _DUCKDB},
    queries=_QUERIES,
    scan=scan(
        """select zone, count(*) as rides, sum(amount) as fares, max(km) as farthest from {table}
           where rating <= 2 and note like '%late%' group by zone order by zone""",
        "rides",
    ),
)
