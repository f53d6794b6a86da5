"""The dataset, its events and the questions that are asked of it.

Every answer has the count of events and the sum of their random weights, by writer and by lane.
A writer's requests take the lanes in turn, so a row tells exactly which requests it counts.
"""

import random
from dataclasses import dataclass
from datetime import UTC, datetime

from harness.client import Json

DATASET = "soak"
WRITERS = 3
LANES = 64
RUN_SECONDS = 5
CACHE_MIB = 48

_DAY = 86_400_000
_DAYS = 6
_FIRST = int(datetime(2026, 1, 1, tzinfo=UTC).timestamp()) * 1000
_LAST = _FIRST + _DAYS * _DAY
_GROUPS = ["writer", "lane"]
_METRICS = {"events": "count(*)", "weights": "sum(weight)"}

# In milliseconds since 1970, with the first and without the second.
Span = tuple[int, int]
ALWAYS: Span = (_FIRST, _LAST)


def views(edition: int) -> Json:
    """Return the section of views. Each edition differs from the one before, and gives the same answers."""
    grain = ("2h", "3h")[edition % 2]
    return {"views": {"lanes": {"dataset": DATASET, "grain": grain, "dimensions": _GROUPS, "metrics": _METRICS}}}


def config() -> Json:
    """Return a configuration whose periods and budgets are small enough to take effect within minutes."""
    fields = dict.fromkeys([*_GROUPS, "request", "item", "weight"], "int")
    return views(0) | {
        "datasets": {DATASET: {"time": {"field": "seen", "format": "epoch_ms"}, "fields": fields}},
        "batch": {"schedule": f"@every {RUN_SECONDS}s", "archive": {"max_age": "2s"}},
        "housekeeping": {"every": "10s", "grace": "20s", "keep_snapshots": "20s"},
        "memory": {"serving": "8MiB", "speed": "16MiB", "recompute": "64MiB"},
        "cache": {"disk": f"{CACHE_MIB}MiB"},
        "query": {"timeout": "10s"},
    }


def events(draw: random.Random, writer: int, request: int) -> list[Json]:
    """Make a request. A fifth of its events are late, on a day that changes slowly so that runs skip the others."""
    late_day = request // 100 % (_DAYS - 1)
    return [
        {
            "seen": _FIRST + (late_day if draw.random() < 0.2 else _DAYS - 1) * _DAY + draw.randrange(_DAY),
            "writer": writer,
            "lane": request % LANES,
            "request": request,
            "item": item,
            "weight": draw.getrandbits(40),
        }
        for item in range(draw.randint(1, 30))
    ]


@dataclass(frozen=True)
class Question:
    path: str
    body: Json
    span: Span


def statement(span: Span, condition: str = "true") -> str:
    """Return the SQL of a question."""
    metrics = ", ".join(f"{sql} as {name}" for name, sql in _METRICS.items())
    begin, end = (f"timestamp '{datetime.fromtimestamp(each / 1000, UTC):%F %T.%f}'" for each in span)
    where = f"seen >= {begin} and seen < {end} and {condition}"
    return f"select writer, lane, {metrics} from {DATASET} where {where} group by writer, lane"


def questions(draw: random.Random) -> dict[str, list[Question]]:
    """Return the questions of each reader."""
    query = {"view": "lanes", "group_by": _GROUPS}

    def ranged(span: Span) -> Question:
        return Question("/v1/query", query | {"from": span[0], "to": span[1]}, span)

    def scan(span: Span) -> Question:
        return Question("/v1/sql", {"sql": statement(span, "item >= 0")}, span)  # no view has `item`

    ragged = [(draw.randrange(_FIRST, _LAST - _DAY), draw.randrange(_LAST - _DAY, _LAST)) for _ in range(4)]
    return {
        "view": [
            Question("/v1/query", query, ALWAYS),
            Question("/v1/sql", {"sql": statement(ALWAYS)}, ALWAYS),
            ranged((_FIRST, _LAST - _DAY)),
        ],
        "ragged range": [ranged(span) for span in ragged],
        "scan": [scan(ALWAYS), scan(ragged[0])],
    }
