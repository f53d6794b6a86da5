"""Where the server is, and how events reach it. The checks know no more than Deployment tells."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from flightcheck.store import Store
from harness.client import Client, Json
from harness.failure import expect
from harness.oracle import Body
from harness.server import Server, serve

# Asks one query and checks its answer. Its flag says that the work under way has been acknowledged.
Probe = Callable[[Client, bool], None]


class Deployment(Protocol):
    @property
    def client(self) -> Client:
        """A client of the query layer."""

    @property
    def store(self) -> Store: ...

    def send(self, dataset: str, body: Body, probe: Probe) -> None:
        """Return once the events are in the log. A deployment that makes trouble meanwhile probes throughout."""

    def run_batch(self, dataset: str, probe: Probe, *, full: bool = False) -> Json | None:
        """Return a run after its handoff, or None if it had to be asked for again."""

    def finish(self, dataset: str) -> None:
        """Check what is particular to the deployment, once a run has taken every event."""

    def rewrite_config(self, sections: Json) -> None:
        """Change the file that every process reads, and tell none of them."""


@dataclass(frozen=True)
class _SingleProcess:
    server: Server

    @property
    def client(self) -> Client:
        return self.server.client

    @property
    def store(self) -> Store:
        return Store(str(self.server.data_dir / "store"))

    def send(self, dataset: str, body: Body, probe: Probe) -> None:
        expect("accepted", self.client.send_file(dataset, body.path), len(body.events))

    def run_batch(self, dataset: str, probe: Probe, *, full: bool = False) -> Json:
        return self.client.run_batch(dataset, full=full)

    def finish(self, dataset: str) -> None:
        expect("lag", self.client.dataset(dataset)["lag"], 0)

    def rewrite_config(self, sections: Json) -> None:
        self.server.rewrite_config(sections)


@contextmanager
def single_process(binary: Path, config: Json, folder: Path) -> Iterator[Deployment]:
    """Run every role in one process, on the embedded log and a local store."""
    with serve(binary, config, folder) as servers:
        yield _SingleProcess(servers["query"])
