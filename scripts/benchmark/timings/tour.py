"""Every line, in the order in which one server goes through them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchmark.timings import questions, reading
from benchmark.timings.changing import EVENTS_PATH, Changes
from benchmark.timings.line import Line, Timing
from benchmark.timings.orders import NAME
from benchmark.trial import WRITERS, Trial, timed
from harness.oracle import Body


def tour(trial: Trial) -> Iterator[Line]:
    """A line is made only once those before it have been run or passed over."""
    engine, events = trial.engine, trial.events
    older = events.older[-1].events.stop

    def step(name: str, work: Callable[[], None], count: int, shell: str, *, essential: bool = True) -> Line:
        return Line(name, lambda: Timing(timed(work), count), shell, essential)

    def post(name: str, bodies: Sequence[Body]) -> Line:
        files = " ".join(str(body.path) for body in bodies)
        shell = f'for file in {files}; do {reading.curl(EVENTS_PATH)} --data-binary "@$file"; done'
        return step(name, partial(engine.ingest, bodies, WRITERS), sum(len(body.events) for body in bodies), shell)

    def restart() -> Timing:
        engine.stop()
        seconds = timed(engine.start)
        return Timing(seconds + trial.median(events.workload.queries[0], 1))

    recompute = f"millrace recompute {NAME}"
    yield post("post/ndjson", events.older)
    yield step("run/first", engine.settle, older, recompute)
    on_batch = [reading.as_of(trial, query) for query in questions.on_batch(older)]
    yield post("post/ndjson-after-run", events.newest_tenth)
    yield from (reading.query_line(trial, query) for query in questions.on_both_layers(older))
    yield reading.live_line(trial)
    yield Line("start-up/first-answer", restart, "# stop the server, and start it again")
    yield step("run/incremental", engine.settle, events.count - older, recompute)
    yield from (reading.query_line(trial, query) for query in on_batch)
    yield from reading.catalog_lines(trial)
    yield from reading.command_lines(trial)
    yield from reading.console_lines(trial)
    yield step("run/full", engine.recompute, events.count, f"{recompute} --full", essential=False)
    yield from Changes(trial).lines()
