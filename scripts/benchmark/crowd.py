"""A dashboard and a producer, beside clients who ask for far more than the server has."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http import HTTPStatus

from benchmark.figure import Figure, duration
from benchmark.trial import WRITERS, Figures, Trial
from benchmark.web import WEB
from harness.client import Client, StatusError
from harness.failure import expect

SECONDS = 10

_SCAN = "select count(*) from web where regexp_matches(user_id || path, '7.*e-1$')"
_HOG = "select user_id, path, ts, count(distinct duration_ms) n from web group by all order by n desc limit 1"
# By name: how many clients, and what they ask without a pause.
_CROWDS = {"none": (0, ""), "one-scan": (1, _SCAN), "scans": (64, _SCAN), "hogs": (64, _HOG)}
_FIGURES = ("dashboard", "post", "replies")
_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.SERVICE_UNAVAILABLE)

NAMES = [f"{crowd}-{figure}" for crowd in _CROWDS for figure in _FIGURES]


def _latency(client: Client, end: float, call: Callable[[Client], float]) -> Figure:
    times = []
    with closing(client):
        while time.perf_counter() < end:
            times.append(call(client))
            time.sleep(0.01)
    return Figure(max(times), f"{duration(statistics.median(times)).text}, worst {duration(max(times)).text}")


def _crowd(client: Client, end: float, sql: str) -> list[int]:
    statuses: list[int] = []
    with closing(client):
        while time.perf_counter() < end:
            try:
                client.call("POST", "/v1/sql", {"sql": sql}, {"Cache-Control": "no-cache"})
                statuses.append(HTTPStatus.OK)
            except StatusError as error:
                if error.status not in _REFUSALS:
                    raise
                statuses.append(error.status)
                time.sleep(1)
    return statuses


def crowded(trial: Trial) -> Figures:
    """Fail if the dashboard or the producer is ever refused, or the dashboard's rows change."""
    trial.engine.ingest(trial.events.bodies, WRITERS)
    trial.engine.settle()
    request = WEB.queries[1].request
    with closing(trial.engine.client()) as client:
        rows = client.query(request).body["rows"]

    def refresh(client: Client) -> float:
        reply = client.query(request, cached=False)
        expect("the dashboard's rows", reply.body["rows"], rows)
        return reply.seconds

    def post(client: Client) -> float:
        return client.call("POST", "/v1/datasets/web/events", {"ts": "2026-04-01T00:00:00Z"}).seconds

    for name, (clients, sql) in _CROWDS.items():
        end = time.perf_counter() + SECONDS
        with ThreadPoolExecutor(clients + 2) as pool:
            probes = [pool.submit(_latency, trial.engine.client(), end, call) for call in (refresh, post)]
            crowd = [pool.submit(_crowd, trial.engine.client(), end, sql) for _ in range(clients)]
        statuses = [status for member in crowd for status in member.result()]
        counts = ", ".join(f"{statuses.count(status)} x {status}" for status in sorted(set(statuses)))
        figures = [*(probe.result() for probe in probes), Figure(len(statuses), counts or "none")]
        yield from zip((f"crowd/{name}-{figure}" for figure in _FIGURES), figures, strict=True)
