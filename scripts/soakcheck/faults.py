"""The faults. Each does its harm, holds it for a while, and undoes only what an operator would."""

import random
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from threading import Event

from harness.failure import CheckError
from soakcheck import workload
from soakcheck.load import REFUSALS, Load
from soakcheck.proxy import Mode
from soakcheck.stage import PROCESSES, PROXIED, SERVICES, Stage, files_below

RECOVERY_SECONDS = 60

_BATCH = ("batch", "batch2")
_WITH_CACHE = ("speed", "serving", *_BATCH)


class NothingToDamageError(Exception):
    """The folder has no files just now, so the fault does not count."""


@dataclass(frozen=True)
class Fault:
    kind: "Kind"
    target: str
    delay: float
    seconds: float
    draw: random.Random

    def __str__(self) -> str:
        return f"{self.kind.name} ({self.target}, {self.seconds:.1f} s)"


@dataclass(frozen=True)
class Kind:
    name: str
    targets: Sequence[str]
    harm: Callable[["Saboteur", Fault], None]
    longest: float = 8  # seconds; the product's own time limits are up to 6
    restarts: bool = False  # one of Millrace's processes, which would hide a leak
    alone: bool = False


class Saboteur:
    """Inflicts faults, each in its caller's thread. Those that overlap have different targets."""

    def __init__(self, stage: Stage, load: Load) -> None:
        self.halt = Event()  # cuts all faults short
        self._stage = stage
        self._load = load
        self._edition = 0
        for server in stage.servers.values():
            with server.process.paused():
                subprocess.run(["cp", "-a", server.data_dir, _old_copy(server.data_dir)], check=True)

    def inflict(self, fault: Fault) -> None:
        self.halt.wait(fault.delay)
        if fault.target in _BATCH and fault.draw.random() < 0.5:
            # A run takes a fraction of a second, so aim for the next on the schedule.
            self.halt.wait(-time.time() % workload.RUN_SECONDS + fault.draw.uniform(0, 0.15))
        fault.kind.harm(self, fault)

    def kill(self, fault: Fault) -> None:
        with self._killed(fault):
            pass

    def terminate(self, fault: Fault) -> None:
        try:
            self._stage.servers[fault.target].process.stop()
        except (CheckError, subprocess.TimeoutExpired) as error:
            self._load.complain(f"after SIGTERM, {error}")
        self.kill(fault)

    def wipe(self, fault: Fault) -> None:
        with self._killed(fault) as folder:
            shutil.rmtree(folder)

    def restore(self, fault: Fault) -> None:
        """Put back the folder as it was at the start, or before the last restore."""
        with self._killed(fault) as folder:
            present = folder.rename(folder.with_suffix(".present"))
            _old_copy(folder).rename(folder)
            present.rename(_old_copy(folder))

    def damage_index(self, fault: Fault) -> None:
        with self._killed(fault) as folder:
            _damage(folder / "speed", fault.draw)

    def damage_cache(self, fault: Fault) -> None:
        _damage(self._stage.servers[fault.target].data_dir / "cache", fault.draw)
        self.halt.wait(fault.seconds)

    def pause(self, fault: Fault) -> None:
        with self._stage.servers[fault.target].process.paused():
            self.halt.wait(fault.seconds)

    def take_over(self, fault: Fault) -> None:
        """Keep a batch process paused until queries use two snapshots that the other has published."""
        with self._stage.servers[fault.target].process.paused():
            self.halt.wait(fault.seconds)
            wanted = self._load.snapshot + 2
            self._insist(f"a takeover from {fault.target}", lambda: self._load.snapshot >= wanted)

    def disturb(self, fault: Fault, mode: Mode) -> None:
        proxy = self._stage.proxies[fault.target]
        proxy.mode = mode
        self.halt.wait(fault.seconds)
        proxy.mode = Mode.OPEN

    def black_out(self, fault: Fault) -> None:
        modes = [Mode.DOWN, Mode.SILENT]
        fault.draw.shuffle(modes)
        for mode in modes:
            self._stage.proxies[fault.target].mode = mode
            self.halt.wait(fault.seconds / len(modes))
        self._stage.proxies[fault.target].mode = Mode.OPEN

    def kill_service(self, fault: Fault) -> None:
        services = self._stage.services
        name = services.store if fault.target == "store" else fault.target
        services.kill(name)
        self.halt.wait(fault.seconds)
        services.restart(name)

    def reload(self, fault: Fault) -> None:
        """Edit the view, and repeat each reload until it succeeds."""
        self._edition += 1
        self._stage.servers["query"].rewrite_config(workload.views(self._edition))
        for name in ("query", "ingest", "batch2"):
            self._insist(f"a reload of {name}", partial(self._try_reload, name))

    def _try_reload(self, name: str) -> bool:
        refusals = (*REFUSALS, HTTPStatus.CONFLICT)
        with closing(self._stage.client(name)) as client:
            plan = self._load.attempt("reloads", client, lambda c: c.call("POST", "/v1/config/reload").body, refusals)
        return plan is not None

    def _insist(self, what: str, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + RECOVERY_SECONDS
        while not done() and not self.halt.wait(0.25):
            if time.monotonic() > deadline:
                raise CheckError(f"waited {RECOVERY_SECONDS} s for {what}")

    @contextmanager
    def _killed(self, fault: Fault) -> Iterator[Path]:
        server = self._stage.servers[fault.target]
        server.process.kill()
        try:
            yield server.data_dir
        finally:
            if not self.halt.wait(fault.seconds):
                server.process.start()


RELOAD = Kind("reload", ["all"], Saboteur.reload, 0)
LONG_OUTAGE = Kind("long outage", SERVICES, Saboteur.black_out)
KINDS = (
    Kind("kill -9", PROCESSES, Saboteur.kill, 2, restarts=True),
    Kind("SIGTERM", PROCESSES, Saboteur.terminate, 2, restarts=True),
    Kind("data folder wiped", PROCESSES, Saboteur.wipe, 1, restarts=True),
    Kind("old data folder restored", PROCESSES, Saboteur.restore, 1, restarts=True),
    Kind("speed/ damaged", ["speed"], Saboteur.damage_index, 1, restarts=True),
    Kind("cache/ damaged", _WITH_CACHE, Saboteur.damage_cache, 2),
    Kind("SIGSTOP", PROCESSES, Saboteur.pause),
    *(Kind(f"link {m.value}", PROXIED, partial(Saboteur.disturb, mode=m)) for m in Mode if m is not Mode.OPEN),
    RELOAD,
)
# These take longer, so they come half as often.
RARE_KINDS = (
    Kind("batch paused until taken over", _BATCH, Saboteur.take_over, 2, alone=True),
    Kind("service killed", SERVICES, Saboteur.kill_service, 2),
)


def _old_copy(folder: Path) -> Path:
    return folder.with_suffix(".old")


def _damage(folder: Path, draw: random.Random) -> None:
    """Flip a bit in, or cut short, up to three of the newest files, which are the ones in use."""
    written = {path: status for path, status in files_below(folder).items() if status.st_blocks}
    newest = sorted(written, key=lambda path: written[path].st_mtime)[-10:]
    damaged = 0
    for path in draw.sample(newest, min(len(newest), draw.randint(1, 3))):
        with suppress(FileNotFoundError), path.open("r+b") as file:
            # Badger's files are mostly a hole, which it has yet to write.
            if content := file.read(written[path].st_blocks * 512).rstrip(b"\0"):
                at = file.seek(draw.randrange(len(content)))
                if draw.random() < 0.5:
                    file.truncate()
                else:
                    file.write(bytes([content[at] ^ 1 << draw.randrange(8)]))
                damaged += 1
    if not damaged:
        raise NothingToDamageError
