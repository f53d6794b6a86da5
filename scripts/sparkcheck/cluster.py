"""The standalone Spark cluster of scripts/services, and the processes that run under it. Linux only."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from harness.client import Client, Json
from harness.workspace import ROOT

SMALL_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
LOOPBACK = ("0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000")  # as /proc spells it


class Cluster:
    """A master and two workers of one core each."""

    def __init__(self, folder: Path, exports: str) -> None:
        self.folder = folder
        self._settings = dict(word.split("=", 1) for word in shlex.split(exports) if word != "export")
        self.daemons = [int(file.read_text()) for file in folder.glob("spark-*/pid")]
        os.environ["SPARK_LOCAL_IP"] = self._settings["SPARK_LOCAL_IP"]  # for the drivers that servers start

    def batch(self, split_above: str, conf: Json) -> Json:
        """Return the section `batch` of a configuration that runs here."""
        small = {"spark.ui.enabled": False, "spark.local.dir": str(self.folder / "spark-master" / "drivers")}
        for jvm in ("driver", "executor"):
            small |= {f"spark.{jvm}.memory": "512m", f"spark.{jvm}.extraJavaOptions": SMALL_JVM}
        master, submit = self._settings["MILLRACE_TEST_SPARK"], self._settings["MILLRACE_TEST_SPARK_SUBMIT"]
        spark = {"master": master, "submit": submit, "split_above": split_above, "conf": small | conf}
        return {"schedule": "manual", "executor": "spark", "spark": spark}

    def page(self, path: str) -> bytes:
        with closing(Client(self._settings["MILLRACE_TEST_SPARK_UI"].removeprefix("http://"))) as client:
            return client.fetch(path)

    def applications(self) -> list[str]:
        """Return the ids of those that have not ended."""
        return [each["id"] for each in json.loads(self.page("/json/"))["activeapps"]]


@contextmanager
def start_cluster(folder: Path) -> Iterator[Cluster]:
    state = folder / "spark"

    def services(*arguments: str) -> str:
        command = [str(ROOT / "scripts" / "services"), *arguments]
        return subprocess.check_output(command, env=os.environ | {"MILLRACE_SERVICES": str(state)}, text=True)

    try:
        yield Cluster(state, services("start", "spark"))
    finally:
        services("stop")


def read(pid: int, name: str) -> bytes:
    """Return a file of a process, or nothing if that has ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_bytes()
    return b""


def alive(pid: int) -> bool:
    return bool(read(pid, "cmdline"))  # a zombie has none


def descendants(parents: Iterable[int]) -> list[int]:
    found: list[int] = []
    for parent in parents:
        with suppress(FileNotFoundError):
            threads = [thread.name for thread in Path(f"/proc/{parent}/task").iterdir()]
            children = [int(pid) for thread in threads for pid in read(parent, f"task/{thread}/children").split()]
            found += children + descendants(children)
    return found


def listening(pids: Iterable[int]) -> list[str]:
    """Return the hosts of the TCP ports on which some processes listen."""
    sockets = set()
    for pid in pids:
        with suppress(FileNotFoundError):
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(FileNotFoundError):
                    sockets.add(str(descriptor.readlink()))
    rows = [
        line.split() for table in ("tcp", "tcp6") for line in read(os.getpid(), f"net/{table}").decode().splitlines()
    ]
    return [row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
