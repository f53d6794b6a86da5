"""The US Bureau of Transportation Statistics' flights of early 2001, as vega-datasets publishes them."""

import hashlib
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harness.failure import expect
from harness.oracle import Database, count, literal
from harness.workspace import cached

PACKAGE = "vega-datasets@3.2.1"
FILE = "flights-3m.parquet"
SHA256 = "dbeb920c90f59b6ccaff823dcc3d08f25a97fa1ce128d93f40be4e931f5900b0"

FLIGHTS = 3_000_000
SENT_COLUMNS = "strftime(departed, '%Y-%m-%dT%H:%M:%SZ') as departed, delay, distance, origin, destination"


def load(database: Database, seed: int) -> None:
    """Create the table `flights`: `seq` is the shuffled order, and `_extra` what Millrace should keep there."""
    source = cached(PACKAGE, _fetch) / FILE
    shuffled = f"hash(file_row_number + {seed * FLIGHTS})"
    # In each of three passes over the half year, every fifth day comes together. A request then touches
    # about 40 days and not all, which spares the store thousands of files.
    order = f"{shuffled} % 3, dayofyear(date) % 5, {shuffled}, file_row_number"
    database.execute(f"""
        create table flights as
        select row_number() over (order by {order}) - 1 as seq,
            date as departed, delay, distance, origin, destination,
            json_object('destination', destination)::varchar as _extra
        from read_parquet({literal(source)}, file_row_number = true)
        order by seq""")
    expect("the number of flights", count(database, "from flights"), FLIGHTS)


def _fetch(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["npm", "pack", "--loglevel=error", PACKAGE], cwd=scratch, check=True)
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
            member = archive.extractfile(f"package/data/{FILE}")
            content = member.read() if member else b""
    expect(f"the SHA-256 of {FILE}", hashlib.sha256(content).hexdigest(), SHA256)
    (folder / FILE).write_bytes(content)
