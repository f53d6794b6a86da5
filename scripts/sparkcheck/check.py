"""Full recomputes on Spark: whole, with an executor killed, failing, canceled, and with the batch process killed."""

import os
import secrets
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from harness import oracle
from harness.client import Client, Json
from harness.failure import CheckError, expect, report, wait_until
from harness.server import Servers, free_addresses, serve_apart
from harness.services import Services
from sparkcheck import shop
from sparkcheck.cluster import LOOPBACK, Cluster, alive, descendants, listening, read
from sparkcheck.gate import Gate

ENDED = ("succeeded", "failed", "canceled")
SPLIT_DAYS, ROUNDS = 2, 3
WRITES = len(shop.VIEWS) * SPLIT_DAYS * (ROUNDS + 1)  # by the maps and reduces of a run, at least


class Check:
    def __init__(self, cluster: Cluster, servers: Servers, gate: Gate, folder: Path) -> None:
        self.cluster, self.gate, self.folder = cluster, gate, folder
        self.batch, self.ingest, self.client = servers["batch"], servers["ingest"].client, servers["query"].client
        self.local_run, self.local_rows = self.fill()

    def fill(self) -> tuple[Json, Json]:
        """Give two days a file for each round, which repeats orders of the last, and a third day one file."""
        database, file = oracle.connect(), self.folder / "orders.ndjson"
        for start in range(0, ROUNDS * 8000, 8000):
            shop.write_orders(database, range(start, start + 10_000), SPLIT_DAYS, file)
            self.send(file)
        self.send(shop.write_orders(database, range(90_000, 90_001), 1, file, first_day=SPLIT_DAYS))
        self.client.call("POST", f"/v1/datasets/{shop.DATASET}/rules", {"where": shop.RULE})
        run, rows = self.client.run_batch(shop.DATASET, full=True), shop.answers(self.client)
        shop.check_against_duckdb(database, rows)
        report(f"a local run of {run['events_read']} events agrees with DuckDB")
        return run, rows

    def send(self, file: Path) -> None:
        self.ingest.send_file(shop.DATASET, file)
        self.client.run_batch(shop.DATASET)

    def use_spark(self, conf: Json) -> None:
        self.batch.rewrite_config({"batch": self.cluster.batch("1B", conf)})
        self.client.call("POST", "/v1/config/reload")

    def begin(self) -> str:
        self.gate.writes = 0
        return shop.begin_run(self.client, {"full": True})

    def ended(self, run: str) -> Json:
        wait_until("the run to end", lambda: self.client.call("GET", run).body["state"] in ENDED, 300)
        return self.client.call("GET", run).body

    @contextmanager
    def held(self, after: int) -> Iterator[str]:
        """Begin a run, and hold it once it has written so many files."""
        with self.gate.holding(after):
            run = self.begin()

            def reached() -> bool:
                if (now := self.client.call("GET", run).body)["state"] in ENDED:
                    raise CheckError(f"the run ended before it could be held: {now}")
                return self.gate.held > 0

            wait_until("a task to be held", reached, 300)
            yield run

    def processes(self) -> list[int]:
        """Return those of the application: spark-submit, the driver, the executors, and what they started."""
        return descendants([self.batch.process.pid, *self.cluster.daemons])

    def await_end_of(self, processes: list[int]) -> None:
        wait_until("the master to know of no application", lambda: not self.cluster.applications())
        wait_until("the application's processes to end", lambda: not any(map(alive, processes)))

    def expect_as_local(self, run: Json) -> None:
        expect(f"the state of the run {run}", run["state"], "succeeded")
        expect("whether it wrote the files of split days", self.gate.writes >= WRITES, True)
        for key in ("days_planned", "days_computed", "events_read", "bytes_read"):
            expect(key, run[key], self.local_run[key])
        wait_until("the handoff", lambda: self.client.dataset(shop.DATASET)["snapshot"] == run["snapshot"])
        expect("the rows", shop.answers(self.client), self.local_rows)
        verdict = self.client.call("POST", f"/v1/datasets/{shop.DATASET}/verify", {}).body
        expect("what a local recompute finds amiss in the files", (verdict["faults"], verdict["unchecked"]), ([], []))
        expect("the events that it went through", verdict["events"], self.local_run["events_read"])

    def whole(self) -> None:
        self.use_spark({})
        self.expect_as_local(run := self.ended(self.begin()))
        report(f"a run on Spark gives the same rows, in {run['duration_ms'] / 1000:.1f} s")

    def executor_killed(self, hidden: list[str]) -> None:
        page, logs, conf_secret = (
            free_addresses(1)[0],
            self.cluster.folder / "spark-master" / "kept",
            secrets.token_hex(),
        )
        logs.mkdir()
        self.use_spark(
            {"spark.ui.enabled": True, "spark.ui.port": page.split(":")[1], "spark.example.secret": conf_secret}
            | {"spark.eventLog.enabled": True, "spark.eventLog.compress": False, "spark.eventLog.dir": str(logs)}
            | {"spark.driver.log.localDir": str(logs)}
        )
        with self.held(WRITES // 2) as run:
            wait_until("progress", lambda: self.client.call("GET", run).body["events_read"] > 0)
            shown = self.look_around(page)

            def busy_executors() -> list[int]:
                executors = [pid for pid in self.processes() if b"ExecutorBackend" in read(pid, "cmdline")]
                return [
                    pid for pid in executors if any(b"spark-task" in read(p, "cmdline") for p in descendants([pid]))
                ]

            wait_until("an executor with a task", lambda: bool(busy_executors()))
            doomed = [victim := busy_executors()[0], *descendants([victim])]
            os.kill(victim, signal.SIGKILL)
            wait_until("its task to end with it", lambda: not any(map(alive, doomed)))
        self.expect_as_local(self.ended(run))
        report("with an executor killed halfway, too")

        files = [file for file in self.cluster.folder.rglob("*") if file.is_file()]
        for file in [*files, self.batch.process.log]:
            with suppress(FileNotFoundError):  # workers clean up after an application
                shown[str(file)] = file.read_bytes()
        expect("whether Spark logged the loss", any(b"ExecutorLostFailure" in text for text in shown.values()), True)
        leaks = [place for place, text in shown.items() for secret in [*hidden, conf_secret] if secret.encode() in text]
        expect("the places that show a secret", leaks, [])
        report(f"no secret is in any of {len(shown)} command lines, environments, pages and files")

    def look_around(self, page: str) -> dict[str, bytes]:
        """Check the ports of an application that is running, and return all that it shows."""
        processes = self.processes() + self.cluster.daemons
        hosts = listening(processes)
        expect("whether ports were found", len(hosts) >= 10, True)
        expect("the hosts listened on besides loopback", [host for host in hosts if host not in LOOPBACK], [])
        shown = {f"{name} of {pid}": read(pid, name) for pid in processes for name in ("cmdline", "environ")}
        for word in (b"SparkSubmit", b"driver.py", b"ExecutorBackend", b"spark-task"):
            expect(f"whether a process has {word!r}", any(word in text for text in shown.values()), True)
        (application,) = self.cluster.applications()
        shown["the master's page"] = self.cluster.page(f"/app/?appId={application}")
        with closing(Client(page)) as driver:
            for part in ("environment", "jobs", "stages?details=true", "allexecutors"):
                shown[f"the driver's {part}"] = driver.fetch(f"/api/v1/applications/{application}/{part}")
        expect(
            "whether the driver has the secret property",
            b"spark.example.secret" in shown["the driver's environment"],
            True,
        )
        return shown

    def canceled(self) -> None:
        self.use_spark({"spark.task.maxFailures": 2})
        with self.held(0) as run:
            processes = self.processes()
            expect("the state of the run", self.client.call("DELETE", run).body["state"], "canceled")
            self.await_end_of(processes)
        report("a cancel ends the application and its tasks")

    def failing(self) -> None:
        self.gate.refusing = True
        run = self.ended(self.begin())
        self.gate.refusing = False
        error = run.get("error", "")
        if run["state"] != "failed" or not error.startswith("cannot ") or "views/" not in error or "\n" in error:
            raise CheckError(f"a run whose writes are refused ended as {run}")
        report(f"a failed run has its task's message: {error}")

    def batch_killed(self) -> None:
        with self.held(0):
            processes = self.processes()
            self.batch.process.kill()
            self.await_end_of(processes)
        self.batch.process.start()
        self.batch.await_ready()
        expect("the rows", shop.answers(self.client), self.local_rows)
        report("a SIGKILL of the batch process ends them too")


def check(binary: Path, folder: Path, services: Services, cluster: Cluster, *, quick: bool) -> None:
    gate = Gate()
    with serve_apart(binary, shop.configure(folder, dedupe=True), folder, services, route=gate.route) as servers:
        steps = Check(cluster, servers, gate, folder)
        if not quick:
            steps.whole()
        steps.executor_killed([services.keys["AWS_SECRET_ACCESS_KEY"], servers["query"].client.token])
        steps.canceled()
        if not quick:
            steps.failing()
            steps.batch_killed()
