"""Moves events through the layers, and compares random queries in each place."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from random import Random

import duckdb

from harness import oracle
from harness.client import Client, Json, StatusError
from harness.failure import CheckError, expect, report
from harness.oracle import Database
from harness.rows import Row
from harness.server import serve
from querycheck import data, dialect, rest, statements, views
from querycheck.case import Case
from querycheck.stage import Stage

# `twin` has the same events and no views.
_DATASETS = ("events", "twin")
# Each place's name, how many events have been sent, and how many of them are in batch.
_PLACES = (
    ("speed", data.EVENTS * 2 // 3, 0),
    ("split", data.EVENTS, data.EVENTS * 2 // 3),
    ("batch", data.EVENTS, data.EVENTS),
)
_GENERATORS = {
    rest.generate: 42,
    statements.shaped_for_a_view: 24,
    statements.grouped: 12,
    statements.subquery: 8,
    statements.plain_rows: 7,
    statements.distinct: 3,
    statements.risky: 4,
}
_WORKERS = 3
_REST_KEYS = ("through", "align", "fill", "compare", "top", "filter", "filter_not", "where", "having", "layer")


@dataclass
class Findings:
    """What was compared, counted by kind and by trait, and what differed."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    differences: dict[int, str] = field(default_factory=dict)


def run(binary: Path, folder: Path, seed: int, numbers: range) -> Findings:
    """Compare the queries with these numbers. A query depends only on the seed and its number."""
    random = Random(seed)
    events, declared = data.generate(random), views.generate(random)
    findings = Findings()
    with oracle.connect() as database:
        database.execute(f"set threads = 1; set global TimeZone = 'UTC'; {dialect.MACROS}")
        config = {
            "datasets": dict.fromkeys(_DATASETS, data.DATASET),
            "views": {view.name: view.config() for view in declared},
            "lookups": data.declare_lookup(database, folder),
            "batch": {"schedule": "manual"},
        }
        with serve(binary, config, folder) as servers, ThreadPoolExecutor(_WORKERS) as pool:
            client, sent = servers["query"].client, 0
            for index, (place, total, in_batch) in enumerate(_PLACES):
                stage = Stage(database, declared, events[:total], in_batch, folder)
                _advance(client, events[sent:total], folder, run_first=in_batch > 0)
                _confirm_place(client, database, in_batch)
                sent = total
                here = [number for number in numbers if number % len(_PLACES) == index]
                shares = [here[first::_WORKERS] for first in range(_WORKERS)]
                jobs = [pool.submit(_work, client, database.cursor(), stage, seed, share) for share in shares]
                for job in jobs:
                    findings.counts += job.result().counts
                    findings.differences |= job.result().differences
                report(f"{place}: {len(here)} queries; {len(findings.differences)} differences so far")
    return findings


def _advance(client: Client, events: list[Json], folder: Path, *, run_first: bool) -> None:
    for dataset in _DATASETS:
        if run_first:
            client.run_batch(dataset)
        for first in range(0, len(events), 400):
            client.send_file(dataset, data.write(events[first : first + 400], folder / "body.ndjson"))


def _confirm_place(client: Client, database: Database, in_batch: int) -> None:
    for layer, test in (("batch", "<"), ("speed", ">=")):
        served = client.call("POST", "/v1/sql", {"sql": "select count(*) as n from events", "layer": layer})
        right = oracle.count(database, f"from events where seq {test} {in_batch}")
        expect(f"the number of events in the {layer} layer", served.body["rows"][0]["n"], right)


def _work(server: Client, database: Database, stage: Stage, seed: int, numbers: list[int]) -> Findings:
    findings = Findings()
    with closing(server.another()) as client, database:
        for number in numbers:
            random = Random(f"{seed}/{number}")
            case = random.choices(list(_GENERATORS), list(_GENERATORS.values()))[0](random, stage)
            try:
                findings.counts.update((case.kind, trait) for trait in ["queries", *_compare(client, database, case)])
            except CheckError as error:
                findings.differences[number] = (
                    f"--seed {seed} --only {number} (in {_PLACES[number % len(_PLACES)][0]}): {str(error)[:1500]}\n"
                    f"  request  {json.dumps(case.request, ensure_ascii=False)}\n  DuckDB   {case.oracle}"
                )
    return findings


def _compare(client: Client, database: Database, case: Case) -> list[str]:
    """Fail on a difference, or else return the case's traits."""
    try:
        truth = oracle.select(database, case.oracle)
    except duckdb.Error as error:
        if not case.may_fail:
            raise CheckError(f"DuckDB refuses a query that should not fail: {error}") from error
        _expect_refusal(client, case, error)
        return ["errors"]
    reply = _ask(client, case.path, case.request)
    case.check(reply["rows"], truth)
    meta = reply["meta"]
    viewed, scanned = meta["batch"]["rows"] + meta["speed"]["rows"] > 0, meta["scan"]["events"] > 0
    traits = [key for key in _REST_KEYS if key in case.request and _has_values(truth)]
    traits += ["with rows"] if _has_values(truth) else []
    traits += ["view+scan" if viewed and scanned else "view" if viewed else "scan"] if viewed or scanned else []
    if viewed and "sql" in case.request:
        twin = _ask(client, case.path, {"sql": case.request["sql"].replace(" from events", " from twin")})
        expect("the view that serves the twin", twin["meta"].get("view"), None)
        case.check_twin(reply["rows"], twin["rows"])
        traits.append("twin")
    return traits


def _ask(client: Client, path: str, request: Json) -> Json:
    return client.call("POST", path, request, {"Cache-Control": "no-cache"}).body


def _expect_refusal(client: Client, case: Case, cause: duckdb.Error) -> None:
    try:
        rows = _ask(client, case.path, case.request)["rows"]
    except StatusError as error:
        expect(f"the status of {error}", error.status, HTTPStatus.BAD_REQUEST)
    else:
        raise CheckError(f"got {rows[:3]} where DuckDB fails: {cause}")


def _has_values(rows: list[Row]) -> bool:
    """The one row of an aggregate over no events does not count."""
    return len(rows) > 1 or any(value for row in rows for value in row.values())
