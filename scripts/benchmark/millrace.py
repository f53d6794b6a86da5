"""Millrace as an engine: measured over HTTP."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmark.wire import Wire
from benchmark.workload import Workload
from harness.client import Client, Json
from harness.failure import CheckError, expect, wait_until
from harness.oracle import Body
from harness.server import Servers, serve
from harness.workspace import build

# Each is built once, so that a scenario can have that done before its clock starts.
load_program = cache(build)


@dataclass(frozen=True)
class Load:
    seconds: float
    p99_seconds: float


@dataclass(frozen=True)
class Asked:
    answered: int
    refused: int
    seconds: float
    p99_seconds: float


class Millrace:
    """Servers that keep all of their files, and those of their services, in one folder.

    Each step reconnects, as the time between two may outlast the server's idle timeout.
    """

    def __init__(self, servers: Servers, workload: Workload, folder: Path) -> None:
        self.server = servers["query"]
        self._ingest = servers["ingest"].client
        self._client = self.server.client
        # What the command line needs to reach the server.
        self.variables = {"MILLRACE_SERVER": f"http://{self._client.address}", "MILLRACE_TOKEN": self._client.token}
        self._processes = {server.process for server in servers.values()}
        self._dataset = workload.name
        self._folder = folder
        self._sent = 0
        self._in_batch = 0
        self._duplicates = 0

    def ingest(self, bodies: Sequence[Body], writers: int, resent: Sequence[Body] = ()) -> None:
        """Return once the events are durable and queryable. The dataset must drop those that are `resent`."""
        every = [*bodies, *resent]

        def write(share: Sequence[Body]) -> None:
            with closing(self._ingest.another()) as client:
                for body in share:
                    expect("accepted", client.send_file(self._dataset, body.path), len(body.events))

        with ThreadPoolExecutor(writers) as pool:
            list(pool.map(write, [every[writer::writers] for writer in range(writers)]))
        self._duplicates += sum(len(body.events) for body in resent)
        self.await_queryable(bodies)

    def send(self, body: Body) -> None:
        """Return at the acknowledgement, which leaves any wait for the speed layer to the next query."""
        expect("accepted", self._ingest.send_file(self._dataset, body.path), len(body.events))
        self._sent += len(body.events)

    def post(self, body: Body, headers: Mapping[str, str]) -> None:
        """Send a body of any kind, and return once its events are queryable."""
        with closing(self._ingest.another()) as client:
            reply = client.upload("POST", f"/v1/datasets/{self._dataset}/events", body.path, headers)
        expect("accepted", reply.body["accepted"], len(body.events))
        self.await_queryable([body])

    def command(self, *arguments: str) -> tuple[str, float]:
        """Run `millrace` against the server. Return what it prints, and the seconds until it exits."""
        command, environment = [str(self.server.binary), *arguments], os.environ | self.variables
        began = time.perf_counter()
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - began
        if result.returncode:
            raise CheckError(f"millrace {arguments[0]} exited with status {result.returncode}: {result.stderr}")
        return result.stdout, seconds

    def load(self, file: Path, events: int) -> float:
        """Return the seconds of `millrace load`, from its start until it exits, when queries must count the file."""
        output, seconds = self.command("load", self._dataset, str(file), "--output=json")
        (load,) = json.loads(output)["loads"]
        expect("(accepted, rejected)", (load["accepted"], load["rejected"]), (events, 0))
        self._sent += events
        if load["backfill"]:
            self._in_batch = self._sent
        self._client.close()
        self._check_shares()
        return seconds

    def post_singly(self, body: Body, clients: int) -> Load:
        """Send each event in a request of its own."""
        flags = {
            "address": self._ingest.address,
            "path": f"/v1/datasets/{self._dataset}/events",
            "file": body.path,
            "clients": clients,
        }
        load = Load(**self._run_load("scripts/postload", flags))
        self.await_queryable([body])
        return load

    def ask_for(self, seconds: float, requests: Sequence[Json], clients: int) -> Asked:
        """Have many clients ask in turn, with caches allowed."""
        flags = {"address": self._client.address, "clients": clients, "duration": f"{seconds:f}s"}
        return Asked(**self._run_load("scripts/queryload", flags, list(map(json.dumps, requests))))

    def recompute_until(self, done: Callable[[], bool]) -> list[float]:
        """Follow one full run with another while events arrive, and return the seconds of each."""
        seconds: list[float] = []
        with closing(self._client.another()) as client:
            while not (seconds and done()):
                began = time.perf_counter()
                client.run_batch(self._dataset, full=True)
                seconds.append(time.perf_counter() - began)
        return seconds

    def settle(self) -> None:
        """Run a batch through its handoff."""
        self._client.close()
        self._client.run_batch(self._dataset)
        self._in_batch = self._sent
        self._check_shares()

    def recompute(self) -> None:
        self._client.close()
        run = self._client.run_batch(self._dataset, full=True)
        expect("events_read", run["events_read"], self._sent + self._duplicates)

    def client(self) -> Client:
        return self._client.another()

    def connect(self) -> closing[Wire]:
        self._ingest.close()
        return closing(Wire(self._client.address, self._client.token))

    def stop(self) -> None:
        for process in self._processes:
            process.stop()

    def start(self) -> None:
        for process in self._processes:
            process.start()
        self.server.await_ready()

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

    def _run_load(self, package: str, flags: Mapping[str, object], arguments: Sequence[object] = ()) -> Json:
        """Run one of the Go programs that make load, and return the figures that it prints."""
        command = [
            str(load_program(package)),
            *(f"-{name}={value}" for name, value in flags.items()),
            *map(str, arguments),
        ]
        output = subprocess.check_output(command, env=os.environ | {"MILLRACE_TOKEN": self._client.token})
        return dict(json.loads(output))

    def await_queryable(self, bodies: Sequence[Body]) -> None:
        """Like a query, the catalog waits for the speed layer, and gives 503 while that is far behind."""
        self._sent += sum(len(body.events) for body in bodies)
        self._client.close()
        wait_until("the events to be queryable", lambda: self._client.answers(f"/v1/datasets/{self._dataset}"))
        self._check_shares()

    def _check_shares(self) -> None:
        catalog = self._client.dataset(self._dataset)
        shares = catalog["batch_events"], catalog["speed_events"]
        expect("(batch_events, speed_events)", shares, (self._in_batch, self._sent - self._in_batch))
        expect("duplicate_events", catalog["duplicate_events"], self._duplicates)


@contextmanager
def start(binary: Path, workload: Workload, folder: Path) -> Iterator[Millrace]:
    with serve(binary, workload.config, folder) as servers:
        engine = Millrace(servers, workload, folder)
        engine.settle()  # so that no run at start-up takes a share of the first events
        yield engine
