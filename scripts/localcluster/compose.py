"""Turns the services of docker-compose.yml into processes."""

import json
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import services
from harness.client import Json
from harness.failure import wait_until
from harness.process import Process, running
from harness.server import ROLES, free_addresses
from harness.topic import Topic
from harness.workspace import ROOT


@dataclass(frozen=True)
class Cluster:
    described: Json  # the compose file's services
    processes: Mapping[str, Process]
    addresses: Mapping[str, str]
    topic: Topic

    @property
    def token(self) -> str:
        return str(self.described["query"]["environment"]["MILLRACE_TOKEN"])


@dataclass(frozen=True)
class _Host:
    """Says what stands, on this machine, for a container's addresses, folders and program."""

    binary: Path
    folder: Path
    described: Json
    addresses: Mapping[str, str]
    keys: Mapping[str, str]

    def process(self, name: str) -> Process:
        service = self.described[name]
        variables = {
            key: self.keys.get(key) or self._local(name, value) for key, value in service["environment"].items()
        }
        command = [str(self.binary), *(self._local(name, word) for word in service["command"])]
        return Process(name, command, self.folder / f"{name}.log", variables)

    def await_healthy(self, process: Process) -> None:
        _, _, *words = self.described[process.name]["healthcheck"]["test"]  # after CMD and the program
        command = [str(self.binary), *(self._local(process.name, word) for word in words)]

        def healthy() -> bool:
            process.check_alive()
            return subprocess.run(command, capture_output=True, check=False).returncode == 0

        wait_until(f"{process.name} to be healthy", healthy)

    def _local(self, name: str, text: str) -> str:
        flag, equals, path = text.partition("=")
        for volume in self.described[name]["volumes"]:
            if equals and Path(path).is_relative_to(volume["target"]):
                source = self.folder / volume["source"]  # which a bind mount gives in full
                if volume["type"] == "volume":
                    source.mkdir(exist_ok=True)
                return f"{flag}={source / Path(path).relative_to(volume['target'])}"
        # A host that the file does not have is a KeyError, so nothing is left to point beyond this machine.
        hosts = {**self.addresses, **dict.fromkeys(("0.0.0.0", "127.0.0.1"), self.addresses.get(name, ""))}
        return re.sub(r"([\w.-]+):\d+$", lambda match: hosts[match[1]], text)


@contextmanager
def up(binary: Path, folder: Path) -> Iterator[Cluster]:
    """Start everything, empty, with its files in folder."""
    command = ["scripts/with-tools", "compose", "docker-compose", "--file=docker-compose.yml"]
    described = json.loads(subprocess.check_output([*command, "config", "--format=json"], cwd=ROOT))["services"]
    with ExitStack() as stack:
        started = stack.enter_context(services.start(folder, "seaweedfs"))
        flags = dict(word.split("=", 1) for word in described["topic"]["command"] if "=" in word)
        topic = Topic(started.broker, flags["--topic"], int(flags["--partitions"]))
        addresses = dict(zip(ROLES, free_addresses(len(ROLES)), strict=True))
        addresses |= {"kafka": started.broker, "seaweedfs": started.endpoint.removeprefix("http://")}
        host = _Host(binary, folder, described, addresses, started.keys)
        processes = {role: stack.enter_context(running(host.process(role))) for role in ROLES}
        for process in processes.values():
            host.await_healthy(process)
        processes["traffic"] = stack.enter_context(running(host.process("traffic")))
        yield Cluster(described, processes, addresses, topic)
