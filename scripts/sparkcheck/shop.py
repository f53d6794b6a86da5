"""A dataset with a lookup, a rule and dedupe_by, and what DuckDB makes of it."""

import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from harness import oracle
from harness.client import Client, Json
from harness.failure import expect
from harness.rows import Row, compare

DATASET = "orders"
RULE = "country = 'c3'"
VIEWS: Json = {
    "sales": {
        "dataset": DATASET,
        "dimensions": ["country", {"tier": "lookup('tiers', buyer % 10, 'tier')"}],
        "metrics": {"orders": "count(*)", "revenue": "sum(amount)", "largest": "max(amount)"},
    },
    "buyers": {
        "dataset": DATASET,
        "grain": "1d",
        "dimensions": ["country"],
        "metrics": {"buyers": "count(distinct buyer)"},
    },
}
QUESTIONS = {
    "sales": (["country", "tier"], "count(*) orders, sum(amount) revenue, max(amount) largest"),
    "buyers": (["country"], "count(distinct buyer) buyers"),
}


def configure(folder: Path, *, dedupe: bool) -> Json:
    (folder / "tiers.csv").write_text("id,tier\n" + "".join(f"{i},t{i % 3}\n" for i in range(10)))
    fields = {"id": "int", "buyer": "int", "country": "string", "amount": "decimal(18,2)"}
    return {
        "datasets": {DATASET: {"time": "placed", "fields": fields} | ({"dedupe_by": ["id"]} if dedupe else {})},
        "views": VIEWS,
        "lookups": {"tiers": {"file": "tiers.csv", "key": "id", "columns": {"id": "int", "tier": "string"}}},
        "batch": {"schedule": "manual"},
        "housekeeping": {"every": "1d"},  # compaction would join the files that make a day split
    }


def write_orders(database: oracle.Database, ids: range, days: int, path: Path, first_day: int = 0) -> Path:
    """Write an order for each id, which is the same whenever it is written, and keep them in the table `sent`."""
    rows = f"""
        select id, timestamptz '2024-01-01' + to_days(({first_day} + id % {days})::int) + to_seconds(id % 86399) placed,
            (hash(id) % 5000)::int buyer, 'c' || hash(id, 1) % 7 country, (id % 9973 / 100)::decimal(18, 2) amount
        from range({ids.start}, {ids.stop}) ids(id)"""
    database.execute(f"create table if not exists sent as {rows} limit 0; insert into sent {rows}")
    database.execute(f"copy ({rows}) to {oracle.literal(path)} (format json)")
    return path


def begin_run(client: Client, days: Json) -> str:
    """Queue a run, and return its path. The harness's client would take the 202 for a failure."""
    path = f"/v1/datasets/{DATASET}/runs"
    with closing(HTTPConnection(client.address, timeout=60)) as connection:
        connection.request("POST", path, json.dumps(days), {"Authorization": f"Bearer {client.token}"})
        reply = connection.getresponse()
        expect("the status of a new run", reply.status, 202)
        return f"{path}/{json.load(reply)['id']}"


def answers(client: Client) -> dict[str, list[Row]]:
    """Return each view's rows, which must come from the snapshot alone."""
    expect("the events in the speed layer", client.dataset(DATASET)["speed_events"], 0)
    return {
        view: client.query({"view": view, "group_by": keys, "order_by": keys}, cached=False).body["rows"]
        for view, (keys, _) in QUESTIONS.items()
    }


def check_against_duckdb(database: oracle.Database, got: dict[str, list[Row]]) -> None:
    counted = f"select distinct *, 't' || buyer % 10 % 3 tier from sent where not ({RULE})"
    for view, (keys, metrics) in QUESTIONS.items():
        by = ", ".join(keys)
        expected = oracle.select(database, f"select {by}, {metrics} from ({counted}) group by {by} order by {by}")
        compare(f"the view {view}", got[view], expected, {})
