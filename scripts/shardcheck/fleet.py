"""The processes of a deployment with shards."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import services
from harness.client import Json
from harness.server import Server, credentials, free_addresses, launch, service_sections

# Two, three and four shards each get as many as the others.
PARTITIONS = 12

_MOST_PROCESSES = 64


@dataclass(frozen=True)
class Shards:
    """The speed and serving processes of one number of shards, and a query process that asks them."""

    speed: list[Server]
    serving: list[Server]
    query: Server
    roles: Json  # the section that leads to them

    def all(self) -> list[Server]:
        return [self.query, *self.speed, *self.serving]


class Site:
    """Starts processes that share the services and a token. They end when the stack does."""

    def __init__(self, binary: Path, folder: Path, started: services.Services, stack: ExitStack) -> None:
        self.folder = folder
        self.services = started
        self._binary = binary
        self._stack = stack
        self._variables = credentials(started)
        self._free = free_addresses(_MOST_PROCESSES)
        self._addresses: dict[str, str] = {}
        self._servers: list[Server] = []

    def shards(self, config: Json, count: int, replicas: int, batch: list[str]) -> Shards:
        """Start shards with a configuration file of their own. The batch processes are named, and may come later."""
        names = {
            role: [[f"{role}-{ordinal}of{count}{letter}" for letter in "ab"[:replicas]] for ordinal in range(count)]
            for role in ("speed", "serving")
        }
        roles: Json = {role: [self._urls(each) for each in shards] for role, shards in names.items()}
        roles["batch"] = self._urls(batch)
        file = self.folder / f"{count}-shards.yaml"
        file.write_text(json.dumps(config | service_sections(self.services) | {"roles": roles}, indent=2))
        speed, serving = (
            [
                self.launch(name, role, file, f"--shard={ordinal}/{count}")
                for ordinal, each in enumerate(shards)
                for name in each
            ]
            for role, shards in names.items()
        )
        return Shards(speed, serving, self.launch(f"query-of{count}", "query", file), roles)

    def launch(self, name: str, role: str, file: Path, *options: str) -> Server:
        started = launch(self._binary, name, file, self._address(name), self._variables, f"--role={role}", *options)
        self._servers.append(self._stack.enter_context(started))
        return self._servers[-1]

    def check_alive(self) -> None:
        """Fail if a process has ended without being told to."""
        for server in self._servers:
            server.process.check_alive()

    def _urls(self, names: list[str]) -> list[str]:
        return [f"http://{self._address(name)}" for name in names]

    def _address(self, name: str) -> str:
        if name not in self._addresses:
            self._addresses[name] = self._free.pop()
        return self._addresses[name]


@contextmanager
def start(binary: Path, folder: Path) -> Iterator[Site]:
    with services.start(folder, "minio") as started, ExitStack() as stack:
        yield Site(binary, folder, started, stack)


def await_ready(servers: Iterable[Server]) -> None:
    for server in servers:
        server.await_ready()


def stop(servers: Iterable[Server]) -> None:
    for server in servers:
        server.process.stop()
