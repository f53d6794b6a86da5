"""Millrace as an engine: one process, measured over HTTP."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from benchmark.engine import Answer, Engine, Load
from benchmark.workload import Query, Workload
from harness.client import Client
from harness.failure import expect, wait_until
from harness.oracle import Body
from harness.server import Server, serve
from harness.workspace import build


class _Millrace:
    def __init__(self, server: Server, dataset: str) -> None:
        self._server = server
        self._client = server.client
        self._dataset = dataset
        self._sent = 0
        self._in_batch = 0

    def ingest(self, bodies: Sequence[Body], writers: int) -> None:
        def write(share: Sequence[Body]) -> None:
            with closing(Client(self._server.address)) as client:
                for body in share:
                    expect("accepted", client.send_file(self._dataset, body.path), len(body.events))

        with ThreadPoolExecutor(writers) as pool:
            list(pool.map(write, [bodies[writer::writers] for writer in range(writers)]))
        self._sent += sum(len(body.events) for body in bodies)
        self._await_queryable()

    def post_singly(self, body: Body, clients: int) -> Load:
        flags = {
            "address": self._server.address,
            "path": f"/v1/datasets/{self._dataset}/events",
            "file": body.path,
            "clients": clients,
        }
        command = [str(build("scripts/postload")), *(f"-{name}={value}" for name, value in flags.items())]
        load = Load(**json.loads(subprocess.check_output(command)))
        self._sent += len(body.events)
        self._await_queryable()
        return load

    def settle(self) -> None:
        self._client.run_batch(self._dataset)
        self._in_batch = self._sent
        self._check_shares()

    def recompute(self) -> None:
        expect("events_read", self._client.run_batch(self._dataset, full=True)["events_read"], self._sent)

    def query(self, query: Query) -> Answer:
        reply = self._client.query(query.request, cached=False)
        return Answer(reply.body["rows"], reply.seconds)

    def peak_memory(self) -> int:
        return self._server.peak_memory()

    def disk_bytes(self) -> int:
        return self._server.disk_bytes()

    def _await_queryable(self) -> None:
        """Like a query, the catalog waits for the speed layer, and gives 503 while that is far behind."""
        self._client.close()  # the next call reconnects; a long load outlasts the server's idle timeout
        wait_until("the events to be queryable", lambda: self._client.answers(f"/v1/datasets/{self._dataset}"))
        self._check_shares()

    def _check_shares(self) -> None:
        catalog = self._client.dataset(self._dataset)
        shares = catalog["batch_events"], catalog["speed_events"]
        expect("(batch_events, speed_events)", shares, (self._in_batch, self._sent - self._in_batch))


@contextmanager
def start(binary: Path, workload: Workload, folder: Path) -> Iterator[Engine]:
    with serve(binary, workload.config, folder) as server:
        engine = _Millrace(server, workload.name)
        engine.settle()  # so that no run at start-up takes a share of the first events
        yield engine
