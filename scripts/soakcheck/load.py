"""The writers, readers and requests for runs that go on throughout, and the judging of each reply."""

import random
import time
from collections import Counter
from collections.abc import Callable, Container, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from functools import partial
from http import HTTPStatus
from itertools import count, cycle
from math import inf
from threading import Event, Lock

from harness.client import BROKEN_CONNECTION, Client, Json, StatusError
from harness.failure import in_background, report
from soakcheck import calls, workload
from soakcheck.history import History
from soakcheck.stage import Stage, clock
from soakcheck.workload import DATASET, WRITERS, Question

REFUSALS = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)
# A run that a fault ends is reported as failed or as canceled.
_RUN_REFUSALS = (*REFUSALS, HTTPStatus.INTERNAL_SERVER_ERROR, HTTPStatus.CONFLICT)

_WRITE_PAUSE, _RETRY_PAUSE, _RUN_PAUSE = 0.1, 0.1, 2.0
# One success may be luck, while other connections have yet to learn that they are broken.
_SETTLE_SECONDS = 1
_READ_PAUSES = {"view": 0.1, "ragged range": 0.2, "scan": 0.5}


class Load:
    """A wrong answer ends its thread, and `check` raises it. Any other unfit reply adds to `complaints`."""

    def __init__(self, stage: Stage, seed: int) -> None:
        self.questions = workload.questions(random.Random(seed))
        self.history = History(each.span for asked in self.questions.values() for each in asked)
        self.tally: Counter[str] = Counter()
        self.complaints: list[str] = []
        self.snapshot = 0  # the newest that an answer has named
        self._stage = stage
        self._seed = seed
        self._lock = Lock()
        self._ending = Event()
        self._troubled_until = self._last_refusal = 0.0
        self._threads: list[Future[None]] = []
        self._successes: dict[str, float] = {}  # by thread: when its last call began, or 0 if that failed

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep up the load. A block that succeeds ends with every request acknowledged."""
        loops = {f"writer {number}": partial(self._write, number) for number in range(WRITERS)}
        loops |= {name: partial(self._read, asked) for name, asked in self.questions.items()}
        loops["run"] = partial(self._run)
        self._successes = dict.fromkeys(loops, 0.0)
        self._threads = [in_background(partial(loop, name)) for name, loop in loops.items()]
        try:
            yield
        except BaseException:
            self._troubled_until = inf  # the processes are about to be ended
            raise
        finally:
            self._ending.set()
        for thread in self._threads:
            thread.result(60)

    @contextmanager
    def troubled(self) -> Iterator[None]:
        """Excuse the refusal of any call that overlaps the block."""
        self._troubled_until = inf
        yield
        self._troubled_until = time.monotonic()

    def failing(self, since: float) -> list[str]:
        """Name the threads that have yet to succeed in a call begun after a moment, and well after any refusal."""
        since = max(since, self._last_refusal + _SETTLE_SECONDS)
        return [name for name, last in self._successes.items() if last < since]

    def check(self) -> None:
        """Fail if a process or a thread has."""
        for server in self._stage.servers.values():
            server.process.check_alive()
        for thread in self._threads:
            if thread.done():
                thread.result()

    def complain(self, message: str) -> None:
        """Fail the run at its end, so that it can still find more."""
        self.complaints.append(f"{clock()} {message.strip()}")
        report(f"WRONG: {self.complaints[-1]}")

    def attempt(
        self, kind: str, client: Client, call: Callable[[Client], Json], refusals: Container[int] = REFUSALS
    ) -> Json | None:
        """Return the body of a 200, or else None."""
        began = time.monotonic()
        try:
            body = call(client)
        except (StatusError, *BROKEN_CONNECTION) as error:
            client.close()
            self._last_refusal = time.monotonic()
            self._count(f"{kind} refused")
            if isinstance(error, StatusError) and not (error.status in refusals and error.problem):
                self.complain(f"no fault excuses this reply: {error}")
            elif began > self._troubled_until:
                self.complain(f"one of the {kind} failed while no fault was on: {error!r}")
            return None
        self._count(kind)
        return body

    def ask(self, client: Client, question: Question, *, cached: bool = True) -> Json:
        """Ask a question and check its answer."""
        body = calls.ask(self.history, client, question, cached=cached)
        self.snapshot = max(self.snapshot, body["meta"]["snapshot"] or 0)
        return body

    def _count(self, outcome: str) -> None:
        with self._lock:
            self.tally[outcome] += 1

    def _step(
        self, name: str, kind: str, client: Client, call: Callable[[Client], Json], refusals: Container[int] = REFUSALS
    ) -> bool:
        began = time.monotonic()
        succeeded = self.attempt(kind, client, call, refusals) is not None
        self._successes[name] = began if succeeded else 0.0
        return succeeded

    def _write(self, writer: int, name: str) -> None:
        draw = random.Random(f"{self._seed} {name}")
        with closing(self._stage.client("ingest")) as client:
            for number in count():
                events = workload.events(draw, writer, number)
                self.history.send(writer, events)
                while not self._step(name, "writes", client, partial(calls.post, f"{writer}-{number}", events)):
                    time.sleep(_RETRY_PAUSE)
                self.history.acknowledge(writer)
                if self._ending.wait(draw.uniform(0, 2 * _WRITE_PAUSE)):
                    return

    def _read(self, questions: list[Question], name: str) -> None:
        draw = random.Random(f"{self._seed} {name}")
        with closing(self._stage.client("query")) as client:
            for question in cycle(questions):
                self._step(name, "queries", client, partial(self.ask, question=question, cached=draw.random() < 0.7))
                if self._ending.wait(draw.uniform(0, 2 * _READ_PAUSES[name])):
                    return

    def _run(self, name: str) -> None:
        draw = random.Random(f"{self._seed} {name}")
        with closing(self._stage.client("query")) as client:
            while not self._ending.wait(draw.uniform(_RETRY_PAUSE, _RUN_PAUSE)):
                call = partial(Client.run_batch, dataset=DATASET, full=draw.random() < 0.1)
                self._step(name, "runs", client, call, _RUN_REFUSALS)
