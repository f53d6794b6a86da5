"""Shows what was compared, and fails a run that proves too little."""

from collections import Counter

from harness.failure import CheckError

_COLUMNS = ("queries", "with rows", "view", "view+scan", "scan", "twin", "errors")
# The least share of a kind's queries that must have a trait.
_FLOORS = {
    "rest": {"with rows": 0.5, "view": 0.1, "view+scan": 0.08, "scan": 0.05}
    | dict.fromkeys(("through", "align", "fill", "compare", "top", "filter", "filter_not", "where", "having"), 0.03),
    "sql for a view": {"with rows": 0.5, "view": 0.15, "view+scan": 0.08, "scan": 0.05, "twin": 0.3},
    "sql groups": {"with rows": 0.5},
    "sql subquery": {"with rows": 0.5, "twin": 0.1},
    "sql rows": {"with rows": 0.5},
    "sql distinct": {"with rows": 0.5},
    "sql errors": {"with rows": 0.1, "errors": 0.3},
}


def show(counts: Counter[tuple[str, str]]) -> None:
    table = {kind: [counts[kind, column] for column in _COLUMNS] for kind in _FLOORS}
    table["all"] = [sum(column) for column in zip(*table.values(), strict=True)]
    for name, cells in [("", _COLUMNS), *table.items()]:
        print(f"{name:16}" + "".join(f"{cell:>11}" for cell in cells))
    keys = sorted((trait, count) for (kind, trait), count in counts.items() if kind == "rest" and trait not in _COLUMNS)
    print("rest queries with rows, by key:", ", ".join(f"{key} {count}" for key, count in keys))


def require(counts: Counter[tuple[str, str]]) -> None:
    for kind, floors in _FLOORS.items():
        for trait, share in floors.items():
            found, queries = counts[kind, trait], counts[kind, "queries"]
            if not found or found < share * queries:
                raise CheckError(f"only {found} of {queries} queries of kind {kind!r} count as {trait!r}")
