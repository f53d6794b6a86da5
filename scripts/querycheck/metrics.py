"""Random aggregates, and arithmetic over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from querycheck.dialect import divide, either, finite
from querycheck.expressions import NUMBERS, SMALL_NUMBERS, Expressions, Type


class Accuracy(Enum):
    """How an answer relates to DuckDB's."""

    EXACT = auto()
    ROUNDED = auto()  # floats, added up in another order
    DISTINCT = auto()
    QUANTILE = auto()
    SAMPLE = auto()  # DuckDB lists all that may be drawn


@dataclass(frozen=True)
class Metric:
    """An expression over aggregates. Only an exact one can decide which rows there are, or their order."""

    sql: str
    type: Type
    accuracy: Accuracy = Accuracy.EXACT
    counts: bool = False
    sample_size: int = 0

    @property
    def exact(self) -> bool:
        return self.accuracy is Accuracy.EXACT


AGGREGATES = (
    *("count(*)", "count", "count distinct", "sum", "avg", "min", "max", "arg_min", "arg_max", "sample"),
    *("variance", "stddev", "var_pop", "stddev_pop", "approx_count_distinct", "approx_quantile"),
)


def random_metric(draw: Expressions) -> Metric:
    if draw.random.random() < 0.2:
        return arithmetic(draw)
    return aggregate(draw, draw.random.choice([*AGGREGATES, "count(*)", "sum", "sum"]))


def aggregate(draw: Expressions, name: str, types: Sequence[Type] = NUMBERS) -> Metric:
    """Apply an aggregate to a random argument, which has one of the types if it must be a number."""
    random = draw.random
    condition = draw.condition() if random.random() < 0.3 else ""
    only = f" filter (where {condition})" if condition else ""
    if name in ("sum", "avg", "approx_quantile"):
        of = random.choice([each for each in types if each in draw.scope] or [Type.INT])
    elif name.startswith(("var", "stddev")):
        of = random.choice([each for each in SMALL_NUMBERS if each in draw.scope])
    else:
        of = draw.scalar_type()
    x = draw.of(of, random.choice([0, 0, 1, 2]))
    if name.endswith("distinct") and Type.LIST in draw.scope and random.random() < 0.4:
        x = random.choice(["id", "seq"])  # enough values for an estimate

    def where(*needed: str) -> str:
        return f" filter (where {' and '.join([*(f'{each} is not null' for each in needed), condition or 'true'])})"

    match name:
        case "count(*)":
            return Metric(f"count(*){only}", Type.INT, counts=True)
        case "count":
            return Metric(f"count({x}){only}", Type.INT, counts=True)
        case "count distinct":
            return Metric(f"count(distinct {x}){only}", Type.INT, counts=True)
        case "min" | "max":
            return Metric(f"{name}({x}){only}", of)
        case "sum" if of not in (Type.FLOAT, Type.VAST):
            return Metric(f"sum({x}){only}", of)
        case "arg_min" | "arg_max":
            by = draw.of(draw.scalar_type(), 0)
            first = f"first({x} order by {by} {'asc' if name == 'arg_min' else 'desc'}, {x}){where(x, by)}"
            return Metric(either(f"{name}({x}, {by}){only}", first), of)
        case "sample":
            size = random.choice([1, 3, 50])
            sql = either(f"sample({x}, {size}){only}", f"list({x}){where(x)}")
            return Metric(sql, Type.LIST, Accuracy.SAMPLE, sample_size=size)
        case "approx_count_distinct":
            sql = either(f"{name}({x})", f"count(distinct {x})") + only
            return Metric(sql, Type.INT, Accuracy.DISTINCT, counts=True)
        case "approx_quantile":
            rank = random.choice([0, 0.25, 0.5, 0.9, 0.99, 1])
            return Metric(f"{either(name, 'quantile_disc')}({x}, {rank}){only}", of, Accuracy.QUANTILE)
        # With mixed signs, what is left of such floats would depend on the order of adding.
        case "sum" if of is Type.VAST:
            return Metric(finite(f"sum(abs({x})){only}"), of, Accuracy.ROUNDED)
        case "avg" if of is Type.VAST:
            # A mean is finite even where the sum that DuckDB would take is not.
            scaled = f"(avg(abs({x}) / 65536){only} * 65536)"
            return Metric(either(f"avg(abs({x})){only}", scaled), of, Accuracy.ROUNDED)
        case _:
            return Metric(f"{name}({x}){only}", Type.FLOAT, Accuracy.ROUNDED)


def arithmetic(draw: Expressions) -> Metric:
    """Combine two aggregates. Over no events, the result is 0 if both count and else null."""
    a, b = (aggregate(draw, draw.random.choice(["count(*)", "count distinct", "sum"]), [Type.INT]) for _ in range(2))
    if draw.random.random() < 0.5:
        return Metric(divide(a.sql, b.sql), Type.FLOAT)
    return Metric(f"({a.sql} {draw.random.choice('+-')} {b.sql})", Type.INT, counts=a.counts and b.counts)
