"""SQL that the workloads share."""

from collections.abc import Iterable

from benchmark.workload import Query
from harness.oracle import literal

_REGISTERS = 2**14


def text_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, texts))}]"


def scan(sql: str, dataset: str) -> Query:
    """Return a statement that every engine runs as it stands. For a peer, its {table} is a Parquet file."""
    return Query(
        "scan", {"sql": sql.format(table=dataset)}, sql.format(table="events"), both=[sql.format(table="lake")]
    )


def distinct_estimate(hashes: str) -> str:
    """Count the distinct hashes `x` for each `t` with a HyperLogLog, in DuckDB, whose own is too coarse."""
    m = _REGISTERS
    return f"""
        select t, round(if(estimate < 2.5 * {m} and empty > 0, {m} * ln({m} / empty), estimate))::bigint from (
          select t, {m} - count() as empty,
            0.7213 * {m} * {m} / (empty + sum(pow(2, floor(log2(least + 1)) - 50))) as estimate
          from (select t, (x & {m - 1})::short, min(x >> 14) as least from ({hashes}) group by all) group by t
        ) order by t"""
