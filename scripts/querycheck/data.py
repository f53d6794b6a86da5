"""Awkward events, for the server and for DuckDB."""

import json
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

from harness.client import Json
from harness.oracle import Database, literal
from querycheck.clock import DAY, HOUR, MINUTE, SECOND, instant, local, reading

EVENTS = 2400
# Each field's type in the configuration and in DuckDB.
FIELDS = {
    "seq": ("int", "bigint"),
    "id": ("string", "varchar"),
    "kind": ("string", "varchar"),
    "note": ("string", "varchar"),
    "n": ("int", "bigint"),
    "big": ("int", "bigint"),
    "f": ("float", "double"),
    "vast": ("float", "double"),
    "price": ("decimal(9,2)", "decimal(9,2)"),
    "money": ("decimal(18,4)", "decimal(18,4)"),
    "ok": ("bool", "boolean"),
    "seen": ("timestamp", "timestamp"),
    "tags": ("string[]", "varchar[]"),
}
DATASET = {"time": "ts", "dedupe_by": ["id"], "fields": {name: types[0] for name, types in FIELDS.items()}}

ZONES = [
    ZoneInfo(name)
    for name in (
        *("UTC", "America/New_York", "Europe/Berlin", "Asia/Kolkata", "Asia/Kathmandu", "Australia/Lord_Howe"),
        *("Pacific/Chatham", "America/St_Johns", "America/Sao_Paulo", "America/Havana", "Pacific/Apia"),
    )
]
# Events crowd around these.
_MOMENTS = [
    instant(datetime.fromisoformat(text))
    for text in (
        "1969-10-26T06:00Z",  # New York goes back
        "1970-01-01T00:00Z",
        "2011-12-30T10:00Z",  # Apia skips a day
        "2018-02-18T02:00Z",  # Sao Paulo goes back from midnight
        "2018-03-11T07:00Z",  # North America goes forward
        "2018-03-18T07:00Z",  # a week and a month after the last two
        "2018-03-25T01:00Z",  # Berlin goes forward
        "2018-03-31T15:00Z",  # Lord Howe goes back half an hour, Chatham a whole one
        "2018-10-28T01:00Z",  # Berlin goes back
        "2018-11-04T05:00Z",  # Havana repeats midnight, Sao Paulo skips it
    )
]
EARLIEST = instant(datetime.fromisoformat("1945-05-08T23:01Z"))
LATEST = instant(datetime.fromisoformat("2099-12-31T23:59:59.999999Z"))

KINDS = ["a", "b", "A", "", " ", "é", "日本", "it's", "null", "a,b"]
WORDS = ["red", "Red", "green", "", "straße", "😀", "100%", "a_b", "12", "-7", 'q"\\', "x\ny"]
BIGS = [0, 1, -1, 2**31, 2**53 + 1, 2**53, -(2**53) - 1, 2**62, 2**63 - 1, 2**63 - 2, -(2**63)]
VASTS = [0.0, -0.0, 0.1, -2.5, 1e-300, 5e-324, 1e16, -1e150, 1e300, 1.7976931348623157e308, -1.7e308]
MONEYS = [Decimal(text) for text in ("0", "0.0001", "-0.0001", "1.5", "99999999999999.9999", "-99999999999999.9999")]
_PLANS = {"a": ("gold", 3), "b": ("basic", -1), "é": ("gold", None), "日本": (None, 7), "unused": ("none", 0)}


def random_time(random: Random, near: int | None = None) -> int:
    """Choose an instant that is often on an edge of a bucket, or next to one."""
    reach = random.choice([2 * HOUR, DAY])
    at = (random.choice(_MOMENTS) if near is None else near) + random.randint(-reach, reach)
    step = random.choice([1, SECOND, MINUTE, 15 * MINUTE, HOUR, HOUR])
    return at // step * step + random.choice([0, 0, 0, 0, -1, 1])


def generate(random: Random) -> list[Json]:
    """Make events in the order of sending. Some repeat an earlier one's id, on its day or on another."""
    events: list[Json] = []
    times: list[int] = []
    for seq in range(EVENTS):
        at = random.choice([EARLIEST, LATEST]) if random.random() < 0.004 else random_time(random)
        event = _values(random) | {"id": f"e{seq}"}
        if events and random.random() < 0.15:
            earlier = random.randrange(seq)
            event["id"] = events[earlier].get("id")
            at = random.choice([at, times[earlier], times[earlier] // DAY * DAY])
        event = {name: None if random.random() < 0.12 else value for name, value in event.items()}
        event = {name: value for name, value in event.items() if value is not None or random.random() < 0.5}
        times.append(at)
        events.append({"ts": local(at, random.choice(ZONES)).isoformat(), "seq": seq} | event)
    return events


def _values(random: Random) -> Json:
    seen = random.choice([reading(random_time(random)), datetime(1900, 1, 1), datetime(2199, 12, 31, 23, 59, 59)])
    undeclared: Json = {"plan": random.choice(WORDS), "cart": {"items": random.randint(0, 4)}}
    return {
        "kind": random.choice(KINDS),
        "note": " ".join(random.choices(WORDS, k=random.randint(0, 3))),
        "n": random.choice([random.randint(-3, 6), random.randint(-3, 6), random.randint(-500, 500)]),
        "big": random.choice(BIGS),
        "f": random.randint(-40, 80) / 8,
        "vast": random.choice(VASTS),
        "price": str(Decimal(random.choice([0, 50, 250, random.randint(-9999, 99999)])).scaleb(-2)),
        "money": str(random.choice(MONEYS)),
        "ok": random.random() < 0.6,
        "seen": seen.isoformat(),
        "tags": random.choices([*WORDS[:6], None], k=random.randint(0, 3)),
    } | {name: value for name, value in undeclared.items() if random.random() < 0.6}


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def write(events: list[Json], path: Path) -> Path:
    path.write_text("".join(_compact(event) + "\n" for event in events), encoding="utf-8")
    return path


def declare_lookup(database: Database, folder: Path) -> Json:
    """Give DuckDB a lookup() for each column's type, and return the same table as configuration."""
    path = folder / "plans.csv"
    rows = [[kind, *("" if cell is None else str(cell) for cell in cells)] for kind, cells in _PLANS.items()]
    path.write_text("".join(",".join(row) + "\n" for row in [["kind", "tier", "seats"], *rows]), encoding="utf-8")
    for place, (column, sql_type) in enumerate([("tier", "varchar"), ("seats", "bigint")]):
        cases = " ".join(f"when {literal(kind)} then {literal(cells[place])}" for kind, cells in _PLANS.items())
        database.execute(f"create macro plan_{column}(x) as (case x {cases} end)::{sql_type}")
    return {
        "plans": {"file": str(path), "key": "kind", "columns": {"kind": "string", "tier": "string", "seats": "int"}}
    }


def load(database: Database, events: list[Json], folder: Path) -> None:
    """Make the table `events`: of those with one id on one UTC day, the first."""
    rows = []
    for event in events:
        extra = {name: value for name, value in event.items() if name != "ts" and name not in FIELDS}
        utc = reading(instant(datetime.fromisoformat(event["ts"]))).isoformat()
        rows.append(event | {"ts": utc, "_extra": _compact(extra) if extra else None})
    columns = {"ts": "timestamp"} | {name: types[1] for name, types in FIELDS.items()} | {"_extra": "varchar"}
    database.execute(f"""
        create or replace table events as
        from read_json({literal(write(rows, folder / "oracle.ndjson"))}, columns = {columns})
        qualify id is null or row_number() over (partition by id, ts::date order by seq) = 1
    """)
