"""A workload's events as one file of each kind that `millrace load` reads, and as bodies of CSV. All are cached."""

import gzip
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow

from benchmark.events import Events
from harness import oracle
from harness.oracle import Body, literal
from harness.workspace import cached

KINDS = ("ndjson", "json", "csv", "tsv", "parquet", "ndjson.gz", "ndjson.zst", "csv.gz", "csv.zst")
POSTED_LINES = ("csv/ingest", "csv/ingest-no-views")

_COPY_OPTIONS = {"csv": "format csv", "tsv": "format csv, delimiter '\t'", "parquet": "format parquet"}
# Both at level 1.
_COMPRESSORS: dict[str, Callable[[Path], Any]] = {
    "gz": partial(gzip.open, mode="wb", compresslevel=1),
    "zst": partial(pyarrow.CompressedOutputStream, compression="zstd"),
}
_CHUNK = 1 << 24


def lines(kind: str) -> tuple[str, str]:
    """Name the lines against a peer that builds the views, and one that does not."""
    return f"file/{kind}", f"file/{kind}-no-views"


def whole(events: Events, kind: str) -> Path:
    """Return a file of all events, which is then in the page cache for whichever engine comes next."""
    name = f"events.{kind}"
    file = _cached(events, kind, lambda folder: _write(events, kind, folder / name)) / name
    _read_through(file)
    return file


def csv_bodies(events: Events) -> list[Body]:
    """Return the events of each NDJSON body as CSV with a header."""

    def bodies(folder: Path) -> list[Body]:
        return [Body(folder / f"{body.path.stem}.csv", body.events) for body in events.bodies]

    def write(folder: Path) -> None:
        for body in bodies(folder):
            _copy(events, "csv", body.events, body.path)

    found = bodies(_cached(events, "csv-bodies", write))
    for body in found:
        _read_through(body.path)
    return found


def _cached(events: Events, what: str, write: Callable[[Path], None]) -> Path:
    def fill(folder: Path) -> None:
        print(f"writing {events.count:,} {events.workload.name} events as {what}", file=sys.stderr)
        write(folder)
        os.sync()  # or an engine's first fsync waits for it

    return cached(f"{events.parquet.parent.name}-as-{what}", fill)


def _read_through(file: Path) -> None:
    with file.open("rb") as content:
        while content.read(_CHUNK):
            pass


def _write(events: Events, kind: str, file: Path) -> None:
    plain, _, compression = kind.partition(".")
    if compression:
        with whole(events, plain).open("rb") as content, _COMPRESSORS[compression](file) as output:
            shutil.copyfileobj(content, output, _CHUNK)
    elif kind in _COPY_OPTIONS:
        _copy(events, kind, range(events.count), file)
    else:
        _join_bodies(events, file, as_array=kind == "json")


def _copy(events: Events, kind: str, span: range, file: Path) -> None:
    columns = events.workload.flat_columns(typed=kind == "parquet")
    rows = f"select {columns} from {literal(events.parquet)} where seq >= {span.start} and seq < {span.stop}"
    with oracle.connect() as database:
        database.execute(f"copy ({rows}) to {literal(file)} ({_COPY_OPTIONS[kind]})")


def _join_bodies(events: Events, file: Path, *, as_array: bool) -> None:
    opening, between, closing = (b"[\n", b",\n", b"\n]\n") if as_array else (b"", b"\n", b"\n")
    with file.open("wb") as output:
        for number, body in enumerate(events.bodies):
            output.write(between if number else opening)
            output.write(body.path.read_bytes().rstrip(b"\n").replace(b"\n", between))
        output.write(closing)
