"""Where the server is, and how events reach it. The checks know no more than Deployment tells."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from deltalake import DeltaTable

from harness.client import Client, Json
from harness.failure import expect
from harness.oracle import Body
from harness.server import Server, serve


class Deployment(Protocol):
    @property
    def client(self) -> Client:
        """A client of the query layer."""

    def send(self, dataset: str, body: Body) -> None:
        """Return once the events are in the log."""

    def master(self, dataset: str) -> DeltaTable | None:
        """Open the dataset's master data, if it has any."""

    def master_log(self, dataset: str) -> list[str]:
        """List the names in the master data's _delta_log."""


@dataclass(frozen=True)
class _SingleProcess:
    server: Server

    @property
    def client(self) -> Client:
        return self.server.client

    def send(self, dataset: str, body: Body) -> None:
        expect("accepted", self.client.send_file(dataset, body.path), len(body.events))

    def master(self, dataset: str) -> DeltaTable | None:
        committed = any(name.endswith(".json") for name in self.master_log(dataset))
        return DeltaTable(self._folder(dataset)) if committed else None

    def master_log(self, dataset: str) -> list[str]:
        return [path.name for path in self._folder(dataset).glob("_delta_log/*")]

    def _folder(self, dataset: str) -> Path:
        return self.server.data_dir / "store" / "master" / dataset


@contextmanager
def single_process(binary: Path, config: Json, folder: Path) -> Iterator[Deployment]:
    """Run every role in one process, on the embedded log and a local store."""
    with serve(binary, config, folder) as server:
        yield _SingleProcess(server)
