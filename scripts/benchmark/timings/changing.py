"""The lines that follow the queries, as they change the events or the views. Each then checks the totals."""

import json
import shlex
import statistics
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from benchmark import files
from benchmark.events import Events
from benchmark.timings import orders
from benchmark.timings.line import Line, Timing
from benchmark.timings.orders import NAME
from benchmark.timings.reading import curl
from benchmark.trial import Trial, timed
from benchmark.workload import Query
from harness.failure import expect
from harness.oracle import Body, literal

EVENTS_PATH = f"/v1/datasets/{NAME}/events"

_MOST_ADDED = 50_000
_POSTS = {
    "array": ("json", {"Content-Type": "application/json"}),
    "csv": ("csv", {"Content-Type": "text/csv"}),
    "gzip": ("ndjson.gz", {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}),
}
_CHANGE_NOTHING = ("diff", "verify", "backup", "restore", "init", "check")
_WRONG = "country = 'DE' and price > 20"
_FROM, _TO = "2026-02-10", "2026-02-17"


class Changes:
    """Keeps SQL for the events that should count, through whichever of its lines are run."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._engine = trial.engine
        self._folder = trial.engine.server.config_file.parent
        self._added = Events(orders.next_days(), min(trial.events.count // 2, _MOST_ADDED))
        self._sent = trial.events.count
        self._copies = 0  # of the added events
        self._dropped = "false"

    def lines(self) -> Iterator[Line]:
        yield from self._additions()
        yield from self._repairs()
        yield from self._upkeep()
        yield from self._proposals()

    def _additions(self) -> Iterator[Line]:
        yield Line("post/single", self._post_singly, curl(EVENTS_PATH, "-d", '{"placed_at": "2026-05-01T00:00:00Z"}'))
        for name, (kind, headers) in _POSTS.items():
            body = Body(files.whole(self._added, kind), range(self._added.count))
            options = [f"-H{header}: {value}" for header, value in headers.items()]
            post = partial(self._add, partial(timed, partial(self._engine.post, body, headers)))
            yield Line(f"post/{name}", post, curl(EVENTS_PATH, *options, "--data-binary", f"@{body.path}"))
        for kind in files.KINDS:
            file = files.whole(self._added, kind)
            load = partial(self._add, partial(self._engine.load, file, self._added.count))
            needed_by = ("repair/undo",) if kind == files.KINDS[-1] else ()
            yield Line(f"load/{kind}", load, f"millrace load {NAME} {file}", needed_by=needed_by)
        yield self._command("run/after-loads", ["recompute", NAME], essential=True)

    def _repairs(self) -> Iterator[Line]:
        def undone(_: str) -> None:
            self._copies -= 1

        def drop(condition: str) -> Callable[[str], None]:
            return lambda _: setattr(self, "_dropped", condition)

        def lists_the_week(output: str) -> None:
            expect("the number of days that differ", len(json.loads(output)["days"]), 7)

        def has_one_country(output: str) -> None:
            expect("the countries that differ", {row["country"] for row in json.loads(output)["rows"]}, {"DE"})

        yield self._command("repair/undo", ["undo", NAME, self._newest("loads")], undone)
        exclude = ["exclude", NAME, "--from", _FROM, "--to", _TO, "--where", _WRONG, "--reason", "wrong prices"]
        excluded = f"{_WRONG} and placed_at >= '{_FROM}' and placed_at < '{_TO}'"
        diff = ["diff", NAME, str(self._snapshot()), "--format=json"]
        followers = "repair/diff", "repair/diff-view", "repair/withdraw"
        yield self._command("repair/exclude", exclude, drop(excluded), needed_by=followers)
        yield self._command("repair/diff", diff, lists_the_week)
        by_day = ["--view", "sales", "--group-by", "country", "--granularity", "1d"]
        yield self._command("repair/diff-view", [*diff, *by_day], has_one_country)
        yield self._command("repair/withdraw", ["withdraw", NAME, self._newest("rules")], drop("false"))
        middle = Query("a customer", {}, f"select customer from events where seq = {self._trial.events.count // 2}")
        customer = self._trial.events.truth(middle)[0]["customer"]
        erase = ["erase", NAME, "--field", "customer", customer, "--reason", "asked", "--yes"]
        yield self._command("repair/erase", erase, drop(f"{self._dropped} or customer = {literal(customer)}"))

    def _upkeep(self) -> Iterator[Line]:
        server = self._engine.server
        yield self._command("upkeep/housekeep", ["housekeep", NAME])
        yield self._command("upkeep/verify", ["verify", NAME])
        backup, restored = str(self._folder / "backup"), self._folder / "restored.yaml"
        source = [f"--config={server.config_file}", f"--data-dir={server.data_dir}"]
        yield self._command("upkeep/backup", ["backup", backup, *source], needed_by=("upkeep/restore",))
        config = json.loads(server.config_file.read_text())
        if "store" in config:
            config["store"]["url"] += "-restored"
        restored.write_text(json.dumps(config))
        target = [f"--config={restored}", f"--data-dir={self._folder / 'restored'}"]
        yield self._command("upkeep/restore", ["restore", backup, *target])
        added = orders.view("1d", ["status"], orders.TOTALS)
        server.rewrite_config({"views": orders.VIEWS | {"states": added}})
        (totals,) = self._trial.events.workload.queries
        built = Query("the new view", {"view": "states", "scan": False}, totals.truth)
        yield self._command("upkeep/reload-new-view", ["reload"], lambda _: self._check(built))

    def _proposals(self) -> Iterator[Line]:
        sample = str(files.whole(self._added, "ndjson"))

        def all_fit(output: str) -> None:
            expect(f"whether all rows fit in {output}", f"{self._added.count} accepted" in output, True)

        yield self._command("cli/init", ["init", sample, f"--config={self._folder / 'proposed.yaml'}"], all_fit)
        yield self._command("cli/check", ["check", sample, f"--config={self._engine.server.config_file}"], all_fit)

    def _command(
        self,
        name: str,
        arguments: list[str],
        then: Callable[[str], None] | None = None,
        *,
        essential: bool = False,
        needed_by: tuple[str, ...] = (),
    ) -> Line:
        """`then` is given what the command printed."""

        def measure() -> Timing:
            output, seconds = self._engine.command(*arguments)
            if then:
                then(output)
            if arguments[0] not in _CHANGE_NOTHING:
                self._check_totals()
            return Timing(seconds)

        return Line(name, measure, shlex.join(["millrace", *arguments]), essential, needed_by)

    def _post_singly(self) -> Timing:
        """The median wait for an acknowledgement, with one client."""
        body = self._trial.events.trickle[0]
        with self._engine.connect() as wire:
            seconds = [
                wire.exchange(f"POST {EVENTS_PATH}", "", line)[1] for line in body.path.read_bytes().splitlines()
            ]
        self._engine.await_queryable([body])
        self._sent = body.events.stop
        self._check_totals()
        return Timing(statistics.median(seconds))

    def _add(self, send: Callable[[], float]) -> Timing:
        seconds = send()
        self._copies += 1
        self._check_totals()
        return Timing(seconds, self._added.count)

    def _check_totals(self) -> None:
        workload = self._trial.events.workload
        for query in (*workload.queries, workload.scan):
            self._check(query)

    def _check(self, query: Query) -> None:
        copies = f"select e.* from ({self._added.first(self._added.count)}) e, range({self._copies})"
        events = f"from ({self._trial.events.first(self._sent)} union all {copies}) where not ({self._dropped})"
        self._trial.median(query, 1, events)

    def _newest(self, listing: str) -> str:
        """Return the id of the newest load that stands, or of the rule that excludes."""
        with closing(self._engine.client()) as client:
            items = client.call("GET", f"/v1/datasets/{NAME}/{listing}").body[listing]
        return next((str(item["id"]) for item in items if item.get("kind", "exclude") == "exclude"), "")

    def _snapshot(self) -> int:
        with closing(self._engine.client()) as client:
            return int(client.dataset(NAME)["snapshot"])
