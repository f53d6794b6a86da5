"""Compares an answer with the right one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from harness.failure import CheckError, expect

Row = dict[str, Any]

FLOAT_ERROR = 1e-9


@dataclass(frozen=True)
class Bound:
    """How far the values of an approximate column may be from the truth, relative to it."""

    each: float
    standard_error: float = math.inf
    exact_up_to: float = 0


# A distinct count promises a standard error, so one value may be four of them away.
DISTINCT = Bound(each=0.04, standard_error=0.01, exact_up_to=100)
QUANTILE = Bound(each=0.01)


def compare(what: str, got: Sequence[Row], expected: Sequence[Row], bounds: Mapping[str, Bound]) -> None:
    """Fail unless the rows agree, in order. Columns without a bound are exact, but for a float's last digits."""
    expect(f"{what}: the number of rows", len(got), len(expected))
    for number, (row, truth) in enumerate(zip(got, expected, strict=True), start=1):
        expect(f"{what}: the list of columns", sorted(row), sorted(truth))
        for column, value in truth.items():
            if not _agrees(row[column], value, bounds.get(column)):
                raise CheckError(f"{what}: row {number} differs in {column}:\n  got      {row}\n  expected {truth}")
    for column, bound in bounds.items():
        pairs = [(row.get(column), truth.get(column)) for row, truth in zip(got, expected, strict=True)]
        errors = [float(a) / float(b) - 1 for a, b in pairs if a is not None and b and b > bound.exact_up_to]
        _check_spread(f"{what}: {column}", errors, bound.standard_error)


def _agrees(got: Any, expected: Any, bound: Bound | None) -> bool:
    if isinstance(expected, datetime):
        return isinstance(got, str) and _same_time(datetime.fromisoformat(got), expected)
    if not (_is_number(got) and _is_number(expected)):
        return type(got) is type(expected) and bool(got == expected)
    if bound and abs(expected) > bound.exact_up_to:
        return abs(float(got) / float(expected) - 1) <= bound.each + FLOAT_ERROR
    if isinstance(expected, float):
        return math.isclose(got, expected, rel_tol=FLOAT_ERROR)
    return bool(got == expected)


def _is_number(value: object) -> bool:
    return type(value) in (int, float, Decimal)


def _same_time(got: datetime, expected: datetime) -> bool:
    """Compare offsets too. A time from DuckDB that has no zone is in UTC."""
    return got.isoformat() == expected.replace(tzinfo=expected.tzinfo or UTC).isoformat()


def _check_spread(what: str, errors: Sequence[float], standard_error: float) -> None:
    if not errors:
        return
    measured = math.sqrt(sum(error**2 for error in errors) / len(errors))
    # Measured on n values, a standard error is itself uncertain by 1 / sqrt(2n).
    if measured > standard_error * (1 + 4 / math.sqrt(2 * len(errors))):
        raise CheckError(f"{what} has a standard error of {measured:.2%} over {len(errors)} rows")
