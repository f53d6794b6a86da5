"""Web analytics: flat events over two weeks, with skewed dimensions, and one in fifty up to three days late."""

from collections.abc import Iterator, Sequence
from itertools import count

from benchmark.workload import Query, Workload
from harness.client import Json
from harness.rows import DISTINCT, QUANTILE

DAY_MS = 86_400_000


def _draws() -> Iterator[str]:
    """Yield SQL for independent numbers in [0, 1), each a pure function of an event's `seq`."""
    return (f"((hash((seq << 8) + {stream}) >> 11) / {2**53})" for stream in count())


def _generate(events: int) -> str:
    draws = _draws()

    def rank(size: int) -> str:
        """From 1 to size, with rank k about 1/k as likely as the first."""
        return f"floor(exp({next(draws)} * ln({size + 1})))::int"

    def numbered(prefix: str, size: int) -> str:
        return f"concat('{prefix}', {rank(size)} - 1)"

    def one_of(values: Sequence[str]) -> str:
        return f"list_extract({list(values)}, {rank(len(values))})"

    lateness = f"{next(draws)} * if({next(draws)} < 1 / 50, {3 * DAY_MS}, 2000)"
    arrival = f"seq / {events} * {14 * DAY_MS}"
    columns = {
        "ts": f"timestamp '2026-03-01' + to_milliseconds(round({arrival} - {lateness})::bigint)",
        "site": numbered("site-", 50),
        "event": one_of(["pageview", "click", "scroll", "signup", "purchase"]),
        "path": numbered("/docs/page-", 5000),
        "country": numbered("C", 60),
        "device": one_of(["mobile", "desktop", "tablet"]),
        "browser": one_of(["Chrome", "Safari", "Firefox", "Edge", "Opera", "Other"]),
        "user_id": f"concat('u', floor(1e6 * {next(draws)})::int)",
        "duration_ms": f"round(exp(3) * pow(exp(6), {next(draws)} * {next(draws)}))::bigint",
        "status": f"list_extract([200, 304, 404, 500], 1 + floor(4 * {next(draws)} ** 6)::int)::bigint",
        "revenue": f"if({next(draws)} < 1 / 20, floor(20000 * {next(draws)}) / 100, 0)",
    }
    listed = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
    return f"select seq, {listed} from range({events}) arrivals(seq)"


def _view(grain: str, dimensions: list[str], **metrics: str) -> Json:
    return {"dataset": "web", "grain": grain, "dimensions": dimensions, "metrics": {"events": "count(*)", **metrics}}


_FIELDS = dict.fromkeys(["site", "event", "path", "country", "device", "browser", "user_id"], "string")
_FIELDS |= {"duration_ms": "int", "status": "int", "revenue": "float"}

_WEEK = {"from": "2026-03-03T00:00:00Z", "to": "2026-03-10T00:00:00Z"}
_IN_WEEK = f"ts >= timestamp '{_WEEK['from']}' and ts < timestamp '{_WEEK['to']}'"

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
    generate=_generate,
    sent_columns="* exclude (seq) replace (strftime(ts, '%xT%X.%gZ') as ts)",
    count={"view": "traffic", "metrics": ["events"]},
    queries=(
        Query(
            "total",
            {"view": "traffic", "metrics": ["events", "total_revenue"]},
            "from events select events: count(), total_revenue: fsum(revenue)",
        ),
        Query(
            "hourly",
            {"view": "traffic", "metrics": ["events"], "granularity": "1h", "filter": {"site": ["site-3"]}, **_WEEK},
            f"""from events select "time": time_bucket(interval 1 hour, ts), events: count()
                where {_IN_WEEK} and site = 'site-3' group by all order by all""",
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
        ),
        Query(
            "top_pages",
            {"view": "pages", "metrics": ["events"], "group_by": ["path"], "order_by": ["-events"], "limit": 20},
            "from events select path, events: count() group by all order by count() desc, path limit 20",
        ),
        Query(
            "visitors",
            {"view": "pages", "metrics": ["visitors"], "granularity": "1d", "filter": {"site": ["site-0"]}},
            """from events select "time": time_bucket(interval 1 day, ts), visitors: count(distinct user_id)
               where site = 'site-0' group by all order by all""",
            {"visitors": DISTINCT},
        ),
        Query(
            "p95",
            {"view": "latency", "metrics": ["p95"], "group_by": ["site"], **_WEEK},
            f"""from events select site, p95: quantile_disc(duration_ms, 0.95)
                where {_IN_WEEK} group by all order by all""",
            {"p95": QUANTILE},
        ),
    ),
)
