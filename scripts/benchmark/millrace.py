"""Millrace as an engine: measured over HTTP."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmark.wire import Wire
from benchmark.workload import Workload
from harness.failure import expect, wait_until
from harness.oracle import Body
from harness.server import Servers, serve
from harness.workspace import build


@dataclass(frozen=True)
class Load:
    seconds: float
    p99_seconds: float


class Millrace:
    """Servers that keep all of their files, and those of their services, in one folder.

    Each step reconnects, as the time between two may outlast the server's idle timeout.
    """

    def __init__(self, servers: Servers, workload: Workload, folder: Path) -> None:
        self._servers = servers
        self._ingest = servers["ingest"].client
        self._client = servers["query"].client
        self._processes = {server.process for server in servers.values()}
        self._dataset = workload.name
        self._folder = folder
        self._sent = 0
        self._in_batch = 0

    def ingest(self, bodies: Sequence[Body], writers: int) -> None:
        """Return once the events are durable and queryable."""

        def write(share: Sequence[Body]) -> None:
            with closing(self._ingest.another()) as client:
                for body in share:
                    expect("accepted", client.send_file(self._dataset, body.path), len(body.events))

        with ThreadPoolExecutor(writers) as pool:
            list(pool.map(write, [bodies[writer::writers] for writer in range(writers)]))
        self._await_queryable(bodies)

    def send(self, body: Body) -> None:
        """Return at the acknowledgement, which leaves any wait for the speed layer to the next query."""
        expect("accepted", self._ingest.send_file(self._dataset, body.path), len(body.events))
        self._sent += len(body.events)

    def post_singly(self, body: Body, clients: int) -> Load:
        """Send each event in a request of its own."""
        flags = {
            "address": self._ingest.address,
            "path": f"/v1/datasets/{self._dataset}/events",
            "file": body.path,
            "clients": clients,
        }
        load = Load(**self._run_load("scripts/postload", flags))
        self._await_queryable([body])
        return load

    def settle(self) -> None:
        """Run a batch through its handoff."""
        self._client.close()
        self._client.run_batch(self._dataset)
        self._in_batch = self._sent
        self._check_shares()

    def recompute(self) -> None:
        self._client.close()
        expect("events_read", self._client.run_batch(self._dataset, full=True)["events_read"], self._sent)

    def connect(self) -> closing[Wire]:
        self._ingest.close()
        return closing(Wire(self._client.address, self._client.token))

    def stop(self) -> None:
        for process in self._processes:
            process.stop()

    def start(self) -> None:
        for process in self._processes:
            process.start()
        self._servers["query"].await_ready()

    def peak_memory(self) -> int:
        return sum(process.peak_memory() for process in self._processes)

    def disk_bytes(self) -> int:
        """Count blocks. Sizes would mislead: Badger's files are sparse."""
        total = 0
        for folder, _, names in os.walk(self._folder):
            for name in names:
                with suppress(FileNotFoundError):  # the server deletes as we walk
                    total += Path(folder, name).stat().st_blocks * 512
        return total

    def _run_load(self, package: str, flags: Mapping[str, object], files: Sequence[Path] = ()) -> dict[str, float]:
        """Run one of the Go programs that make load, and return the figures that it prints."""
        command = [str(build(package)), *(f"-{name}={value}" for name, value in flags.items()), *map(str, files)]
        output = subprocess.check_output(command, env=os.environ | {"MILLRACE_TOKEN": self._client.token})
        return dict(json.loads(output))

    def _await_queryable(self, bodies: Sequence[Body]) -> None:
        """Like a query, the catalog waits for the speed layer, and gives 503 while that is far behind."""
        self._sent += sum(len(body.events) for body in bodies)
        self._client.close()
        wait_until("the events to be queryable", lambda: self._client.answers(f"/v1/datasets/{self._dataset}"))
        self._check_shares()

    def _check_shares(self) -> None:
        catalog = self._client.dataset(self._dataset)
        shares = catalog["batch_events"], catalog["speed_events"]
        expect("(batch_events, speed_events)", shares, (self._in_batch, self._sent - self._in_batch))


@contextmanager
def start(binary: Path, workload: Workload, folder: Path) -> Iterator[Millrace]:
    with serve(binary, workload.config, folder) as servers:
        engine = Millrace(servers, workload, folder)
        engine.settle()  # so that no run at start-up takes a share of the first events
        yield engine
