"""What is measured on request: files and CSV, and for Millrace alone load, awkward queries and larger sizes."""

import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmark import crowd, files, variants
from benchmark.events import Events
from benchmark.figure import Figure, duration, rate
from benchmark.millrace import load_program
from benchmark.trial import WRITERS, Figures, Scenario, Trial, empty_folder, timed
from benchmark.web import WEB
from benchmark.workload import Query, Workload
from harness.failure import expect
from harness.oracle import Body

DASHBOARDS = 32
ARRIVING_A_SECOND = 200_000
LATE_EVENTS = 5
RESENT_ONE_IN = 50

_FROM, _TO = "2026-03-13T23:23:41.250Z", "2026-03-14T23:23:41.250Z"
_TRAFFIC = {"view": "traffic", "metrics": ["events", "total_revenue"]}
_TOTALS = "events: count(), total_revenue: fsum(revenue)"

# Neither's bounds fall on the view's hours.
_AWKWARD = (
    Query(
        "last-24h",
        {**_TRAFFIC, "granularity": "1h", "from": _FROM, "to": _TO},
        f"""from events select "time": time_bucket(interval 1 hour, ts), {_TOTALS}
            where ts >= timestamp '{_FROM}' and ts < timestamp '{_TO}' group by all order by all""",
    ),
    Query(
        "half-hour-zone",
        {**_TRAFFIC, "granularity": "1d", "timezone": "Asia/Kolkata"},
        f"""from events select "time": strftime(ts + interval 330 minute, '%xT00:00:00+05:30'), {_TOTALS}
            group by all order by all""",
    ),
)


def _awkward_queries(trial: Trial) -> Figures:
    trial.fill_both_layers()
    for query in _AWKWARD:
        yield from trial.time_query(f"{query.name}/speed", query)
    trial.engine.settle()
    for query in _AWKWARD:
        yield from trial.time_query(f"{query.name}/batch", query)


def _busy(trial: Trial) -> Figures:
    """Send the newest fifth at a steady pace, while dashboards refresh and one full run follows another."""
    engine, bodies = trial.engine, trial.events.bodies
    load_program("scripts/queryload")
    history = len(bodies) * 4 // 5
    engine.ingest(bodies[:history], WRITERS)
    engine.settle()
    arriving = range(bodies[history].events.start, trial.events.count)
    seconds = len(arriving) / ARRIVING_A_SECOND
    requests = [query.request for query in trial.events.workload.queries]
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(engine.ask_for, seconds, requests, DASHBOARDS)
        running = pool.submit(engine.recompute_until, asking.done)
        began = time.perf_counter()
        for body in bodies[history:]:
            due = began + (body.events.start - arriving.start) / ARRIVING_A_SECOND
            time.sleep(max(0, due - time.perf_counter()))
            engine.send(body)
        sending = max(seconds, time.perf_counter() - began)
        asked, runs = asking.result(), running.result()
    engine.settle()
    trial.check()
    expect("whether any query was answered", asked.answered > 0, True)
    yield "load/queries", rate(asked.answered, asked.seconds)
    yield "load/p99", duration(asked.p99_seconds)
    yield "load/refused", Figure(asked.refused, f"{asked.refused:,}")
    yield "load/arrivals", rate(len(arriving), sending)
    yield "load/run", duration(runs[0])


def _restart(trial: Trial) -> Figures:
    trial.fill_both_layers()
    trial.engine.stop()
    yield "start-up/ready", duration(timed(trial.engine.start))
    queries = trial.events.workload.queries
    yield "start-up/first-dashboard", duration(sum(trial.median(query, 1) for query in queries))


def _late_events(line: str, trial: Trial) -> Figures:
    """Send an event from the middle of the history again, and time the run that takes it in."""
    engine, events = trial.engine, trial.events
    engine.ingest(events.bodies, WRITERS)
    engine.settle()
    middle = events.bodies[(len(events.bodies) - 1) // 2]
    seconds = []
    with empty_folder() as folder, middle.path.open("rb") as lines:
        late = Body(folder / "late.ndjson", middle.events[-1:])
        late.path.write_bytes(lines.readlines()[-1])
        for _ in range(LATE_EVENTS):
            engine.ingest([late], 1)
            seconds.append(timed(engine.settle))
    everything = events.first(events.count)
    trial.check(
        f"{everything} union all select e.* from ({everything} and seq = {late.events[0]}) e, range({LATE_EVENTS})"
    )
    yield line, duration(statistics.median(seconds))


def _queries(group: str, trial: Trial, events: str = "") -> Figures:
    yield from trial.time_dashboard(group, events)
    yield from trial.time_query(f"{group}/scan", trial.events.workload.scan, events)


def _at_size(group: str, times: int, trial: Trial) -> Figures:
    """Send each body that many times in a row, so that the days grow and stay in their order."""
    engine, events = trial.engine, trial.events
    bodies = [body for body in events.bodies for _ in range(times)]
    yield f"{group}/ingest", duration(timed(partial(engine.ingest, bodies, WRITERS)), events.count * times)
    yield f"{group}/first-run", duration(timed(engine.settle), events.count * times)
    yield from _queries(group, trial, f"select e.* from ({events.first(events.count)}) e, range({times})")


def _unbatched(trial: Trial) -> Figures:
    seconds = timed(partial(trial.engine.ingest, trial.events.bodies, WRITERS))
    yield "unbatched/ingest", duration(seconds, trial.events.count)
    yield from _queries("unbatched", trial)


def _deduplicated(trial: Trial) -> Figures:
    engine, events = trial.engine, trial.events
    resent = events.bodies[::RESENT_ONE_IN]
    sent = events.count + sum(len(body.events) for body in resent)
    yield "dedupe/ingest", duration(timed(partial(engine.ingest, events.bodies, WRITERS, resent)), sent)
    trial.check()
    yield "dedupe/first-run", duration(timed(engine.settle), sent)
    trial.check()
    yield "dedupe/recompute", duration(timed(engine.recompute), sent)
    trial.check()


def _loaded_file(kind: str, trial: Trial) -> Figures:
    events = trial.events
    figure = duration(trial.engine.load(files.whole(events, kind), events.count), events.count)
    trial.check()
    yield from ((line, figure) for line in files.lines(kind))


def _posted_csv(trial: Trial) -> Figures:
    bodies = files.csv_bodies(trial.events)
    figure = duration(timed(partial(trial.engine.ingest, bodies, WRITERS)), trial.events.count)
    trial.check()
    yield from ((line, figure) for line in files.POSTED_LINES)


def _short_history(count: int) -> Events:
    """Return days as large as those of the long history."""
    return Events(WEB, max(10, count * variants.SHORT_DAYS // variants.LONG_DAYS))


def extras(workload: Workload) -> list[Scenario]:
    def scenario(
        group: str, run: Callable[[Trial], Figures], names: Sequence[str], variant: Workload = workload
    ) -> Scenario:
        lines = [f"{group}/{name}" for name in (*names, "memory")]
        return Scenario(run, lines, lines[-1], partial(Events, variant))

    loads = [Scenario(partial(_loaded_file, kind), list(files.lines(kind)), "file/memory") for kind in files.KINDS]
    loads[-1].lines.append("file/memory")
    found = [
        *loads,
        Scenario(_posted_csv, list(files.POSTED_LINES), ""),
        scenario("load", _busy, ["queries", "p99", "refused", "arrivals", "run"]),
        scenario("start-up", _restart, ["ready", "first-dashboard"]),
    ]
    if workload is not WEB:
        return found
    queries = [query.name for query in (*WEB.queries, WEB.scan)]
    sized = ["ingest", "first-run", *queries]
    return [
        *found,
        Scenario(_awkward_queries, [f"{q.name}/{layer}" for q in _AWKWARD for layer in ("batch", "speed")], ""),
        Scenario(partial(_late_events, "late/short"), ["late/short"], "", _short_history),
        Scenario(partial(_late_events, "late/long"), ["late/long"], "", partial(Events, variants.YEARS)),
        scenario("crowd", crowd.crowded, crowd.NAMES),
        scenario("dedupe", _deduplicated, ["ingest", "first-run", "recompute"], variants.KEYED),
        scenario("tenfold", partial(_at_size, "tenfold", 10), sized),
        scenario("wide", partial(_at_size, "wide", 1), sized, variants.WIDE),
        scenario("years", partial(_at_size, "years", 1), sized, variants.YEARS),
        scenario("unbatched", _unbatched, ["ingest", *queries], variants.ONE_DAY),
    ]
