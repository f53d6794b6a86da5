"""The processes and services under test, with a proxy on each path between them."""

import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from flightcheck.cluster import PARTITIONS
from flightcheck.store import Store, s3_store
from harness import services
from harness.client import Client
from harness.failure import CheckError
from harness.server import ROLES, Servers, serve_apart
from harness.topic import Topic
from soakcheck import workload
from soakcheck.proxy import Proxy, proxies

PROCESSES = (*ROLES, "batch2")
SERVICES = ("store", "kafka")
PROXIED = (*SERVICES, "ingest", "speed", "serving", "batch")

_CRASH = re.compile(r"^.*(?:panic|fatal error).*$", re.MULTILINE)


@dataclass(frozen=True)
class Stage:
    servers: Servers
    services: services.Services
    proxies: Mapping[str, Proxy]
    store: Store

    def client(self, name: str) -> Client:
        """Return a new client of a process, through its proxy if it has one."""
        direct = self.servers[name].client
        return Client(self.proxies[name].address, direct.token) if name in self.proxies else direct.another()

    def store_files(self) -> dict[Path, os.stat_result]:
        """List what MinIO keeps on disk for the bucket: a folder for each object. Listing by S3 takes seconds."""
        return files_below(self.services.folder / "minio" / "data" / services.BUCKET)


@contextmanager
def start(binary: Path, folder: Path, seed: int) -> Iterator[Stage]:
    """Run it all, with files under folder. A failure leaves a copy of the services' files there."""
    with proxies(PROXIED, seed) as named, services.start(folder, "minio", named["kafka"].address) as started:

        def route(name: str, address: str) -> str:
            named[name].target = address
            return named[name].address

        Topic(route("kafka", started.broker), workload.DATASET, PARTITIONS)
        try:
            with serve_apart(binary, workload.config(), folder, started, ["batch"], route) as servers:
                route("ingest", servers["ingest"].client.address)
                yield Stage(servers, started, named, s3_store(started, f"master/{workload.DATASET}"))
            _check_logs(servers)
        except Exception:
            subprocess.run(["cp", "-a", started.folder, folder / "services-at-failure"], check=False)
            raise


def clock() -> str:
    """Return the time of day, as the processes' logs have it."""
    return time.strftime("%T")


def files_below(folder: Path) -> dict[Path, os.stat_result]:
    """List the files of a folder that may be in use."""
    found = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):
                found[path] = path.stat()
    return found


def _check_logs(servers: Servers) -> None:
    for server in servers.values():
        if found := _CRASH.search(server.process.log.read_text(errors="replace")):
            raise CheckError(f"the log of {server.process.name} has: {found[0]}")
