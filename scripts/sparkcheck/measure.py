"""What an application, a task and an event cost on Spark, against local runs."""

import os
import time
from pathlib import Path

from harness import oracle
from harness.client import Json
from harness.failure import expect, report
from harness.server import Server, serve
from harness.services import Services
from sparkcheck import shop
from sparkcheck.cluster import Cluster, descendants, read

SMALL_DAYS = 101
LARGE_DAYS = 4
BODY = 500_000


def measure(binary: Path, folder: Path, services: Services, cluster: Cluster, events: int) -> None:
    with serve(binary, shop.configure(folder, dedupe=False), folder, services) as servers:
        server, database, file = servers["batch"], oracle.connect(), folder / "orders.ndjson"
        client = server.client
        # January has the large days, and the months after it one order a day.
        client.send_file(shop.DATASET, shop.write_orders(database, range(SMALL_DAYS), SMALL_DAYS, file, first_day=31))
        for start in range(0, events, BODY):
            ids = range(start, min(start + BODY, events))
            client.send_file(shop.DATASET, shop.write_orders(database, ids, LARGE_DAYS, file))
        client.run_batch(shop.DATASET)

        for executor in ("local", "spark"):
            if executor == "spark":
                server.rewrite_config({"batch": cluster.batch("1GiB", {})})
                client.call("POST", "/v1/config/reload")
            for what, days in (
                ("one day of one event", {"from": "2024-02-01", "to": "2024-02-02"}),
                (f"{SMALL_DAYS} such days", {"from": "2024-02-01"}),
                (f"{events:,} events in {LARGE_DAYS} days", {"to": "2024-02-01"}),
            ):
                report(f"{executor}, {what}: {timed(server, cluster if executor == 'spark' else None, days)}")


def processor_seconds(pid: int, *, of_children: bool) -> float:
    """Return what a process has used or, of its children, those that have ended."""
    fields = read(pid, "stat").rpartition(b")")[2].split()
    return sum(map(int, fields[13:15] if of_children else fields[11:13])) / os.sysconf("SC_CLK_TCK")


def timed(server: Server, cluster: Cluster | None, days: Json) -> str:
    """Do a run. Processor time, of the server or else of the tasks' processes, depends least on other load."""
    before = processor_seconds(server.process.pid, of_children=False)
    path, ages = shop.begin_run(server.client, days), []
    by_worker: dict[int, float] = {}
    while (run := server.client.call("GET", path).body)["state"] in ("queued", "running"):
        if 0 < run["days_computed"] < run["days_planned"]:
            ages.append(run["duration_ms"] / 1000)
        for pid in descendants(cluster.daemons) if cluster else []:
            if b"pyspark.daemon" in read(pid, "cmdline"):
                by_worker[pid] = max(by_worker.get(pid, 0), processor_seconds(pid, of_children=True))
        time.sleep(0.05)
    expect(f"the state of {run}", run["state"], "succeeded")
    used = sum(by_worker.values()) if cluster else processor_seconds(server.process.pid, of_children=False) - before
    between = f", {ages[-1] - ages[0]:.2f} s from the first day's end to the last" if ages else ""
    return f"{run['duration_ms'] / 1000:.2f} s{between}, {used:.2f} s of processor time"
