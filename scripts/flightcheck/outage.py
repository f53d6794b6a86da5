"""Kills one part of a cluster while work is under way, and watches the answers until all is well again."""

import shutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from typing import TypeVar

from flightcheck.deployment import Probe
from harness.client import BROKEN_CONNECTION, StatusError
from harness.failure import CheckError, in_background, report, wait_until
from harness.server import Servers
from harness.services import Services
from harness.topic import Topic

DOWN_SECONDS = 2

T = TypeVar("T")


@dataclass(frozen=True)
class Outage:
    victim: str  # a role, "kafka" or "store"
    loses_data: bool = False


@dataclass(frozen=True)
class Parts:
    """All that can be killed."""

    servers: Servers
    services: Services
    topic: Topic

    def endure(self, outage: Outage, delay: float, what: str, work: Callable[[], T], probe: Probe) -> T:
        """Kill the victim `delay` seconds into the work. Nothing but its restart may be needed to recover."""
        replies: Counter[str] = Counter()
        working = in_background(work)

        def ask() -> bool:
            for server in self.servers.values():
                server.process.check_alive()
            acknowledged = working.done()
            if acknowledged:
                working.result()
            reply = self._ask(outage, probe, acknowledged)
            replies[reply] += 1
            return acknowledged and reply == "right"

        def watch_until(event: str, happened: Callable[[], bool]) -> None:
            wait_until(f"{event}, after {outage.victim} was killed", lambda: (ask(), happened())[1])

        time.sleep(delay)
        self._kill(outage)
        killed, when = time.monotonic(), "just after" if working.done() else "in"
        watch_until("the outage to end", lambda: time.monotonic() - killed > DOWN_SECONDS)
        restarting = in_background(lambda: self._restart(outage))
        watch_until("the restart", restarting.done)
        restarting.result()
        watch_until(f"the end of {what}", working.done)
        watch_until("every role to be ready", lambda: all(server.ready() for server in self.servers.values()))
        wait_until(f"an answer, after {outage.victim} was killed", ask)
        tally = ", ".join(f"{count} {reply}" for reply, count in sorted(replies.items()))
        lost = " and lost its data folder" if outage.loses_data else ""
        took = time.monotonic() - killed
        report(f"{outage.victim} was killed{lost} {when} {what}; well after {took:.1f} s ({tally})")
        return working.result()

    def _ask(self, outage: Outage, probe: Probe, acknowledged: bool) -> str:
        try:
            with closing(self.servers["query"].client.another()) as client:
                probe(client, acknowledged)
        except StatusError as error:
            if error.status != HTTPStatus.SERVICE_UNAVAILABLE:
                raise
            return "unavailable"
        except BROKEN_CONNECTION as error:
            if outage.victim != "query":
                raise CheckError(f"the query role gave no reply while {outage.victim} was down: {error!r}") from error
            return "unanswered"
        return "right"

    def _kill(self, outage: Outage) -> None:
        if server := self.servers.get(outage.victim):
            server.process.kill()
            server.client.close()
            if outage.loses_data:
                shutil.rmtree(server.data_dir)
        else:
            with self.topic.ending_transaction:
                self.services.kill(self._service(outage))

    def _restart(self, outage: Outage) -> None:
        if server := self.servers.get(outage.victim):
            server.process.start()
        else:
            self.services.restart(self._service(outage))

    def _service(self, outage: Outage) -> str:
        return self.services.store if outage.victim == "store" else outage.victim
