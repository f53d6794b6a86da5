"""Figures, and the table that shows them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Figure:
    value: float  # seconds or bytes, so less is always better
    text: str


def duration(seconds: float, events: int = 0) -> Figure:
    text = f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.2f} ms"
    return Figure(seconds, f"{text} ({events / seconds:,.0f} events/s)" if events else text)


def size(in_bytes: int) -> Figure:
    return Figure(in_bytes, f"{in_bytes / 2**20:,.0f} MiB")


def table(lines: Sequence[str], by_engine: Mapping[str, Mapping[str, Figure]]) -> str:
    """Return a Markdown table with a row for each line and a column for each engine."""
    rows = [["Line", *by_engine]]
    rows += [[line, *(each[line].text if line in each else "" for each in by_engine.values())] for line in lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
