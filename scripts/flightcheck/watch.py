"""Keeps asking one query while something is done, as a dashboard would."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

from harness.client import Client, Json
from harness.failure import CheckError
from harness.rows import Row, compare

# Most operations are short. The pause grows, so that the asking does not hold up a long one.
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.005, 0.1


@contextmanager
def watching(client: Client, request: Json) -> Iterator[list[list[Row]]]:
    """Collect the answers from before the block until after it. A query that fails, fails the block."""
    done = Event()
    with closing(client.another()) as own, ThreadPoolExecutor(1) as pool:
        answers = [own.query(request).body["rows"]]

        def ask() -> None:
            ended, pause = False, FIRST_PAUSE_SECONDS
            while not ended:
                ended, pause = done.wait(pause), min(pause * 1.1, LONGEST_PAUSE_SECONDS)
                answers.append(own.query(request).body["rows"])

        asking = pool.submit(ask)
        try:
            yield answers
        finally:
            done.set()
        asking.result()


def check_one_step(what: str, answers: list[list[Row]], before: list[Row], after: list[Row]) -> None:
    """Fail unless exact answers went from one truth to the other, with nothing between and no way back."""
    compare(f"the answer before {what}", answers[0], before, {})
    compare(f"the answer after {what}", answers[-1], after, {})
    step = answers.index(answers[-1])
    for number, answer in enumerate(answers):
        if answer != (expected := answers[0] if number < step else answers[-1]):
            raise CheckError(f"answer {number + 1} of {len(answers)} during {what} is {answer}, expected {expected}")
