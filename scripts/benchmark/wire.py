"""A client thin enough to time an answer that takes a tenth of a millisecond."""

import io
import json
import socket
import time
from dataclasses import dataclass
from decimal import Decimal
from http import HTTPStatus
from http.client import HTTPResponse

from harness.client import Json
from harness.failure import CheckError
from harness.rows import Row

UNCACHED = "Cache-Control: no-cache\r\n"


@dataclass(frozen=True)
class Answer:
    rows: list[Row]
    meta: Json
    seconds: float

    @staticmethod
    def of(body: bytes, seconds: float) -> "Answer":
        reply = json.loads(body, parse_float=Decimal)
        return Answer(reply["rows"], reply["meta"], seconds)


def path_of(request: Json) -> str:
    return "/v1/sql" if "sql" in request else "/v1/query"


class Wire:
    """One kept-alive connection. The clock runs from the request's first byte to the reply's last."""

    def __init__(self, address: str, token: str) -> None:
        host, port = address.rsplit(":", 1)
        self._socket = socket.create_connection((host, int(port)))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._buffer = memoryview(bytearray(1 << 20))
        self._headers = f"Host: {address}\r\n" + (f"Authorization: Bearer {token}\r\n" if token else "")
        self.exchange("GET /healthz", "")  # so that no timed request waits to be accepted

    def close(self) -> None:
        self._socket.close()

    def ask(self, request: Json, *, cached: bool = False) -> Answer:
        """Send a query, or a statement if the request has `sql`."""
        headers = "Content-Type: application/json\r\n" + ("" if cached else UNCACHED)
        return Answer.of(*self.exchange(f"POST {path_of(request)}", headers, json.dumps(request).encode()))

    def exchange(self, call: str, headers: str, body: bytes = b"") -> tuple[bytes, float]:
        """Send a method and path, lines of headers and a body. Return the reply's body, and the seconds."""
        message = f"{call} HTTP/1.1\r\n{self._headers}{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body
        received = bytearray()
        began = time.perf_counter()
        self._socket.sendall(message)
        while size := self._socket.recv_into(self._buffer):
            seconds = time.perf_counter() - began
            received += self._buffer[:size]
            if _is_whole(received):
                response = HTTPResponse(_Recording(received))  # type: ignore[arg-type]
                response.begin()
                if response.status != HTTPStatus.OK:
                    raise CheckError(f"{call} {body.decode()} gave {response.status}: {response.read().decode()}")
                return response.read(), seconds
        raise CheckError(f"the server closed the connection during {call} {body.decode()}")


def _is_whole(reply: bytearray) -> bool:
    """Tell without a parser, whose time would count against a reply that comes in pieces."""
    head = reply.find(b"\r\n\r\n")
    if head < 0:
        return False
    _, sized, rest = reply[:head].lower().partition(b"\r\ncontent-length:")
    return len(reply) - head - 4 == int(rest.split()[0]) if sized else reply.endswith(b"\r\n0\r\n\r\n")


@dataclass(frozen=True)
class _Recording:
    """Received bytes, in the place of the socket that HTTPResponse reads."""

    received: bytearray

    def makefile(self, _mode: str) -> io.BytesIO:
        return io.BytesIO(self.received)
