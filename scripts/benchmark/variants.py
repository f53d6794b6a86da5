"""The web workload, each time with one thing changed."""

from dataclasses import replace
from functools import partial

from benchmark.web import WEB, generate

SHORT_DAYS, LONG_DAYS = 14, 3 * 365

_DATASET = WEB.config["datasets"]["web"]

# Every event has a key of its own.
KEYED = replace(
    WEB,
    config=WEB.config
    | {"datasets": {"web": _DATASET | {"fields": _DATASET["fields"] | {"id": "string"}, "dedupe_by": ["id"]}}},
    generate=lambda events: f"select *, md5(seq::text)::uuid::text as id from ({generate(events)})",
)

# A dimension with a value for every two events, in no order. Grouping by it needs more than the default memory.query.
WIDE = replace(
    WEB,
    config=WEB.config | {"memory": {"query": "2GiB"}},
    generate=lambda events: f"select * replace ('/p/' || hash(seq % {events // 2}) as path) from ({generate(events)})",
)

YEARS = replace(WEB, generate=partial(generate, days=LONG_DAYS))

# On a day within the week that the dashboard asks for.
ONE_DAY = replace(
    WEB, generate=lambda events: f"select * replace (ts + interval 5 day as ts) from ({generate(events, days=1)})"
)
