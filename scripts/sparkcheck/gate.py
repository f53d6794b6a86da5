"""A proxy before the store, which stops a run at a chosen point by holding or refusing the writes of views."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Condition, Thread

from harness.server import STORE_PREFIX
from harness.services import BUCKET

WRITE = f"PUT /{BUCKET}/{STORE_PREFIX}/views/".encode()
REFUSAL = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class Gate:
    def __init__(self) -> None:
        self.writes = 0  # that it has passed
        self.held = 0
        self.refusing = False
        self._limit: int | None = None
        self._changed = Condition()

    def route(self, name: str, address: str) -> str:
        """Put the gate before the store, as a harness.server.Route."""
        if name != "store":
            return address
        listener = socket.create_server(("127.0.0.1", 0))
        Thread(target=self._accept, args=(listener, address), daemon=True).start()
        return f"127.0.0.1:{listener.getsockname()[1]}"

    @contextmanager
    def holding(self, after: int) -> Iterator[None]:
        """Hold the writes that come once `writes` has reached a count, for the length of the block."""
        with self._changed:
            self._limit, self.held = after, 0
        try:
            yield
        finally:
            with self._changed:
                self._limit = None
                self._changed.notify_all()

    def _accept(self, listener: socket.socket, address: str) -> None:
        host, port = address.split(":")
        while True:
            client, _ = listener.accept()
            store = socket.create_connection((host, int(port)))
            for source, target in (client, store), (store, client):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                Thread(target=self._copy, args=(source, target), daemon=True).start()

    def _copy(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if data.startswith(WRITE):  # a client sends no request before the last reply, so one starts a read
                    if self.refusing:
                        source.sendall(REFUSAL)
                        while source.recv(1 << 16):
                            pass
                        break
                    self._await_turn()
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def _await_turn(self) -> None:
        with self._changed:
            if self._limit is not None and self.writes >= self._limit:
                self.held += 1
                self._changed.wait_for(lambda: self._limit is None)
            self.writes += 1
