"""Random queries of a view, and the SQL over raw events that says what each means."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from random import Random
from typing import Any

from harness.client import Json
from harness.oracle import literal
from querycheck import window
from querycheck.case import Case
from querycheck.dialect import divide, finite, for_duckdb, for_millrace
from querycheck.expressions import NUMBERS, SMALL_NUMBERS, Expressions, Type
from querycheck.metrics import Accuracy, Metric
from querycheck.stage import Stage
from querycheck.views import ITEM, Term, View, scope_of

# A difference needs more room than its operands.
_WIDER = {Type.BIG: "::hugeint", Type.MONEY: "::decimal(38,4)"}


def generate(random: Random, stage: Stage) -> Case:
    return _Query(random, stage, random.choice(stage.views)).case()


class _Query:
    """Draws a request's keys one by one, and builds the oracle's SQL beside them."""

    def __init__(self, random: Random, stage: Stage, view: View) -> None:
        self.random = random
        self.stage = stage
        self.view = view
        self.window = window.generate(random, view.grain)
        self.types = {name: term.type for name, term in view.dimensions.items()}
        self.types |= {ITEM: Type.TEXT} if view.unnests else {}
        self.groups = random.sample(list(self.types), random.choice([0, 1, 1, 1, 2]))
        self.request: Json = {"view": view.name, "group_by": self.groups} | self.window.request
        usable = [name for name, metric in view.metrics.items() if not self.window.earlier or _subtractable(metric)]
        self.shown = usable
        if self.window.earlier or random.random() < 0.97:
            self.shown = self.request["metrics"] = random.sample(usable, random.randint(1, 4))
        # Having may test a metric that is not shown.
        self.metrics = {name: view.metrics[name] for name in [*self.shown, "m0"]}
        self.source = self._choose_filters()

    def case(self) -> Case:
        random, timed = self.random, ["time"] if self.window.buckets else []
        columns = {name: metric for name in self.shown for name, metric in self._columns(name).items()}
        exact = [name for name, metric in columns.items() if metric.exact]
        order = []
        if random.random() < 0.5:
            keys = random.sample([*exact, *self.groups], min(random.randint(1, 2), len(exact + self.groups)))
            order = self.request["order_by"] = [random.choice(["", "-"]) + key for key in keys]
        having = self._choose_having({name: columns[name].type for name in exact})
        rows = self._rows(timed=bool(timed))
        if self.groups and (order or self.shown[0] in exact) and random.random() < 0.3:
            self.request["top"] = random.randint(1, 4)
            ranking = _order_by([*(order or ["-" + self.shown[0]]), *self.groups])
            candidates = f"{self._derive(self._rows(timed=False))} where {'true' if timed else having}"
            leaders = f"from {candidates} {ranking} limit {self.request['top']}"
            same = " and ".join(f"a.{name} is not distinct from b.{name}" for name in self.groups)
            rows = f"(select a.* from {rows} a semi join ({leaders}) b on {same})"
        elif timed and random.random() < 0.2:
            order = self.request["order_by"] = [*order, "-time"]
        sql = f"select {', '.join([*timed, *self.groups, *columns])} from {self._derive(self._fill(rows))}"
        sql += f" where {having} {_order_by([*order, *timed, *self.groups])}"
        for key, chance, most in (("limit", 0.3, 20), ("offset", 0.1, 3)):
            if (timed or self.groups) and random.random() < chance:
                self.request[key] = random.randint(1, most)
                sql += f" {key} {self.request[key]}"
        return Case("rest", self.request, for_duckdb(sql), columns, self.window.zone)

    def _choose_having(self, exact: dict[str, Type]) -> str:
        if self.random.random() < 0.75:
            return "true"
        terms = [Term(name, of) for name, of in exact.items() if of in SMALL_NUMBERS]
        terms += [Term("m0", Type.INT), *(Term(name, self.types[name]) for name in self.groups)]
        having = Expressions(self.random, scope_of(terms)).of(Type.BOOL, 1)
        self.request["having"] = for_millrace(having)
        return having

    def _choose_filters(self) -> str:
        """Return the events that pass, as the end of a statement to which conditions can be added."""
        random, name = self.random, self.view.name
        conditions: list[str] = []
        on_items, barred = False, "false"
        for key, template in (("filter", "({})"), ("filter_not", "not ({})")):
            if random.random() < 0.25:
                dimension = random.choice(list(self.types))
                known = self.stage.values[name, dimension]
                values = random.sample(known, min(len(known), random.choice([0, 1, 2, 3, 3, 5, 5, 8])))
                self.request[key] = {dimension: [_as_json(value) for value in values]}
                tests = [f"{dimension} is not distinct from {literal(value)}" for value in values]
                listed = " or ".join(tests) or "false"
                if key == "filter_not" and dimension == ITEM and ITEM not in self.groups:
                    barred = listed
                else:
                    conditions.append(template.format(listed))
                on_items |= dimension == ITEM
        if random.random() < 0.3:
            where = Expressions(random, scope_of([Term(*each) for each in self.types.items()])).condition()
            self.request["where"] = for_millrace(where)
            conditions.append(where)
            on_items |= ITEM in where
        if random.random() < 0.06:
            self.request["layer"] = random.choice(["batch", "speed"])
            conditions.append(f"seq {'<' if self.request['layer'] == 'batch' else '>='} {self.stage.in_batch}")
        passes = " and ".join(conditions) or "true"
        if ITEM in self.groups:
            return f"{name}_items {{}} where {passes}"
        if on_items:
            bare = f"from {name} where seq not in (select seq from {name}_items)"
            having = f"(select seq from (from {name}_items union all by name {bare}) where"
            return f"{name} {{}} where seq in {having} {passes}) and seq not in {having} {barred})"
        return f"{name} {{}} where {passes}"

    def _period(self, begin: int | None, end: int | None, time: str, suffix: str) -> str:
        buckets = self.window.buckets
        join = f"join {self.stage.bucket_table(buckets)} using (micros)" if time and buckets else ""
        columns = [f"{time} as time"] if time else []
        columns += [*self.groups, *(f"{metric.sql} as {name}{suffix}" for name, metric in self.metrics.items())]
        ends = "".join(f" and micros {test} {at}" for test, at in ((">=", begin), ("<", end)) if at is not None)
        grouped = " group by all" if time or self.groups else ""
        return f"select {', '.join(columns)} from {self.source.replace('{}', join, 1)}{ends}{grouped}"

    def _rows(self, *, timed: bool) -> str:
        """Aggregate the range and, to compare, the earlier one beside it."""
        now = self._period(self.window.begin, self.window.end, "bucket" if timed else "", "")
        if not self.window.earlier:
            return f"({now})"
        moves = "".join(f" when {old} then {new}" for old, new in self.window.counterparts.items())
        time = f"(case bucket when null then null{moves} end)::bigint" if timed else ""
        before = self._period(*self.window.earlier, time, "_previous")
        keys = ["time"] * timed + self.groups
        values = [f"any_value({name}{end}) as {name}{end}" for name in self.metrics for end in ("", "_previous")]
        return (
            f"(select {', '.join(keys + values)} from ({now} union all by name {before})"
            f"{' where time is not null' if timed else ''}{' group by all' if keys else ''})"
        )

    def _fill(self, rows: str) -> str:
        if not self.window.filled:
            return rows
        times = f"(from (select unnest({self.window.filled}::bigint[]) as time) where true"
        times += " and time >= (select min(time) from found)" if self.window.begin is None else ""
        times += " and time <= (select max(time) from found)" if self.window.end is None else ""
        keys = ", ".join(["time", *self.groups])
        groups = f", (select distinct {', '.join(self.groups)} from found)" if self.groups else ""
        empty = f"select {keys} from {times}){groups} except select {keys} from found"
        return f"(with found as materialized {rows} from found union all by name ({empty}))"

    def _derive(self, rows: str) -> str:
        """Make absent counts 0, and add the changes."""
        ends = ("", "_previous") if self.window.earlier else ("",)
        counts = [name + end for name, metric in self.metrics.items() if metric.counts for end in ends]
        rows = f"(select * replace ({', '.join(f'coalesce({name}, 0) as {name}' for name in counts)}) from {rows})"
        changes = ""
        for name in self.shown:
            if self.window.earlier and (of := self.metrics[name].type) in NUMBERS:
                change = finite(f"{name}{_WIDER.get(of, '')} - {name}_previous")
                ratio = finite(divide(change, f"{name}_previous"))
                changes += f", {change} as {name}_change, {ratio} as {name}_change_ratio"
        return f"(select *{changes} from {rows})"

    def _columns(self, name: str) -> dict[str, Metric]:
        metric = self.metrics[name]
        if not self.window.earlier:
            return {name: metric}
        columns = {name: metric, f"{name}_previous": metric}
        if metric.type in NUMBERS:
            ratio = replace(metric, type=Type.FLOAT) if metric.counts else Metric("", Type.FLOAT, Accuracy.ROUNDED)
            columns |= {f"{name}_change": metric, f"{name}_change_ratio": ratio}
        return columns


def _subtractable(metric: Metric) -> bool:
    """The change of an estimate has no bound, nor has a ratio to what may be a rounding error."""
    return metric.exact or metric.sql.startswith(("avg(n)", "avg(f)", "sum(f)"))


def _order_by(keys: Sequence[str]) -> str:
    terms = [f"{key.removeprefix('-')} {'desc' if key.startswith('-') else 'asc'} nulls last" for key in keys]
    return f"order by {', '.join(terms)}" if terms else ""


def _as_json(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat() + "Z"
    return str(value) if isinstance(value, Decimal) else value
