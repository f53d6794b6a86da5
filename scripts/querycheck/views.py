"""Views: fixed grains and kinds of dimension, with random expressions and metrics."""

from dataclasses import dataclass
from random import Random

from harness.client import Json
from harness.oracle import Database
from querycheck import metrics
from querycheck.clock import Period, periods
from querycheck.dialect import for_duckdb, for_millrace
from querycheck.expressions import EVENT, Expressions, Scope, Type, lookup
from querycheck.metrics import Metric


@dataclass(frozen=True)
class Term:
    """An expression and its type."""

    sql: str
    type: Type


def scope_of(terms: list[Term]) -> Scope:
    return {term.type: [each.sql for each in terms if each.type is term.type] for term in terms}


# The name of the dimension that unnests a list.
ITEM = "item"


@dataclass(frozen=True)
class View:
    """`unnests` is the list that ITEM comes from, if any; ITEM is not among `dimensions`."""

    name: str
    grain: Period
    where: str
    dimensions: dict[str, Term]
    unnests: str
    metrics: dict[str, Metric]

    def config(self) -> Json:
        dimensions = {name: for_millrace(term.sql) for name, term in self.dimensions.items()}
        dimensions |= {ITEM: f"unnest({self.unnests})"} if self.unnests else {}
        return {
            "dataset": "events",
            "grain": str(self.grain),
            "dimensions": [name if name == sql else {name: sql} for name, sql in dimensions.items()],
            "metrics": {name: for_millrace(metric.sql) for name, metric in self.metrics.items()},
        } | ({"where": for_millrace(self.where)} if self.where else {})

    def load(self, database: Database) -> None:
        """Give DuckDB the view's raw events with their dimensions, and in NAME_items a row for each item."""
        derived = "".join(f", {term.sql} as {name}" for name, term in self.dimensions.items() if name != term.sql)
        events = f"select *, epoch_us(ts) as micros{derived} from events where {self.where or 'true'}"
        database.execute(for_duckdb(f"create or replace table {self.name} as {events}"))
        if self.unnests:
            items = f"select *, unnest({self.unnests}) as {ITEM} from {self.name}"
            database.execute(f"create or replace table {self.name}_items as {items}")


def generate(random: Random) -> list[View]:
    draw = Expressions(random, EVENT)
    field_types = {EVENT[each][-1] if each is Type.TIME else EVENT[each][0]: each for each in Type}
    shapes = [
        ("kind ok", "", ""),
        ("kind n", "kind is distinct from 'b'", ""),
        ("big vast", "", ""),
        ("ok price", f"({draw.condition()} or n > 0)", ""),
        ("money f seen", "", ""),
        ("kind", "", "tags"),
        ("ok", "n is not null", "string_split(lower(note), ' ')"),
        ("n", "", ""),
    ]
    grains = periods("1s 1m 5m 15m 30m 1h 6h 1d")
    random.shuffle(grains)
    views = []
    for number, ((fields, where, unnests), grain) in enumerate(zip(shapes, grains, strict=True)):
        dimensions = {name: Term(name, field_types[name]) for name in fields.split()}
        derived = draw.scalar_type()
        dimensions["derived"] = Term(draw.of(derived, 2), derived)
        if "kind" in dimensions:
            dimensions["tier"] = Term(lookup("kind", "tier"), Type.TEXT)
        chosen = [Metric("count(*)", Type.INT, counts=True), metrics.arithmetic(draw), metrics.arithmetic(draw)]
        chosen += [metrics.aggregate(draw, name) for name in (*metrics.AGGREGATES, "sum", "sum")]
        named = {f"m{place}": metric for place, metric in enumerate(chosen)}
        views.append(View(f"view{number}", grain, where, dimensions, unnests, named))
    return views
