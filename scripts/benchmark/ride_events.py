"""Taxi rides over 90 days: what the events are, and the untidy JSON in which they are sent.

Three apps send them, each with its own order of keys, spacing, escapes and way to say null. The values are nested,
part of them is undeclared, and the dimensions are many and hardly skewed.
"""

import json
from collections.abc import Mapping

from benchmark.draws import DAY_MS, Draws
from benchmark.spellings import text_list

_PLACES = ["São Paulo", "Zürich", "東京", "Kraków", "Москва", "L'Aquila", "القاهرة", "Cork", "İzmir", "서울"]
_QUARTERS = ["Centre", "North", "South", "East", "West", "Airport", "Old Town", "Harbour", "Süd/Ost", 'the "Heights"']
CITIES = [f"{place} – {quarter}" for quarter in _QUARTERS for place in _PLACES]

_NOTES = [
    'driver was late, said "traffic"',
    "left my bag\non the back seat",
    "très bien 👍",
    "gate code 12\\34\tring twice",
    "遅れました (late)",
]


def generate(events: int) -> str:
    draw = Draws()

    def one_of(texts: list[str]) -> str:
        """The first is about twice as likely as the last."""
        return f"{text_list(texts)}[floor({len(texts)} * (pow(2, {draw()}) - 1))::int + 1]"

    def money(cents: str) -> str:
        return f"(({cents})::bigint * 0.01)::decimal(12, 2)"

    lateness = f"{draw()} * if({draw()} < 0.1, {DAY_MS // 4}, 60000)"
    arrival = f"seq / {events} * {90 * DAY_MS}"
    columns = {
        "ended_at": f"timestamp '2026-06-01' + to_milliseconds(round({arrival} - {lateness})::bigint)",
        "ride_id": "md5(seq::text)::uuid::text",
        "state": f"['completed', 'canceled', 'test'][1 + ({draw()} < 0.12)::int * (1 + ({draw()} < 0.1)::int)]",
        "city": one_of(CITIES),
        "zone": draw.below(40),
        "product": one_of(["Basic", "Comfort", "Van", "Share", "Moto", "Première"]),
        "electric": f"{draw()} < 0.35",
        "payment": draw.sometimes(0.92, one_of(["card", "cash", "wallet", "invoice"])),
        "amount": money(f"350 + 9000 * {draw()} * {draw()}"),
        "tip": draw.sometimes(0.4, money(draw.below(800))),
        "km": f"round(0.3 + 40 * {draw()} * {draw()}, 3)",
        "wait_s": draw.sometimes(0.97, f"20 + {draw.below(1500)}"),
        "rating": draw.sometimes(0.6, f"5 - floor(5 * {draw()} ** 3)::bigint"),
        "driver": f"100000 + {draw.below(60_000)}",
        "fleet": "driver % 1500",
        "rider": f"concat('rider-', hex(hash({draw.below(3_000_000)})))",
        "note": draw.sometimes(0.15, one_of(_NOTES)),
        "app": draw.below(3),
    }
    listed = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
    return f"select seq, {listed} from range({events}) arrivals(seq)"


# A key's value: SQL for its JSON text, or an object.
_Shape = Mapping[str, "str | _Shape"]


def _shape(*, ascii_only: bool) -> _Shape:
    def text(column: str, values: list[str]) -> str:
        spelled = [json.dumps(value, ensure_ascii=ascii_only) for value in values]
        return f"{text_list(spelled)}[list_position({text_list(values)}, {column})]"

    def plain(column: str) -> str:
        return f"""'"' || {column} || '"'"""

    return {
        "ride_id": plain("ride_id"),
        "ended_at": "epoch_ms(ended_at)",
        "state": plain("state"),
        "pickup": {"city": text("city", CITIES), "zone": "zone", "wait_s": "wait_s", "pin": "[zone / 8, km]::text"},
        "vehicle": {"product": plain("product"), "electric": "electric", "driver": {"id": "driver", "fleet": "fleet"}},
        "fare": {"amount": "amount", "tip": "tip", "method": plain("payment")},
        "km": "km",
        "rider": plain("rider"),
        "rating": "rating",
        "note": text("note", _NOTES),
        "client": {"build": "4100 + seq % 23", "beta": "if(seq % 9 = 0, true, null)"},
    }


def _spell(shape: _Shape, *, turn: int, space: str, nulls: bool) -> str:
    """Return SQL for an object's text, with its keys rotated by `turn`, or reversed if that is negative."""
    keys = list(shape)
    keys = keys[::-1] if turn < 0 else keys[turn % len(keys) :] + keys[: turn % len(keys)]
    members = []
    for key in keys:
        value = shape[key]
        sql = f"({value})::text" if isinstance(value, str) else _spell(value, turn=turn, space=space, nulls=nulls)
        members.append(f"""'"{key}":{space}' || """ + (f"coalesce({sql}, 'null')" if nulls else sql))
    return f"""'{{' || concat_ws(',{space}', {", ".join(members)}) || '}}'"""


SENT_LINE = f"""case app
    when 0 then {_spell(_shape(ascii_only=False), turn=0, space="", nulls=False)}
    when 1 then {_spell(_shape(ascii_only=True), turn=5, space=" ", nulls=True)}
    else {_spell(_shape(ascii_only=False), turn=-1, space=" ", nulls=False)} end"""
