"""What a query should answer, computed by DuckDB from the raw flights."""

import re
from zoneinfo import ZoneInfo

from flightcheck.views import EVERY_VIEW, View
from harness.client import Json
from harness.oracle import Database, literal, select
from harness.rows import DISTINCT, QUANTILE, Bound, Row

UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "q": "quarter", "y": "year"}

# Each estimate, the start of the call that it estimates, and how close it must come.
ESTIMATES = {
    "approx_count_distinct(": ("count(distinct ", DISTINCT),
    "approx_quantile(": ("quantile_disc(", QUANTILE),
}


def bounds(request: Json) -> dict[str, Bound]:
    return {
        name: bound
        for name, sql in EVERY_VIEW[request["view"]].metrics.items()
        for call, (_, bound) in ESTIMATES.items()
        if call in sql
    }


def among(flights: range) -> str:
    """Return the condition for some places in the order of sending."""
    return f"seq >= {flights.start} and seq < {flights.stop}"


def answer(database: Database, request: Json, flights: str) -> list[Row]:
    """Answer a query over the flights that meet a condition."""
    view = EVERY_VIEW[request["view"]]
    keys = {"time": _bucket(request)} if "granularity" in request else {}
    keys |= {name: view.dimensions[name] for name in request.get("group_by", [])}
    metrics = {name: _exact(view.metrics[name]) for name in request.get("metrics", view.metrics)}
    columns = ", ".join(f'{sql} as "{name}"' for name, sql in (keys | metrics).items())
    conditions = [flights, *_conditions(view, request)]
    sql = f"select {columns} from flights where ({') and ('.join(conditions)}) group by all"
    if order := [*request.get("order_by", []), *keys]:
        sql += " order by " + ", ".join(
            f'"{name.removeprefix("-")}" {"desc" if name.startswith("-") else "asc"} nulls last' for name in order
        )
    if "limit" in request:
        sql += f" limit {request['limit']} offset {request.get('offset', 0)}"
    rows = select(database, sql)
    if "timezone" in request:
        for row in rows:
            row["time"] = row["time"].replace(tzinfo=ZoneInfo(request["timezone"]))
    return rows


def _exact(sql: str) -> str:
    for call, (exact, _) in ESTIMATES.items():
        sql = sql.replace(call, exact)
    return sql


def _bucket(request: Json) -> str:
    number, unit = re.findall(r"\d+|\D+", request["granularity"])
    local = "departed"
    if "timezone" in request:
        local = f"timezone({literal(request['timezone'])}, departed::timestamptz)"
    return f"time_bucket(interval '{number} {UNITS[unit]}', {local})"


def _conditions(view: View, request: Json) -> list[str]:
    conditions = [view.where]
    for key, operator in (("from", ">="), ("to", "<")):
        if key in request:
            conditions.append(f"departed {operator} timestamp {literal(request[key])}")
    for key, sign in (("filter", ""), ("filter_not", "not")):
        for name, values in request.get(key, {}).items():
            listed = [f"({view.dimensions[name]}) is not distinct from {literal(value)}" for value in values]
            conditions.append(f"{sign} ({' or '.join(listed) or 'false'})")
    return conditions
