"""A real Kafka broker and a real S3 store, run by scripts/services."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.failure import CheckError
from harness.workspace import ROOT

BUCKET = "millrace"
STORES = ("minio", "seaweedfs")


class Services:
    """Where the services are. `store` is one of STORES."""

    def __init__(self, folder: Path, store: str, exports: str) -> None:
        settings = dict(word.split("=", 1) for word in shlex.split(exports) if word != "export")
        self.folder = folder
        self.store = store
        self.broker = settings["MILLRACE_TEST_KAFKA"]
        self.endpoint = settings[f"MILLRACE_TEST_{store.upper()}"]
        self.keys = {name: settings[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}

    def kill(self, service: str) -> None:
        _script(self.folder, "kill", service)

    def restart(self, service: str) -> None:
        _script(self.folder, "restart", service)


@contextmanager
def start(folder: Path, store: str, kafka_proxy: str = "") -> Iterator[Services]:
    """Run an empty Kafka and an empty store, with their files under folder. Kafka sends clients to its proxy."""
    state = folder / "services"
    try:
        yield Services(state, store, _script(state, "start", "kafka", store, kafka_proxy=kafka_proxy))
    finally:
        _script(state, "stop")


def _script(state: Path, *arguments: str, kafka_proxy: str = "") -> str:
    environment = os.environ | {"MILLRACE_SERVICES": str(state), "MILLRACE_SERVICES_PROXY": kafka_proxy}
    result = subprocess.run(
        [ROOT / "scripts" / "services", *arguments], env=environment, stdout=subprocess.PIPE, text=True, check=False
    )
    if result.returncode:
        raise CheckError(f"scripts/services {' '.join(arguments)} exited with status {result.returncode}")
    return result.stdout
