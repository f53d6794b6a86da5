"""A generated query, and whether an answer to it is right."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from harness import rows
from harness.client import Json
from harness.failure import CheckError
from harness.rows import Row
from querycheck.clock import local
from querycheck.metrics import Accuracy, Metric

_BOUNDS = {Accuracy.DISTINCT: rows.DISTINCT, Accuracy.QUANTILE: rows.QUANTILE}
# Small floats that cancel leave rounding errors that are large beside the result.
_RESIDUE = 1e-8


@dataclass(frozen=True)
class Case:
    """A request, and DuckDB's SQL for it. With a zone, that SQL gives `time` in microseconds."""

    kind: str
    request: Json
    oracle: str
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    zone: ZoneInfo | None = None
    may_fail: bool = False

    @property
    def path(self) -> str:
        return "/v1/sql" if "sql" in self.request else "/v1/query"

    def check(self, got: list[Row], truth: list[Row]) -> None:
        """Fail unless the server's rows are DuckDB's."""
        expected = [{name: self._as_served(name, value) for name, value in row.items()} for row in truth]
        for row, right in zip(got, expected, strict=False):
            for name, metric in self.metrics.items():
                if row.get(name) is not None and right[name] is not None and _allowed(metric, row[name], right[name]):
                    right[name] = row[name]
        bounds = {name: _BOUNDS[each.accuracy] for name, each in self.metrics.items() if each.accuracy in _BOUNDS}
        rows.compare("against DuckDB", got, expected, bounds)

    def check_twin(self, viewed: list[Row], scanned: list[Row]) -> None:
        """Fail unless a view and a scan agree, in their estimates too. Two datasets draw different samples."""

        def comparable(name: str, value: Any) -> Any:
            accuracy = self.metrics[name].accuracy if name in self.metrics else Accuracy.EXACT
            if value is not None and accuracy is Accuracy.SAMPLE:
                return len(value)
            if value is not None and accuracy is Accuracy.ROUNDED:
                return float(value) + _RESIDUE / rows.FLOAT_ERROR  # so that a residue passes
            return value

        got, expected = ([{n: comparable(n, v) for n, v in row.items()} for row in side] for side in (viewed, scanned))
        rows.compare("a view against a scan", got, expected, {})

    def _as_served(self, name: str, value: Any) -> Any:
        if self.zone and name == "time":
            return local(value, self.zone)
        return value.isoformat() if type(value) is date else value


def _allowed(metric: Metric, got: Any, truth: Any) -> bool:
    if metric.accuracy is Accuracy.SAMPLE:
        drawn = Counter(_like(truth[0], value) for value in got)
        if len(got) != min(metric.sample_size, len(truth)) or not drawn <= Counter(truth):
            raise CheckError(f"{got} is no sample of {metric.sample_size} from {truth}")
        return True
    return metric.accuracy is Accuracy.ROUNDED and abs(float(got) - float(truth)) < _RESIDUE


def _like(model: Any, value: Any) -> Any:
    """Read a JSON value as the type of one of DuckDB's."""
    if isinstance(model, datetime):
        return datetime.fromisoformat(value).replace(tzinfo=None)
    return float(value) if isinstance(model, float) and isinstance(value, int | Decimal) else value
