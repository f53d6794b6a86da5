"""Web analytics: flat events over two weeks, with skewed dimensions, and one in fifty up to three days late."""

from benchmark.draws import DAY_MS, Draws
from benchmark.spellings import distinct_estimate, scan
from benchmark.workload import Query, Schema, View, Workload
from harness.client import Json
from harness.rows import DISTINCT, QUANTILE


def generate(events: int, days: int = 14) -> str:
    draw = Draws()

    def numbered(prefix: str, size: int) -> str:
        return f"concat('{prefix}', {draw.rank(size)} - 1)"

    def one_of(values: list[str]) -> str:
        return f"list_extract({values}, {draw.rank(len(values))})"

    lateness = f"{draw()} * if({draw()} < 1 / 50, {3 * DAY_MS}, 2000)"
    arrival = f"seq / {events} * {days * DAY_MS}"
    columns = {
        "ts": f"timestamp '2026-03-01' + to_milliseconds(round({arrival} - {lateness})::bigint)",
        "site": numbered("site-", 50),
        "event": one_of(["pageview", "click", "scroll", "signup", "purchase"]),
        "path": numbered("/docs/page-", 5000),
        "country": numbered("C", 60),
        "device": one_of(["mobile", "desktop", "tablet"]),
        "browser": one_of(["Chrome", "Safari", "Firefox", "Edge", "Opera", "Other"]),
        "user_id": f"concat('u', floor(1e6 * {draw()})::int)",
        "duration_ms": f"round(exp(3) * pow(exp(6), {draw()} * {draw()}))::bigint",
        "status": f"list_extract([200, 304, 404, 500], 1 + floor(4 * {draw()} ** 6)::int)::bigint",
        "revenue": f"if({draw()} < 1 / 20, floor(20000 * {draw()}) / 100, 0)",
    }
    listed = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
    return f"select seq, {listed} from range({events}) arrivals(seq)"


def _view(grain: str, dimensions: list[str], **metrics: str) -> Json:
    return {"dataset": "web", "grain": grain, "dimensions": dimensions, "metrics": {"events": "count(*)", **metrics}}


_FIELDS = dict.fromkeys(["site", "event", "path", "country", "device", "browser", "user_id"], "string")
_FIELDS |= {"duration_ms": "int", "status": "int", "revenue": "float"}
_SENT_TIME = "strftime(ts, '%xT%X.%gZ')"

_WEEK = {"from": "2026-03-03T00:00:00Z", "to": "2026-03-10T00:00:00Z"}
_IN_WEEK = f"ts >= timestamp '{_WEEK['from']}' and ts < timestamp '{_WEEK['to']}'"

_FROM_TO = "{0} >= '2026-03-03' and {0} < '2026-03-10'"
_ROW_IN_WEEK, _EVENT_IN_WEEK = _FROM_TO.format("t"), _FROM_TO.format("ts")
_HASHES = "select t, unnest(u) x from pages where site = 'site-0'"

_CLICKHOUSE = Schema(
    columns="""ts DateTime64(3, 'UTC'), site LowCardinality(String), event LowCardinality(String),
        path LowCardinality(String), country LowCardinality(String), device LowCardinality(String),
        browser LowCardinality(String), user_id String, duration_ms Int64, status Int64, revenue Float64""",
    insert="insert into events from infile {file} format JSONEachRow",
    insert_csv="insert into events from infile {file} format CSVWithNames",
    views={
        "traffic": View(
            """toStartOfHour(ts) t, site, country, device, sumSimpleState(toUInt64(1)) n,
               sumSimpleState(revenue) r, sumSimpleState(duration_ms) d""",
            order="site, device, t, country",
        ),
        "pages": View(
            "toStartOfDay(ts) t, site, path, sumSimpleState(toUInt64(1)) n, uniqCombined64State(14)(user_id) u",
            order="site, t, path",
        ),
        "latency": View(
            """toStartOfFiveMinutes(ts) t, site, status, sumSimpleState(toUInt64(1)) n,
               quantileBFloat16State(0.95)(duration_ms) p""",
            order="t, site, status",
        ),
    },
)

# DuckDB cannot store the state of a sketch, so its views hold lists.
_DUCKDB = Schema(
    columns="""ts timestamp, site text, event text, path text, country text, device text, browser text,
        user_id text, duration_ms bigint, status bigint, revenue double""",
    insert="""insert into {table} from read_json({file}, format = {layout}, columns = {{ts: timestamp, site: text,
        event: text, path: text, country: text, device: text, browser: text, user_id: text, duration_ms: bigint,
        status: bigint, revenue: double}})""",
    insert_csv="copy {table} from {file} (format csv, header, auto_detect false, delimiter {delimiter})",
    views={
        "traffic": View(
            "date_trunc('hour', ts) t, site, country, device, count() n, sum(revenue) r, sum(duration_ms)::bigint d",
            order="site, device, t, country",
        ),
        "pages": View("date_trunc('day', ts) t, site, path, count() n, list(hash(user_id)) u", order="site, t, path"),
        "latency": View(
            "time_bucket(interval 5 minute, ts) t, site, status, count() n, list(duration_ms) p",
            order="t, site, status",
        ),
    },
)

WEB = Workload(
    name="web",
    config={
        "datasets": {"web": {"time": "ts", "fields": _FIELDS}},
        "views": {
            "traffic": _view(
                "1h", ["site", "country", "device"], total_revenue="sum(revenue)", mean_ms="avg(duration_ms)"
            ),
            "pages": _view("1d", ["site", "path"], visitors="approx_count_distinct(user_id)"),
            "latency": _view("5m", ["site", "status"], p95="approx_quantile(duration_ms, 0.95)"),
        },
        "batch": {"schedule": "manual"},
    },
    generate=generate,
    sent_columns=f"* exclude (seq) replace ({_SENT_TIME} as ts)",
    sent_time=_SENT_TIME,
    count={"view": "traffic", "metrics": ["events"]},
    schemas={"clickhouse": _CLICKHOUSE, "duckdb": _DUCKDB},
    queries=(
        Query(
            "total",
            {"view": "traffic", "metrics": ["events", "total_revenue"]},
            "from events select events: count(), total_revenue: fsum(revenue)",
            both=["select sum(n), sum(r) from traffic", "select count(), sum(revenue) from events"],
        ),
        Query(
            "hourly",
            {"view": "traffic", "metrics": ["events"], "granularity": "1h", "filter": {"site": ["site-3"]}, **_WEEK},
            f"""from events select "time": time_bucket(interval 1 hour, ts), events: count()
                where {_IN_WEEK} and site = 'site-3' group by all order by all""",
            both=[f"select t, sum(n) from traffic where site = 'site-3' and {_ROW_IN_WEEK} group by 1 order by 1"],
        ),
        Query(
            "countries",
            {
                "view": "traffic",
                "metrics": ["events", "total_revenue", "mean_ms"],
                "group_by": ["country"],
                "filter": {"device": ["mobile"]},
                "order_by": ["-events"],
                "limit": 10,
            },
            """from events select country, events: count(), total_revenue: fsum(revenue), mean_ms: avg(duration_ms)
               where device = 'mobile' group by all order by count() desc, country limit 10""",
            both=[
                """select country, sum(n), sum(r), sum(d) / sum(n) from traffic where device = 'mobile'
                   group by 1 order by 2 desc, 1 limit 10"""
            ],
        ),
        Query(
            "top_pages",
            {"view": "pages", "metrics": ["events"], "group_by": ["path"], "order_by": ["-events"], "limit": 20},
            "from events select path, events: count() group by all order by count() desc, path limit 20",
            both=[
                "select path, sum(n) from pages group by 1 order by 2 desc, 1 limit 20",
                "select path, count() from events group by 1 order by 2 desc, 1 limit 20",
            ],
        ),
        Query(
            "visitors",
            {"view": "pages", "metrics": ["visitors"], "granularity": "1d", "filter": {"site": ["site-0"]}},
            """from events select "time": time_bucket(interval 1 day, ts), visitors: count(distinct user_id)
               where site = 'site-0' group by all order by all""",
            {"visitors": DISTINCT},
            clickhouse=[
                "select t, uniqCombined64Merge(14)(u) from pages where site = 'site-0' group by 1 order by 1",
                """select toStartOfDay(ts), uniqCombined64(14)(user_id) from events where site = 'site-0'
                   group by 1 order by 1""",
            ],
            duckdb=[
                f"select t, count(distinct x) from ({_HASHES}) group by 1 order by 1",
                distinct_estimate(_HASHES),
            ],
        ),
        Query(
            "p95",
            {"view": "latency", "metrics": ["p95"], "group_by": ["site"], **_WEEK},
            f"""from events select site, p95: quantile_disc(duration_ms, 0.95)
                where {_IN_WEEK} group by all order by all""",
            {"p95": QUANTILE},
            clickhouse=[
                f"select site, quantileBFloat16Merge(0.95)(p) from latency where {_ROW_IN_WEEK} group by 1 order by 1",
                f"""select site, quantileBFloat16(0.95)(duration_ms) from events where {_EVENT_IN_WEEK}
                    group by 1 order by 1""",
            ],
            duckdb=[
                f"""select site, quantile_disc(x, 0.95)
                    from (select site, unnest(p) x from latency where {_ROW_IN_WEEK}) group by 1 order by 1""",
                f"""select site, approx_quantile(duration_ms, 0.95) from events where {_EVENT_IN_WEEK}
                    group by 1 order by 1""",
                f"""select site, min(x) from (
                      select site, x, sum(n) over (partition by site order by x) / sum(n) over (partition by site) share
                      from (select site, duration_ms x, count() n from events where {_EVENT_IN_WEEK} group by all)
                    ) where share >= 0.95 group by 1 order by 1""",
            ],
        ),
    ),
    scan=scan(
        """select browser, count(*) as events, avg(duration_ms) as mean_ms from {table} where status = 500
           group by browser order by browser""",
        "web",
    ),
)
