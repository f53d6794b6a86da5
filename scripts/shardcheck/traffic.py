"""Writers, readers and runs that go on throughout. The first reply that is not allowed fails the check."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import count, cycle
from math import inf
from threading import Event

from harness.client import BROKEN_CONNECTION, Client, StatusError
from harness.failure import CheckError, in_background, wait_until
from harness.server import Server
from soakcheck import calls, workload
from soakcheck.history import History
from soakcheck.workload import DATASET, WRITERS, Question

_PAUSE = 0.03
_RUNS = "runs"


class Traffic:
    def __init__(self, ingest: list[Server], query: Server, seed: int, check_alive: Callable[[], None]) -> None:
        self.questions = workload.questions(random.Random(seed))
        self.history = History(each.span for asked in self.questions.values() for each in asked)
        self.query = query  # which may be replaced
        self.slowest = 0.0  # seconds that a query took
        self.successes: Counter[str] = Counter()  # by thread, like the failures
        self.failures: Counter[str] = Counter()
        self._ingest = ingest
        self._seed = seed
        self._check_alive = check_alive
        self._excused_until = {"ingest": 0.0, "batch": 0.0}
        self._ending = Event()
        self._threads: dict[str, Future[None]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep up the traffic. A block that succeeds ends with every request acknowledged."""
        loops = {f"writer {number}": partial(self._write, number) for number in range(WRITERS)}
        loops |= {name: partial(self._read, asked) for name, asked in self.questions.items()}
        loops[_RUNS] = partial(self._run)
        self._threads = {name: in_background(partial(loop, name)) for name, loop in loops.items()}
        try:
            yield
        finally:
            self._ending.set()
        for thread in self._threads.values():
            thread.result(120)

    @contextmanager
    def without(self, role: str) -> Iterator[None]:
        """Excuse the writes, or the runs, that overlap a block in which a process of their role is down."""
        self._excused_until[role] = inf
        yield
        self._excused_until[role] = time.monotonic()

    def advance(self, answers: int, runs: int = 0) -> None:
        """Wait until each reader and writer has made some whole calls, and some whole runs have ended."""
        wanted = {name: runs if name == _RUNS else answers for name in self._threads}
        goals = {name: self.successes[name] + more + 1 for name, more in wanted.items() if more}
        self.wait_until("the traffic to go on", lambda: all(self.successes[name] >= n for name, n in goals.items()))

    def wait_until(self, what: str, condition: Callable[[], bool]) -> None:
        """Wait, but fail as soon as a process or a thread has."""

        def holds() -> bool:
            self._check_alive()
            for thread in self._threads.values():
                if thread.done():
                    thread.result()
            return condition()

        wait_until(what, holds)

    def _attempt(self, name: str, role: str, client: Client, call: Callable[[Client], object]) -> bool:
        began = time.monotonic()
        try:
            call(client)
        except (StatusError, *BROKEN_CONNECTION) as error:
            if began > self._excused_until.get(role, 0):
                raise CheckError(f'a call of "{name}" failed at {time.strftime("%T")}: {error!r}') from error
            self.failures[name] += 1
            return False
        finally:
            client.close()  # so that no call meets a connection to a process that has since been restarted
        self.successes[name] += 1
        return True

    def _write(self, writer: int, name: str) -> None:
        """Send to the ingest processes in turn, so that a repeat goes to the other one."""
        draw = random.Random(f"{self._seed} {name}")
        with ExitStack() as stack:
            clients = cycle([stack.enter_context(closing(each.client.another())) for each in self._ingest])
            for number in count():
                events = workload.events(draw, writer, number)
                self.history.send(writer, events)
                post = partial(calls.post, f"{writer}-{number}", events)
                while not self._attempt(name, "ingest", next(clients), post):
                    time.sleep(_PAUSE)
                if number % 5 == 0:  # as if the reply had been lost
                    self._attempt(name, "ingest", next(clients), post)
                self.history.acknowledge(writer)
                if self._ending.wait(_PAUSE):
                    return

    def _read(self, questions: list[Question], name: str) -> None:
        draw = random.Random(f"{self._seed} {name}")
        for question in cycle(questions):
            ask = partial(calls.ask, self.history, question=question, cached=draw.random() < 0.7)
            began = time.monotonic()
            self._attempt(name, "query", self.query.client.another(), ask)
            self.slowest = max(self.slowest, time.monotonic() - began)
            if self._ending.wait(_PAUSE):
                return

    def _run(self, name: str) -> None:
        while not self._ending.wait(_PAUSE):
            self._attempt(name, "batch", self.query.client.another(), partial(Client.run_batch, dataset=DATASET))
