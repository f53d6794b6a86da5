"""What is measured on Millrace by default. Each scenario checks its answers after every step."""

import statistics
from collections import defaultdict

from benchmark.figure import duration, rate, size
from benchmark.kafka import OnKafka
from benchmark.trial import WRITERS, Figures, Scenario, Trial, dashboard_lines, timed
from benchmark.workload import Workload
from harness.rows import compare

CLIENTS = 64
PRODUCED_A_SECOND = 50_000
PRODUCED_BODIES = 15


def _history(trial: Trial) -> Figures:
    engine, events = trial.engine, trial.events
    ingest = timed(lambda: engine.ingest(events.bodies, WRITERS))
    # Nothing comes between the two, or background work would get time that neither counts.
    first_run = timed(engine.settle)
    yield "ingest", duration(ingest, events.count)
    yield "ingest-no-views", duration(ingest, events.count)
    yield "first-run", duration(first_run, events.count)
    yield "ingest-and-run", duration(ingest + first_run, events.count)
    yield from trial.time_dashboard("batch")
    yield from trial.time_query("scan", events.workload.scan)
    yield "disk", size(engine.disk_bytes())
    if "recompute" in trial.lines:
        yield "recompute", duration(timed(engine.recompute), events.count)
        trial.check()


def _live(trial: Trial) -> Figures:
    trial.fill_both_layers()
    yield from trial.time_dashboard("speed")
    if any(line.startswith("refresh/") for line in trial.lines):
        yield from _refreshes(trial)


def _refreshes(trial: Trial) -> Figures:
    """Follow each small request of new events with the whole dashboard, so that no earlier answer is still right."""
    queries = trial.events.workload.queries
    answers = []
    with trial.engine.connect() as wire:
        for number, body in enumerate(trial.events.trickle):
            trial.engine.send(body)
            first = number % len(queries)  # which waits for the speed layer, so each takes its turn
            answers += [(q, body, wire.ask(q.request, cached=True)) for q in queries[first:] + queries[:first]]
    seconds = defaultdict(list)
    for query, body, answer in answers:
        truth = trial.events.truth(query, trial.events.first(body.events.stop))
        compare(f"{query.name} after {body.events.stop:,} events", answer.rows, truth, query.bounds)
        seconds[query.name].append(answer.seconds)
    for name, each in seconds.items():
        yield f"refresh/{name}", duration(statistics.median(each))


def _single_events(trial: Trial) -> Figures:
    body = trial.events.older[0]
    load = trial.engine.post_singly(body, CLIENTS)
    trial.check(trial.events.first(len(body.events)))
    yield "single/posts", rate(len(body.events), load.seconds)
    yield "single/p99", duration(load.p99_seconds)


def _filled_topic(trial: Trial) -> Figures:
    if isinstance(trial.engine, OnKafka):
        seconds = trial.engine.drain(trial.events.bodies)
        trial.check()
        yield "kafka/drain", duration(seconds, trial.events.count)


def _steady_producer(trial: Trial) -> Figures:
    if isinstance(trial.engine, OnKafka):
        bodies = trial.events.older[:PRODUCED_BODIES]
        delay = trial.engine.follow(bodies, PRODUCED_A_SECOND)
        trial.check(trial.events.first(bodies[-1].events.stop))
        yield "kafka/delay-p50", duration(delay.p50_seconds)
        yield "kafka/delay-p99", duration(delay.p99_seconds)


def scenarios(workload: Workload) -> list[Scenario]:
    loading = ["ingest", "ingest-no-views", "first-run", "ingest-and-run", "recompute"]
    return [
        Scenario(_history, [*loading, *dashboard_lines(workload, "batch"), "scan", "disk", "memory"]),
        Scenario(_live, dashboard_lines(workload, "speed") + dashboard_lines(workload, "refresh")),
        Scenario(_single_events, ["single/posts", "single/p99"]),
        Scenario(_filled_topic, ["kafka/drain"]),
        Scenario(_steady_producer, ["kafka/delay-p50", "kafka/delay-p99"]),
    ]
