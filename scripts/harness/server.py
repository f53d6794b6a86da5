"""Real `millrace serve` processes on free loopback ports."""

import json
import random
import re
import secrets
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.client import Client, Json
from harness.failure import wait_until
from harness.process import Process, running
from harness.services import BUCKET, Services

ROLES = ("ingest", "batch", "speed", "serving", "query")
STORE_PREFIX = "store"


@dataclass(frozen=True)
class Server:
    """A process, and a client of it."""

    process: Process
    client: Client
    data_dir: Path
    binary: Path
    config_file: Path  # which the servers of a deployment share

    def ready(self) -> bool:
        self.process.check_alive()
        with suppress(ConnectionError), closing(self.client.another()) as client:
            return client.answers("/readyz")
        return False

    def await_ready(self) -> None:
        wait_until(f"{self.process.name} to be ready", self.ready)

    def metric(self, name: str) -> float:
        """Add up the series of a Prometheus metric."""
        with closing(self.client.another()) as client:
            text = client.fetch("/metrics").decode()
        return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", text, re.MULTILINE)))

    def rewrite_config(self, sections: Json) -> None:
        """Replace some sections of the file, for a reload to find."""
        draft = self.config_file.with_suffix(".draft")
        draft.write_text(json.dumps(json.loads(self.config_file.read_text()) | sections, indent=2))
        draft.replace(self.config_file)  # in one step, as a process may be starting


# By role, which several may share. A further process of a role goes by its own name.
Servers = Mapping[str, Server]

# Given "store", "kafka" or a role, and its host:port, returns the host:port at which the processes reach it.
Route = Callable[[str, str], str]


def _direct(name: str, address: str) -> str:
    return address


def free_addresses(count: int) -> list[str]:
    """Choose ports below those that outgoing connections take, so that a restart finds its own still free."""
    addresses: set[str] = set()
    while len(addresses) < count:
        port = random.randrange(30_000, 32_768)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            addresses.add(f"127.0.0.1:{port}")
    return list(addresses)


def serve(
    binary: Path, config: Json, folder: Path, services: Services | None = None
) -> AbstractContextManager[Servers]:
    """Run every role in one process: on the services, or else on the embedded log and a local store."""
    return _serve(binary, config, folder, services, {"millrace": ROLES}, _direct)


def serve_apart(
    binary: Path, config: Json, folder: Path, services: Services, doubled: Sequence[str] = (), route: Route = _direct
) -> AbstractContextManager[Servers]:
    """Run each role in a process of its own, and a doubled role in a second one too, such as "batch2"."""
    processes = {role: [role] for role in ROLES} | {f"{role}2": [role] for role in doubled}
    return _serve(binary, config, folder, services, processes, route)


@contextmanager
def launch(
    binary: Path, name: str, config_file: Path, address: str, variables: Mapping[str, str], *options: str
) -> Iterator[Server]:
    """Run one process, with its data and its log beside the configuration. It may not be ready yet."""
    data_dir, log = config_file.with_name(f"{name}-data"), config_file.with_name(f"{name}.log")
    flags = {"config": config_file, "data-dir": data_dir, "listen": address}
    command = [str(binary), "serve", "--profiling", *options, *(f"--{flag}={value}" for flag, value in flags.items())]
    with (
        running(Process(name, command, log, variables)) as process,
        closing(Client(address, variables.get("MILLRACE_TOKEN", ""))) as client,
    ):
        yield Server(process, client, data_dir, binary, config_file)


def credentials(services: Services) -> dict[str, str]:
    """Return the variables of a deployment on the services, with a new token."""
    return {"MILLRACE_TOKEN": secrets.token_hex(16), **services.keys}


def service_sections(services: Services, route: Route = _direct) -> Json:
    """Return the sections of a configuration that lead to the services."""
    endpoint = route("store", services.endpoint.removeprefix("http://"))
    return {
        "store": {"url": f"s3://{BUCKET}/{STORE_PREFIX}", "endpoint": f"http://{endpoint}"},
        "kafka": {"brokers": [route("kafka", services.broker)]},
    }


@contextmanager
def _serve(
    binary: Path,
    config: Json,
    folder: Path,
    services: Services | None,
    processes: Mapping[str, Sequence[str]],
    route: Route,
) -> Iterator[Servers]:
    addresses = dict(zip(processes, free_addresses(len(processes)), strict=True))
    variables = credentials(services) if services else {}
    if services:
        called = [role for role in ("speed", "serving", "batch") if role in addresses]
        urls = {role: f"http://{route(role, addresses[role])}" for role in called}
        config = config | service_sections(services, route) | {"roles": urls}
    config_file = folder / "millrace.yaml"
    config_file.write_text(json.dumps(config, indent=2))  # JSON is YAML
    servers: dict[str, Server] = {}
    with ExitStack() as stack:
        for name, roles in processes.items():
            flag = f"--role={','.join(roles)}"
            server = stack.enter_context(launch(binary, name, config_file, addresses[name], variables, flag))
            keys = [name if role in servers else role for role in roles]
            servers |= dict.fromkeys(keys, server)
        for server in servers.values():
            server.await_ready()
        yield servers
