"""TCP proxies on loopback that can be made to misbehave."""

import asyncio
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from threading import Thread

_LOST_SHARE = 0.3
_DELAY_SECONDS = (0.05, 0.5)
_POLL_SECONDS = 0.02


class Mode(Enum):
    OPEN = "open"
    DOWN = "down"  # every connection is cut
    SILENT = "silent"  # nothing passes until the mode changes, and then it all arrives late
    SLOW = "slow"
    LOSSY = "replies lost"  # requests arrive, and some replies cut the connection instead


class Proxy:
    """Passes connections from `address` to `target`. Any thread may set `target` and `mode`."""

    def __init__(self, seed: str) -> None:
        self.address = ""
        self.target = ""
        self.mode = Mode.OPEN
        self._random = random.Random(seed)
        self._ends: set[asyncio.StreamWriter] = set()

    async def listen(self) -> asyncio.Server:
        server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        return server

    def cut(self) -> None:
        for end in self._ends:
            end.transport.abort()

    async def _connect(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        ends = {client}
        with suppress(OSError, asyncio.CancelledError):
            if self.target and self.mode is not Mode.DOWN:
                replies, server = await asyncio.open_connection(*self.target.split(":"))
                ends.add(server)
                self._ends |= ends
                await asyncio.gather(self._pass(requests, server), self._pass(replies, client, are_replies=True))
        self._ends -= ends
        for end in ends:
            end.close()

    async def _pass(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, are_replies: bool = False) -> None:
        with suppress(OSError):
            while data := await source.read(1 << 20):
                while self.mode is Mode.SILENT:
                    await asyncio.sleep(_POLL_SECONDS)
                if self.mode is Mode.SLOW:
                    await asyncio.sleep(self._random.uniform(*_DELAY_SECONDS))
                if self.mode is Mode.LOSSY and are_replies and self._random.random() < _LOST_SHARE:
                    break
                sink.write(data)
                await sink.drain()
        sink.close()


@contextmanager
def proxies(names: Sequence[str], seed: int) -> Iterator[dict[str, Proxy]]:
    """Run a proxy for each name, all in one thread."""
    named = {name: Proxy(f"{seed} {name}") for name in names}
    ended = False

    async def serve() -> None:
        while not ended:
            for proxy in named.values():
                if proxy.mode is Mode.DOWN:
                    proxy.cut()
            await asyncio.sleep(_POLL_SECONDS)

    with asyncio.Runner() as runner:
        servers = [runner.run(proxy.listen()) for proxy in named.values()]
        thread = Thread(target=runner.run, args=[serve()])
        thread.start()
        try:
            yield named
        finally:
            ended = True
            thread.join()
            for server in servers:
                server.close()
