"""One soak: episodes of faults under load, each followed by recovery, and then the final checks."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pyarrow
from deltalake import QueryBuilder

from flightcheck.master import open_table
from harness.failure import CheckError, expect, in_background, report
from soakcheck import workload
from soakcheck.faults import LONG_OUTAGE, RECOVERY_SECONDS, RELOAD, Fault, NothingToDamageError, Saboteur
from soakcheck.load import Load
from soakcheck.plan import Plan
from soakcheck.resources import Resources
from soakcheck.stage import Stage, clock
from soakcheck.workload import DATASET

# As shares of the run.
_LONG_OUTAGES = {0.2: "store", 0.45: "kafka"}
_LONG_OUTAGE_SHARE = 0.07
_LAST_RESTART = 2 / 3

# Between episodes, when no refusal is excused.
_CALM_SECONDS = 1.5


class Soak:
    def __init__(self, stage: Stage, seed: int, seconds: float, least_faults: int) -> None:
        self._stage = stage
        self._seconds = seconds
        self._least_faults = least_faults
        self._plan = Plan(seed)
        self._load = Load(stage, seed)
        self._resources = Resources(stage)
        self._faults: Counter[str] = Counter()
        self._worst_recovery = (0.0, "no fault")
        self._began = time.monotonic()

    def run(self) -> None:
        with self._load.running():
            self._recover("the start")
            saboteur = Saboteur(self._stage, self._load)
            for faults in self._episodes():
                self._endure(saboteur, faults)
                self._calm()
                if self._progress() >= _LAST_RESTART:
                    self._resources.sample(self._load.history.events)
        self._check_totals()
        if wrong := [*self._resources.growing(), *self._load.complaints]:
            raise CheckError("\n".join([f"{len(wrong)} things were wrong:", *wrong[:20]]))

    def table(self) -> Iterator[str]:
        tally = self._load.tally
        yield f"{self._faults.total()} faults in {(time.monotonic() - self._began) / 60:.1f} minutes"
        yield from (f"  {kind:32}{number:6}" for kind, number in sorted(self._faults.items()))
        yield f"{'calls':30}{'succeeded':>10}{'refused':>10}"
        for kind in ("queries", "writes", "runs", "reloads"):
            yield f"  {kind:28}{tally[kind]:10,}{tally[f'{kind} refused']:10,}"
        yield f"{self._load.history.events:,} events; the answer of every query that succeeded was checked"
        yield "worst recovery: {:.1f} s, after {}".format(*self._worst_recovery)
        yield from self._resources.table()

    def _progress(self) -> float:
        return min((time.monotonic() - self._began) / self._seconds, self._faults.total() / self._least_faults)

    def _episodes(self) -> Iterator[list[Fault]]:
        for share, service in _LONG_OUTAGES.items():
            yield from self._episodes_until(share, restarts=True)
            yield [self._plan.fault(LONG_OUTAGE, service, self._seconds * _LONG_OUTAGE_SHARE)]
        yield from self._episodes_until(_LAST_RESTART, restarts=True)
        # Roles keep the definition from before a reload for a while, so all samples are to follow one.
        yield [self._plan.fault(RELOAD, "all", 0)]
        yield from self._episodes_until(1, restarts=False)

    def _episodes_until(self, share: float, *, restarts: bool) -> Iterator[list[Fault]]:
        while self._progress() < share:
            yield self._plan.episode(restarts=restarts)

    def _endure(self, saboteur: Saboteur, faults: list[Fault]) -> None:
        what = " + ".join(map(str, faults))
        report(f"{clock()} {what}")
        with self._load.troubled():
            with ThreadPoolExecutor(len(faults)) as pool:
                harms = [pool.submit(saboteur.inflict, fault) for fault in faults]
                try:
                    seconds = max(fault.seconds for fault in faults) + 2 * RECOVERY_SECONDS
                    self._watch(f"the end of {what}", seconds, lambda: [] if all(h.done() for h in harms) else ["it"])
                except BaseException:
                    saboteur.halt.set()
                    raise
            for fault, harm in zip(faults, harms, strict=True):
                with suppress(NothingToDamageError):
                    harm.result()
                    self._faults[fault.kind.name] += 1
            took = self._recover(what)
        self._worst_recovery = max(self._worst_recovery, (took, what))
        checked = self._load.tally["queries"]
        report(f"{clock()}   well after {took:.1f} s; {self._faults.total()} faults, {checked:,} answers checked")

    def _recover(self, what: str) -> float:
        """Wait until each writer, each reader and a run have succeeded anew, and every process is ready."""
        cleared = time.monotonic()
        readiness = {name: in_background(server.await_ready) for name, server in self._stage.servers.items()}

        def missing() -> list[str]:
            return self._load.failing(cleared) + [f"{name}'s /readyz" for name, r in readiness.items() if not r.done()]

        self._watch(f"recovery from {what}", RECOVERY_SECONDS, missing)
        for ready in readiness.values():
            ready.result()
        return time.monotonic() - cleared

    def _calm(self) -> None:
        time.sleep(_CALM_SECONDS)
        self._load.check()

    def _watch(self, what: str, seconds: float, missing: Callable[[], list[str]]) -> None:
        deadline = time.monotonic() + seconds
        while names := missing():
            self._load.check()
            if time.monotonic() > deadline:
                raise CheckError(f"waited {seconds:.0f} s for {what}, and still for {', '.join(names)}")
            time.sleep(0.05)

    def _check_totals(self) -> None:
        history = self._load.history
        expect("the requests acknowledged", history.acknowledged(), history.sent())
        questions = [each for asked in self._load.questions.values() for each in asked]
        with closing(self._stage.client("query")) as client:
            for question in questions:
                self._load.ask(client, question)
            client.run_batch(DATASET, full=True)
            for question in questions:
                self._load.ask(client, question, cached=False)
            catalog = client.dataset(DATASET)
            counts = [catalog[key] for key in ("batch_events", "speed_events", "rejected_events", "lost_offsets")]
            expect("[batch_events, speed_events, rejected_events, lost_offsets]", counts, [history.events, 0, 0, 0])
            audit = client.call("POST", f"/v1/datasets/{DATASET}/verify", {}).body
            expect("verify's [faults, unchecked]", [audit["faults"], audit["unchecked"]], [[], []])
        master = QueryBuilder().register(DATASET, open_table(self._stage.store))
        for span in {each.span for each in questions}:
            rows = pyarrow.table(master.execute(workload.statement(span)).read_all()).to_pylist()
            history.check(f"master data in {span}, as delta-rs reads it,", rows, span, history.sent(), history.sent())
        report("the totals are exact, also after a full recompute and in delta-rs, and verify finds nothing")
