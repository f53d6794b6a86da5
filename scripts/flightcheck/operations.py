"""The data engineer's work on a deployment that has every flight, and DuckDB's answers after each step.

The table `flights` is kept equal to master data. Most steps touch three days, so that their runs are short.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from flightcheck import master, truth, views
from flightcheck.data import SENT_COLUMNS
from flightcheck.deployment import Deployment
from flightcheck.store import MASTER
from flightcheck.views import DATASET
from flightcheck.watch import check_one_step, watching
from harness.client import Json, StatusError
from harness.failure import CheckError, expect, report
from harness.oracle import Body, Database, count, literal, write_body
from harness.rows import Row, compare

DAYS = {"from": "2001-05-04T00:00:00Z", "to": "2001-05-07T00:00:00Z"}
# Its ends cut through the days, and flights stand on both.
RAGGED = {"from": "2001-05-04T09:10:00Z", "to": "2001-05-06T17:45:00Z"}
# A small airport, with flights on the first of those days and on 24 later ones.
ERASED = "LWB"
MOST_COMMITS_TO_A_CHECKPOINT = 25

WATCHED: Json = {"view": "airports", "metrics": ["flights", "miles", "mean_delay"]}
QUERIES: dict[str, Json] = {
    "by airport": {"view": "airports", "group_by": ["origin"], **DAYS},
    "ragged range": {"view": "punctuality", "granularity": "1d", "group_by": ["late"], **RAGGED},
    "by a hub's destination": {"view": "hub_routes", "group_by": ["destination"], **DAYS},
    "finer than the grain": {**WATCHED, "granularity": "6h", **DAYS},
}
ARRIVALS: Json = {"view": "arrivals", "group_by": ["destination"]}


def run(database: Database, target: Deployment, scratch: Path) -> None:
    """Change history in every way, and then read the store with delta-rs and pyarrow."""
    work = _Work(database, target, scratch)
    work.load_and_undo()
    snapshot, answers = work.exclude_and_withdraw()
    work.replace()
    work.declare_destination()
    work.compact()
    work.look_back(snapshot, answers)
    work.erase(snapshot)
    work.reach_checkpoint()
    work.verify()
    work.read_store()


def _within(span: Json) -> str:
    return f"departed >= {literal(span['from'])} and departed < {literal(span['to'])}"


class _Work:
    def __init__(self, database: Database, target: Deployment, scratch: Path) -> None:
        self._database = database
        self._target = target
        self._scratch = scratch
        self._queries = dict(QUERIES)
        self._hidden: list[str] = []  # conditions on the flights that are stored and do not count
        self._next = count(database, "from flights")

    def load_and_undo(self) -> None:
        with self._step("a load"):
            flights = self._copy(f"{_within(DAYS)} and seq % 2 = 0")
            file = self._write(flights, "more.csv.gz")
            load = self._put("more", file)
            expect("(state, accepted)", (load["state"], load["accepted"]), ("loaded", len(flights)))
        with self._step("the same load again"):
            expect("repeated", self._put("more", file)["repeated"], True)
        with self._step("its undoing"):
            expect("state", self._call("DELETE", "loads/more")["state"], "undone")
            self._hidden.append(truth.among(flights))

    def exclude_and_withdraw(self) -> tuple[int, dict[str, list[Row]]]:
        """Return the snapshot in which the rule held, and the right answers then."""
        where = "delay > 30 or origin = 'ORD'"
        with self._step("an exclusion") as answers:
            rule = self._call("POST", "rules", {**RAGGED, "where": where, "reason": "a broken clock"})
            self._hidden.append(f"{_within(RAGGED)} and ({where})")
        snapshot = self._target.client.query(WATCHED).body["meta"]["snapshot"]
        with self._step("its withdrawal"):
            self._call("DELETE", f"rules/{rule['id']}")
            self._hidden.pop()
        return snapshot, answers

    def replace(self) -> None:
        where = "origin in ('ATL', 'SEA')"
        with self._step("a replacement"):
            wrong = f"{_within(RAGGED)} and {where} and seq < {self._next}"
            file = self._write(self._copy(f"{wrong} and {self._counted()}"), "corrected.parquet")
            expect("state", self._put("corrected?hold=true", file)["state"], "staged")
            self._call("POST", "loads", {"loads": ["corrected"], "replace": {**RAGGED, "where": where}})
            self._hidden.append(wrong)

    def declare_destination(self) -> None:
        with self._step("a reload with a new field, a new view and an edited one"):
            self._target.rewrite_config(views.config(with_destination=True))
            plan = self._target.client.call("GET", "/v1/config/plan").body
            built = [sorted(each["views"]) for each in plan["recomputes"]]
            expect("the views that the plan builds", built, [["arrivals", "hub_routes"]])
            self._target.client.call("POST", "/v1/config/reload", {"plan": plan["id"]})
            self._queries["by the new field"] = ARRIVALS

    def compact(self) -> None:
        with self._step("compaction"):
            before = len(master.open_table(self._target.store).file_uris())
            tidied = self._call("POST", "housekeeping")
            after = len(master.open_table(self._target.store).file_uris())
            expect("the number of master files", after, before - tidied["files_compacted"] + tidied["files_written"])
            days = count(self._database, "select distinct departed::date from flights")
            expect(f"that {before:,} files of {days} days became {after:,}, under two a day", after < 2 * days, True)

    def look_back(self, snapshot: int, answers: dict[str, list[Row]]) -> None:
        self._compare(f"as of snapshot {snapshot}", answers, {"as_of": snapshot})
        report(f"{len(answers)} answers as of snapshot {snapshot} are those under the withdrawn rule")

    def erase(self, older_snapshot: int) -> None:
        """Its flights are then in compacted files, in an undone load, and in the log."""
        store, theirs = self._target.store, f"{literal(ERASED)} in (origin, destination)"
        body = Body(self._scratch / "late.ndjson", self._copy(f"{_within(DAYS)} and ({theirs} or seq % 100 = 0)"))
        write_body(self._database, "flights", SENT_COLUMNS, body)
        self._target.send(DATASET, body, lambda _client, _acknowledged: None)
        for folder in (MASTER, "views"):
            first_day = [path for path in store.parquet_files(folder) if DAYS["from"][:10] in path]
            expect(f"that pyarrow finds {ERASED} in {folder}", any(store.mentioning(ERASED, first_day)), True)
        with self._step("an erasure"):
            erasure = self._call("POST", "erasures", {"field": "[origin, destination]", "values": [ERASED]})
            ((deleted,),) = self._database.execute(f"delete from flights where {theirs}").fetchall()
            expect("(state, events)", (erasure["state"], erasure["events"]), ("done", deleted))
        try:
            self._target.client.query(WATCHED | {"as_of": older_snapshot})
        except StatusError as error:
            expect("the status of a snapshot from before the erasure", error.status, HTTPStatus.GONE)
        else:
            raise CheckError(f"snapshot {older_snapshot} still answers after the erasure")

    def reach_checkpoint(self) -> None:
        """Each small load is a commit."""
        store = self._target.store
        version = master.open_table(store).version()
        spare = self._copy(_within(DAYS), MOST_COMMITS_TO_A_CHECKPOINT)
        loaded = 0
        while store.checkpoint() < version:
            expect(f"that a checkpoint follows version {version} soon", loaded < len(spare), True)
            self._put(f"one-{loaded}", self._write(spare[loaded : loaded + 1], "one.json"))
            loaded += 1
        self._database.execute(f"delete from flights where {truth.among(spare[loaded:])}")
        with self._step(f"the run after {loaded} small loads"):
            self._target.client.run_batch(DATASET)

    def verify(self) -> None:
        verdict = self._call("POST", "verify", DAYS)
        stored = count(self._database, f"from flights where {_within(DAYS)}")
        found = [verdict[key] for key in ("days", "events", "faults", "unchecked")]
        expect("[days, events, faults, unchecked]", found, [3, stored, [], []])
        report(f"verify finds no fault in {verdict['files']} files")

    def read_store(self) -> None:
        store = self._target.store
        # A file that is older than the field and was not written again, as the replacement's, lacks its column.
        summary = master.check(self._database, store, "coalesce(destination, _extra ->> 'destination')")
        filled, empty = (count(self._database, f"from master where destination is {no} null") for no in ("not", ""))
        expect(f"that the new column is filled ({filled:,} rows have it, {empty:,} do not)", filled > empty, True)
        report(f"delta-rs reads the right {summary}")
        files = store.parquet_files("")
        expect(f"the list of files that have {ERASED}", list(store.mentioning(ERASED, files)), [])
        report(f"pyarrow finds {ERASED} in none of the store's {len(files):,} Parquet files")

    @contextmanager
    def _step(self, what: str) -> Iterator[dict[str, list[Row]]]:
        """The block changes Millrace and DuckDB alike. It is given what will hold the right answers after it."""
        before, right = self._truth(WATCHED), dict[str, list[Row]]()
        with watching(self._target.client, WATCHED) as seen:
            yield right
        check_one_step(what, seen, before, self._truth(WATCHED))
        right |= {name: self._truth(request) for name, request in self._queries.items()}
        self._compare(f"after {what}", right, {})
        report(f"{what}: {len(seen)} answers during it and {len(right)} after it equal DuckDB's")

    def _compare(self, when: str, answers: dict[str, list[Row]], keys: Json) -> None:
        for name, rows in answers.items():
            request = self._queries[name] | keys
            compare(f"{name!r} {when}", self._target.client.query(request).body["rows"], rows, truth.bounds(request))

    def _truth(self, request: Json) -> list[Row]:
        return truth.answer(self._database, request, self._counted())

    def _counted(self) -> str:
        return " and ".join(["true", *(f"not ({each})" for each in self._hidden)])

    def _copy(self, where: str, limit: int | None = None) -> range:
        """Add flights like some that there are, with other delays, and return their places."""
        changed = f"{self._next} + row_number() over (order by seq) - 1 as seq, delay - 7 as delay"
        rows = f"select * replace ({changed}) from flights where {where} order by seq limit {literal(limit)}"
        ((added,),) = self._database.execute(f"insert into flights {rows}").fetchall()
        expect(f"that there are flights where {where}", added > 0, True)
        self._next += added
        return range(self._next - added, self._next)

    def _write(self, flights: range, name: str) -> Path:
        """The name tells DuckDB the format."""
        file = self._scratch / name
        rows = f"select departed, delay, distance, origin, destination from flights where {truth.among(flights)}"
        self._database.execute(f"copy ({rows}) to {literal(file)}")
        return file

    def _put(self, load: str, file: Path) -> Json:
        return self._target.client.upload("PUT", f"/v1/datasets/{DATASET}/loads/{load}", file).body

    def _call(self, method: str, path: str, body: Json | None = None) -> Json:
        return self._target.client.call(method, f"/v1/datasets/{DATASET}/{path}", body).body
