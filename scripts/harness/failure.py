"""How a script fails, waits and tells of its progress."""

import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")

_BEGAN = time.monotonic()


class CheckError(Exception):
    """The system under test did not do what it promises."""


def report(message: str) -> None:
    """Print a line of progress, with the script's age."""
    print(f"{time.monotonic() - _BEGAN:6.1f} s  {message}", flush=True)


def expect(what: str, got: object, expected: object) -> None:
    """Fail unless two values are equal."""
    if got != expected:
        raise CheckError(f"{what} is {got!r}, expected {expected!r}")


def wait_until(what: str, condition: Callable[[], bool], seconds: float = 120) -> None:
    """Poll a condition, and fail if it does not come to hold in time."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise CheckError(f"waited {seconds:g} s for {what}")
        time.sleep(0.02)


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's thread, this one does not hold up the end of a check that has failed."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def run_script(main: Callable[[], None]) -> None:
    """Run main so that SIGTERM stops its servers too, and a failed check prints no traceback."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except CheckError as error:
        sys.exit("\n".join([f"FAILED: {error}", *getattr(error, "__notes__", [])]))
