"""Random SQL. DuckDB gets the same text, with the order that the manual promises written out."""

from collections.abc import Sequence
from random import Random

from querycheck import data, metrics
from querycheck.case import Case
from querycheck.clock import HOUR, local, reading
from querycheck.dialect import either, for_duckdb, for_millrace
from querycheck.expressions import EVENT, SMALL_NUMBERS, Expressions, Type
from querycheck.metrics import Metric
from querycheck.stage import Stage
from querycheck.views import ITEM, Term, scope_of

# Each is constant within some grains and not within others.
_TIME_GROUPS = [
    "date_trunc({'second'|'minute'|'hour'|'day'|'week'|'month'|'year'}, ts)",
    "time_bucket(interval {'5 minutes'|'20 minutes'|'45 minutes'|'2 hours'|'1 day'|'1 week'|'3 months'}, ts)",
    "time_bucket(interval {'1 hour'|'1 day'}, ts, {interval '10 minutes'|timestamp '2001-01-01 06:00'})",
    "{year|month|day|hour|minute|second|isodow|week|dayname|last_day}(ts)",
    "extract({hour|dow|doy|epoch} from ts)",
    "ts::date",
    "strftime(ts, {'%Y-%m-%d'|'%H'|'%H:%M'})",
    "{hour|day}(ts at time zone 'UTC' at time zone {'Asia/Kathmandu'|'Europe/Berlin'})",
    "date_trunc('day', ts + interval {'30 minutes'|'6 hours'})",
]
_TIME_TESTS = [
    "hour(ts) {<|=|>=} {1|6|23}",
    "minute(ts) < {15|20}",
    "ts::date {=|<>|<=|>} {date '2018-03-11'|'2018-11-04'|date '1969-12-31'}",
    "date_trunc({'hour'|'day'}, ts) {<|>=|<>} {time}",
    "(ts < {time} or ts >= {time})",
    "ts {not between|between} {time} and {time}",
    "ts {<|<=|>|>=} date {'2018-03-25'|'1970-01-01'}",
    "ts >= {time} - interval '1 day'",
]
# These fail on some events.
_RISKS = [
    *("big {+|-|*} n", "{-|abs}(big)", "big::{integer|smallint}", "vast::bigint", "n::tinyint", "money * money"),
    *("{kind|note}::bigint", "money::decimal(9,2)", "price::decimal(4,2)", "money + money", "note::date"),
    *("case when n > 0 then big - n else big + 1 end", "case when note = '12' then note::bigint end"),
]
_INVALID = [
    "select kind, n, count(*) from events group by kind",
    "select kind, count(*) from events",
    "select count(*) from events where {sum|max}(n) > 0",
    "select {sum|max}(count(*)) from events",
    "select {sum|avg|stddev}({kind|tags}) from events",
    "select count(*) from events where {absent|events2.n} = 1",
    "select kind, count(*) from events group by {2|3|0}",
    "select kind from events order by {2|0}",
    "select kind from events group by kind {having|order by} n > 0",
    "select n from (select kind from events)",
    "select kind {+|*} 1 from events",
    "select count(*) from events where ts > {'soon'|'2018-02-30'}",
    "select kind from events limit -1",
]


def shaped_for_a_view(random: Random, stage: Stage) -> Case:
    """Ask what a view has, or nearly."""
    view = random.choice(stage.views)
    terms = list(view.dimensions.values())
    source = "events"
    if view.unnests and random.random() < 0.7:
        source = f"(select *, unnest({view.unnests}) as {ITEM} from events)"
        terms.append(Term(ITEM, Type.TEXT))
    draw = Expressions(random, scope_of(terms))
    conditions = [view.where] if view.where and random.random() < 0.9 else []
    groups = [draw.of(draw.scalar_type(), random.choice([0, 0, 1])) for _ in range(random.choice([0, 1, 1, 2]))]
    if random.random() < 0.5:
        groups.insert(0, draw.expand(random.choice(_TIME_GROUPS), 0))
    chosen = random.sample(list(view.metrics.values()), random.randint(1, 3))
    return _case("sql for a view", *_grouped(draw, source, conditions + _conditions(draw), groups, chosen))


def grouped(random: Random, _: Stage) -> Case:
    draw = Expressions(random, EVENT)
    groups = [draw.of(draw.scalar_type(), random.randint(0, 2)) for _ in range(random.choice([0, 1, 1, 2]))]
    chosen = [metrics.random_metric(draw) for _ in range(random.randint(0 if groups else 1, 3))]
    return _case("sql groups", *_grouped(draw, "events", _conditions(draw), groups, chosen))


def distinct(random: Random, stage: Stage) -> Case:
    scope = random.choice([EVENT, scope_of(list(random.choice(stage.views).dimensions.values()))])
    draw = Expressions(random, scope)
    columns = [draw.of(draw.scalar_type(), random.randint(0, 2)) for _ in range(random.randint(1, 2))]
    tail = _where(_conditions(draw))
    if scope is EVENT and random.random() < 0.3:
        columns, tail = ["count(*)", "min(ok)"], f"{tail} group by {', '.join(columns)}"
    order = f" order by all {random.choice(['', 'desc', 'nulls first'])}"
    return _case("sql distinct", f"select distinct {_aliased(columns, 'c')} from events{tail}{order}{_page(random)}")


def plain_rows(random: Random, _: Stage) -> Case:
    draw = Expressions(random, EVENT)
    columns = _aliased([draw.of(random.choice(list(Type)), random.randint(0, 3)) for _ in range(3)], "c")
    keys = [random.choice(["ts", "ts", "c0", draw.of(draw.scalar_type(), 1)]) + _direction(random), "seq"]
    match random.randrange(6):
        case 0:
            columns, order = "*", f" order by ts{_direction(random)}, seq"
        case 1:  # events of one instant may come in any order, so show only that
            columns, order = "ts", random.choice([either("", " order by ts"), " order by ts desc"])
        case _:
            order = f" order by {', '.join(keys)}"
    page = _page(random) or " limit 60"
    return _case("sql rows", f"select {columns} from events{_where(_conditions(draw))}{order}{page}")


def subquery(random: Random, stage: Stage) -> Case:
    view = random.choice(stage.views)
    if random.random() < 0.6:
        terms = random.sample(list(view.dimensions.values()), 2)
        keys = len(terms)
        exact = [metric for metric in view.metrics.values() if metric.exact]
        terms += [Term(metric.sql, metric.type) for metric in (exact[0], random.choice(exact))]
        conditions = [view.where] * bool(view.where) + _time_range(random)
        tail = f"{_where(conditions)} group by 1, {keys}"
        tail += " order by 3 desc, 1, 2 limit 15" if random.random() < 0.3 else ""
    else:
        inner = Expressions(random, EVENT)
        terms = [Term(inner.of(of, 1), of) for of in (Type.INT, inner.scalar_type(), inner.scalar_type())]
        tail = _where(_conditions(inner))
        match random.randrange(3):
            case 0:
                terms.append(Term(f"unnest({inner.of(Type.LIST, random.randint(0, 1))})", Type.TEXT))
            case 1:
                tail += f" order by ts{_direction(random)}, seq limit 200"
    source = f"(select {_aliased([term.sql for term in terms], 'c')} from events{tail})"
    draw = Expressions(random, scope_of([Term(f"c{place}", term.type) for place, term in enumerate(terms)]))
    groups = [draw.of(draw.scalar_type(), random.randint(0, 1)) for _ in range(random.randint(0, 1))]
    chosen = [metrics.random_metric(draw) for _ in range(random.randint(1, 2))]
    conditions = [draw.condition()] if random.random() < 0.4 else []
    return _case("sql subquery", *_grouped(draw, source, conditions, groups, chosen))


def risky(random: Random, _: Stage) -> Case:
    """Aggregate what may overflow or fail to cast, over so few events that it often does not."""
    draw = Expressions(random, EVENT)
    first = random.randrange(data.EVENTS // 2)
    events = f"seq between {first} and {first + random.choice([0, 2, 10])}"
    sql = f"select max({draw.expand(random.choice(_RISKS), 0)}) as a from events where {events}"
    return _case(
        "sql errors", draw.expand(random.choice(_INVALID), 0) if random.random() < 0.25 else sql, may_fail=True
    )


def _case(kind: str, sql: str, columns: dict[str, Metric] | None = None, *, may_fail: bool = False) -> Case:
    return Case(kind, {"sql": for_millrace(sql)}, for_duckdb(sql), columns or {}, may_fail=may_fail)


def _grouped(
    draw: Expressions, source: str, conditions: list[str], groups: list[str], chosen: list[Metric]
) -> tuple[str, dict[str, Metric]]:
    random = draw.random
    named = {f"a{place}": metric for place, metric in enumerate(chosen)}
    aliases = [f"g{place}" for place in range(len(groups))]
    columns = ", ".join(filter(None, [_aliased(groups, "g"), _aliased([metric.sql for metric in chosen], "a")]))
    sql = f"select {columns} from {source}{_where(conditions)}"
    if groups:
        positions = [str(place + 1) for place in range(len(groups))]
        sql += f" group by {', '.join(random.choice([groups, aliases, positions, ['all']]))}"
    exact = {name: metric for name, metric in named.items() if metric.exact}
    terms = [Term(random.choice([name, each.sql]), each.type) for name, each in exact.items()]
    terms = [Term("count(*)", Type.INT), *(term for term in terms if term.type in [*SMALL_NUMBERS, Type.TEXT])]
    after = Expressions(random, scope_of(terms))
    if random.random() < 0.25:
        sql += f" having {after.of(Type.BOOL, 1)}"
    if not groups:
        return sql, named
    keys = random.sample([*aliases, *exact, after.expand("(count(*) % {2|3})", 0)], random.choice([0, 1, 1, 2]))
    keys = [key + _direction(random) for key in keys]
    order = either(f" order by {', '.join(keys)}" if keys else "", f" order by {', '.join(keys + aliases)}")
    return sql + order + _page(random), named


def _conditions(draw: Expressions) -> list[str]:
    conditions = _time_range(draw.random)
    if draw.random.random() < 0.2:
        conditions.append(draw.expand(draw.random.choice(_TIME_TESTS), 0))
    if draw.random.random() < 0.5:
        conditions.append(draw.condition())
    draw.random.shuffle(conditions)
    return conditions


def _time_range(random: Random) -> list[str]:
    conditions = []
    ends = sorted(data.random_time(random) for _ in range(2))
    for at, tests in zip(ends, ([(">=", "<="), (">", "<")], [("<", ">"), ("<=", ">=")]), strict=True):
        if random.random() < 0.45:
            exact = at - at % HOUR if random.random() < 0.4 else at
            plain = f"'{reading(exact)}'"
            zoned = either(f"'{local(exact, random.choice(data.ZONES)).isoformat()}'", plain)
            bound = random.choice([plain, f"timestamp {plain}", zoned])
            test, mirrored = random.choice(tests)
            conditions.append(f"ts {test} {bound}" if random.random() < 0.8 else f"{bound} {mirrored} ts")
    return conditions


def _where(conditions: Sequence[str]) -> str:
    return f" where {' and '.join(conditions)}" if conditions else ""


def _aliased(columns: Sequence[str], prefix: str) -> str:
    return ", ".join(f"{column} as {prefix}{place}" for place, column in enumerate(columns))


def _direction(random: Random) -> str:
    return random.choice(["", " asc", " desc", " desc"]) + random.choice(["", "", " nulls first", " nulls last"])


def _page(random: Random) -> str:
    if random.random() < 0.6:
        return ""
    return f" limit {random.randint(0, 30)}" + (f" offset {random.randint(0, 5)}" if random.random() < 0.3 else "")
