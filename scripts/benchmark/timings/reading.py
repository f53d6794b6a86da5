"""The lines that change nothing: queries, the catalog, the command line and the console."""

import csv
import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from benchmark.timings.line import Line, Timing, median
from benchmark.timings.orders import NAME, VIEWS
from benchmark.timings.questions import ACCEPT, GET
from benchmark.trial import Trial
from benchmark.wire import UNCACHED, Answer, path_of
from benchmark.workload import Query
from harness.client import Json
from harness.failure import CheckError, expect
from harness.rows import compare
from harness.workspace import ROOT


def curl(path: str, *options: str) -> str:
    fixed = """-sS -o /dev/null -H "Authorization: Bearer $MILLRACE_TOKEN" -H 'Cache-Control: no-cache'"""
    return f'curl {fixed} "$MILLRACE_SERVER{path}" {shlex.join(options)}'


def query_line(trial: Trial, query: Query) -> Line:
    request = dict(query.request)
    accept, path = request.pop(ACCEPT, "application/json"), request.pop(GET, path_of(request))
    body = json.dumps(request) if request else ""
    call, headers = f"{'POST' if body else 'GET'} {path}", f"{UNCACHED}Accept: {accept}\r\n"

    def measure() -> Timing:
        replies: list[bytes] = []

        def once() -> float:
            reply, seconds = wire.exchange(call, headers, body.encode())
            replies.append(reply)
            return seconds

        with trial.engine.connect() as wire:
            seconds = median(once)
            answer = Answer.of(replies[-1], seconds) if ACCEPT not in query.request else wire.ask(request)
        rows = answer.rows if ACCEPT not in query.request else _csv_rows(replies[-1], answer.meta)
        compare(query.name, rows, trial.events.truth(query), query.bounds)
        return Timing(seconds, note=_source(answer.meta))

    asking = curl(path, "-H", f"Accept: {accept}", *(["-d", body] if body else []))
    return Line(query.name, measure, f"end=$((SECONDS + 6)); while ((SECONDS < end)); do {asking}; done")


def _csv_rows(reply: bytes, meta: Json) -> list[Json]:
    texts = {column["name"] for column in meta["columns"] if column["type"] in ("string", "timestamp")}
    rows = csv.DictReader(reply.decode().splitlines())
    return [{name: cell if name in texts else Decimal(cell) for name, cell in row.items()} for row in rows]


def _source(meta: Json) -> str:
    counts = {
        "view": sum(meta.get(layer, {}).get("rows", 0) for layer in ("batch", "speed")),
        "scan": meta.get("scan", {}).get("events", 0),
    }
    return "+".join(source for source, count in counts.items() if count)


def live_line(trial: Trial) -> Line:
    path = "/v1/live?view=sales"
    (totals,) = trial.events.workload.queries
    variables = trial.engine.variables

    def measure() -> Timing:
        """Only once, as a second client would be given the first one's answer."""
        token = variables["MILLRACE_TOKEN"]
        request = Request(
            variables["MILLRACE_SERVER"] + path, None, {"Authorization": f"Bearer {token}"} if token else {}
        )
        opener = build_opener(ProxyHandler({}))
        began = time.perf_counter()
        with opener.open(request, timeout=60) as stream:
            data = next(line for line in stream if line.startswith(b"data:"))
            answer = Answer.of(data.removeprefix(b"data:"), time.perf_counter() - began)
        compare("the live answer", answer.rows, trial.events.truth(totals), {})
        return Timing(answer.seconds)

    return Line("live/first-message", measure, curl(path, "--max-time", "1"))


def catalog_lines(trial: Trial) -> Iterator[Line]:
    count = trial.events.count

    def line(name: str, path: str, keys: tuple[str | int, ...], expected: object) -> Line:
        def once() -> float:
            with trial.engine.connect() as wire:
                reply, seconds = wire.exchange(f"GET {path}", "")
            value = json.loads(reply)
            for key in keys:
                value = value[key]
            expect(f"{keys} of {path}", value, expected)
            return seconds

        # The server remembers what the first call for statistics has read.
        return Line(f"catalog/{name}", lambda: Timing(once() if name == "stats" else median(once)), curl(path))

    yield line("datasets", "/v1/datasets", ("datasets", 0, "batch_events"), count)
    yield line("views", "/v1/views", ("views", 0, "dataset"), NAME)
    yield line("stats", f"/v1/datasets/{NAME}/stats", ("events",), count)


def command_lines(trial: Trial) -> Iterator[Line]:
    """Whole processes. The command line cannot turn the server's caches off."""
    workload = trial.events.workload
    (totals,) = workload.queries

    def line(*arguments: str, query: Query | None = None) -> Line:
        def once() -> float:
            output, seconds = trial.engine.command(*arguments, "--format=json")
            reply = json.loads(output, parse_float=Decimal)
            if query:
                compare(f"millrace {arguments[0]}", reply["rows"], trial.events.truth(query), {})
            else:
                expect("the status", (reply["batch_events"], len(reply["views"])), (trial.events.count, len(VIEWS)))
            return seconds

        return Line(f"cli/{arguments[0]}", lambda: Timing(median(once)), shlex.join(["millrace", *arguments]))

    yield line("query", "sales", query=totals)
    yield line("sql", workload.scan.request["sql"], query=workload.scan)
    yield line("status", NAME)


def console_lines(trial: Trial) -> Iterator[Line]:
    """From the address in a new tab until the page shows its figures."""
    command = [str(ROOT / "scripts" / "console"), "run", str(Path(__file__).with_name("pages.mjs"))]
    variables = trial.engine.variables | {"EVENTS": str(trial.events.count)}

    @cache
    def visit() -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)

    def measure(page: str) -> Timing:
        if visit().returncode:
            raise CheckError(f"the console's pages did not show: {' '.join(visit().stderr.split())[-1000:]}")
        return Timing(json.loads(visit().stdout)[page])

    for page in ("explore", "sql", "pipeline"):
        yield Line(f"console/{page}", partial(measure, page), f"EVENTS={trial.events.count} {shlex.join(command)}")


def as_of(trial: Trial, query: Query) -> Query:
    """Have a query that asks for an earlier snapshot name the present one."""
    if "as_of" not in query.request:
        return query
    with closing(trial.engine.client()) as client:
        return replace(query, request=query.request | {"as_of": client.dataset(NAME)["snapshot"]})
