"""A client of Millrace's HTTP API."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from harness.failure import CheckError

Json = dict[str, Any]

BROKEN_CONNECTION = (ConnectionError, HTTPException)

_MEDIA_TYPES = {".ndjson": "application/x-ndjson", ".csv": "text/csv"}


class StatusError(CheckError):
    """The server replied with something other than 200."""

    def __init__(self, status: int, message: str, problem: Json | None) -> None:
        super().__init__(message)
        self.status = status
        self.problem = problem  # the body, if it is a problem document


@dataclass(frozen=True)
class Reply:
    """A reply's body, with fractions as Decimal, and the time until its last byte."""

    body: Json
    seconds: float


class Client:
    """One kept-alive connection to host:port, for one thread. It never retries."""

    def __init__(self, address: str, token: str = "") -> None:
        self.address = address
        self.token = token
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._connection = HTTPConnection(address, timeout=600)

    def another(self) -> "Client":
        """Return a client of the same server with a connection of its own."""
        return Client(self.address, self.token)

    def close(self) -> None:
        self._connection.close()

    def call(
        self, method: str, path: str, body: Json | list[Json] | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        payload = None if body is None else json.dumps(body).encode()
        began = time.perf_counter()
        self._connection.request(
            method, path, payload, {"Content-Type": "application/json", **self._headers, **(headers or {})}
        )
        return self._reply(f"{method} {path} {body if isinstance(body, dict) else ''}", began)

    def upload(self, method: str, path: str, file: Path, headers: Mapping[str, str] | None = None) -> Reply:
        """Send a file as the body with sendfile, which costs this process next to nothing."""
        length = {"Content-Length": str(file.stat().st_size)}
        began = time.perf_counter()
        self._connection.request(method, path, headers={**length, **self._headers, **(headers or {})})
        with file.open("rb") as content:
            self._connection.sock.sendfile(content)
        return self._reply(f"{method} {path} {file.name}", began)

    def send_file(self, dataset: str, file: Path, key: str = "") -> int:
        """Post an .ndjson or a .csv file, and return the events accepted."""
        headers = {"Content-Type": _MEDIA_TYPES[file.suffix]} | ({"Idempotency-Key": key} if key else {})
        return int(self.upload("POST", f"/v1/datasets/{dataset}/events", file, headers).body["accepted"])

    def query(self, request: Json, *, cached: bool = True) -> Reply:
        return self.call("POST", "/v1/query", request, {} if cached else {"Cache-Control": "no-cache"})

    def run_batch(self, dataset: str, *, full: bool = False) -> Json:
        """Run a batch through its handoff, and return the run."""
        return self.call("POST", f"/v1/datasets/{dataset}/runs", {"wait": True, "full": full}).body

    def dataset(self, name: str) -> Json:
        return self.call("GET", f"/v1/datasets/{name}").body

    def fetch(self, path: str) -> bytes:
        """Return the body of a GET that is not JSON."""
        self._connection.request("GET", path, headers=self._headers)
        return self._body(f"GET {path}")

    def answers(self, path: str) -> bool:
        """Report whether a GET gives 200 rather than 503."""
        try:
            self.call("GET", path)
        except StatusError as error:
            if error.status != HTTPStatus.SERVICE_UNAVAILABLE:
                raise
            return False
        return True

    def _reply(self, request: str, began: float) -> Reply:
        body = self._body(request)
        seconds = time.perf_counter() - began
        return Reply(json.loads(body, parse_float=Decimal), seconds)

    def _body(self, request: str) -> bytes:
        response = self._connection.getresponse()
        body = response.read()
        if response.status != HTTPStatus.OK:
            message = f"{request} gave {response.status}: {body.decode(errors='replace')}"
            is_problem = response.headers.get_content_type() == "application/problem+json"
            raise StatusError(response.status, message, json.loads(body) if is_problem and body else None)
        return body
