"""The table: each engine's figures, the ratios and the targets."""

import json
import os
import platform
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmark.figure import Figure
from harness.failure import CheckError

# The better peer's time over Millrace's, by the first part of a line's name.
_RATIOS = {
    "ingest": 5,
    "ingest-no-views": 2,
    "ingest-and-run": 2,
    "recompute": 2,
    "batch": 3,
    "speed": 2,
    "refresh": 10,
    "scan": 2,
}
_METHOD = (
    "Every answer was checked against exact SQL: distinct counts to 4% and quantiles to 1%, the rest exactly. "
    "The peers' speed and refresh figures are their batch ones. The targets are for ten million events."
)
_LIMITS = {"memory": Figure(2**30, "under 1 GiB"), "single/posts": Figure(1 / 10_000, "10,000 a second")}


@dataclass(frozen=True)
class Column:
    """What one engine did on one workload."""

    workload: str
    events: int
    engine: str
    version: str
    machine: str
    began: str
    figures: Mapping[str, Figure]


def machine() -> str:
    def setting(file: str, name: str) -> str:
        lines = Path(file).read_text().splitlines()
        return next((line.split(":")[1].strip() for line in lines if line.startswith(name)), platform.machine())

    memory = int(setting("/proc/meminfo", "MemTotal").split()[0]) / 2**20
    cores = f"{len(os.sched_getaffinity(0))} cores of {setting('/proc/cpuinfo', 'model name')}"
    return f"{cores}, {memory:.0f} GiB, {platform.system()} {platform.release()}"


def save(file: Path, columns: Sequence[Column]) -> None:
    file.write_text(json.dumps({"version": 1, "columns": list(map(asdict, columns))}, indent=1))


def load(file: Path) -> list[Column]:
    try:
        return [
            Column(**each | {"figures": {line: Figure(**figure) for line, figure in each["figures"].items()}})
            for each in json.loads(file.read_text())["columns"]
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CheckError(f"cannot read figures from {file}: {error!r}; --save writes such a file") from error


def table(rows: Sequence[Sequence[str]]) -> str:
    """Return an aligned Markdown table, whose header is the first row."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in ruled)


def render(lines: Sequence[str], columns: Sequence[Column], peers: Collection[str], began: str) -> str:
    """Return Markdown. The verdicts are on the first engine that is not a peer."""
    ours = next((column.figures for column in columns if column.engine not in peers), {})
    theirs = [column.figures for column in columns if column.engine in peers]
    rows = [["Line", *(column.engine + "*" * (column.began != began) for column in columns), "Ratio", "Target", "Met"]]
    for line in lines:
        cells = [column.figures[line].text if line in column.figures else "" for column in columns]
        if any(cells):
            best = min((figures[line] for figures in theirs if line in figures), default=None)
            rows.append([line, *cells, *_verdict(line, ours.get(line), best)])
    text = [
        f"{columns[0].events:,} {columns[0].workload} events. Ratio is the better peer's figure over Millrace's.",
        "",
        table(rows),
    ]
    text += ["", f"Measured at {began} on {machine()}.", _METHOD, ""]
    for column in columns:
        origin = f" (*from another run, at {column.began} on {column.machine})" if column.began != began else ""
        text.append(f"- {column.engine}: {column.version}{origin}")
    return "\n".join(text)


def _verdict(line: str, ours: Figure | None, best_peer: Figure | None) -> list[str]:
    ratio = best_peer.value / ours.value if ours and best_peer else None
    target, met = "", None
    if limit := _LIMITS.get(line) or _LIMITS.get(line.split("/")[-1]):
        target, met = limit.text, ours.value <= limit.value if ours else None
    elif least := _RATIOS.get(line.split("/")[0]):
        target, met = f"{least}x", ratio >= least if ratio else None
    return [f"{ratio:.2f}x" if ratio else "", target, {True: "yes", False: "NO", None: ""}[met]]
