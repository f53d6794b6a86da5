"""What an application, a task and an event cost on Spark, against local runs."""

from collections.abc import Callable
from pathlib import Path

from harness import oracle
from harness.client import Json
from harness.failure import expect, report, wait_until
from harness.server import serve
from harness.services import Services
from sparkcheck import shop
from sparkcheck.cluster import Cluster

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

        def timed(days: Json) -> tuple[float, float]:
            """Return a run's seconds in all, and those from its first finished task to its last."""
            path = shop.begin_run(client, days)

            def once(test: Callable[[Json], bool]) -> Json:
                wait_until("a run", lambda: test(run := client.call("GET", path).body) or "error" in run, 600)
                return client.call("GET", path).body

            first = once(lambda run: run["days_computed"] > 0)
            last = once(lambda run: run["days_computed"] == run["days_planned"])
            ended = once(lambda run: run["state"] != "running")
            expect(f"the state of {ended}", ended["state"], "succeeded")
            return ended["duration_ms"] / 1000, (last["duration_ms"] - first["duration_ms"]) / 1000

        for executor in ("local", "spark"):
            if executor == "spark":
                server.rewrite_config({"batch": cluster.batch("1GiB", {})})
                client.call("POST", "/v1/config/reload")
            one, _ = timed({"from": "2024-02-01", "to": "2024-02-02"})
            many, between = timed({"from": "2024-02-01"})
            large, _ = timed({"to": "2024-02-01"})
            report(
                f"{executor}: a run of one event takes {one:.2f} s; one of {SMALL_DAYS} such days {many:.2f} s, "
                f"{between:.2f} s of it from first to last; {events:,} events in {LARGE_DAYS} days {large:.2f} s"
            )
