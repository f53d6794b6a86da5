"""The faults, one at a time, and the totals at the end."""

from contextlib import closing

from harness.failure import expect, report
from harness.server import Server
from harness.topic import Topic
from shardcheck.fleet import PARTITIONS, Site, await_ready, stop
from shardcheck.traffic import Traffic
from soakcheck import calls, workload
from soakcheck.workload import DATASET

_BATCH = ["batch-a", "batch-b"]


def run(site: Site, seed: int, *, quick: bool) -> None:
    Topic(site.services.broker, DATASET, PARTITIONS)
    Check(site, seed, quick=quick).run()


class Check:
    def __init__(self, site: Site, seed: int, *, quick: bool) -> None:
        self._site = site
        self._quick = quick
        # The quick check must pass on any machine, however busy.
        self._config = workload.config() | {"query": {"max_lag": "30s"} if quick else {}}
        self._shards = site.shards(self._config, 2, 2, _BATCH)
        file = self._shards.query.config_file
        self._batch = [site.launch(name, "batch", file) for name in _BATCH]
        self._ingest = [site.launch(name, "ingest", file) for name in ("ingest-a", "ingest-b")]
        await_ready([*self._shards.all(), *self._batch, *self._ingest])
        self._traffic = Traffic(self._ingest, self._shards.query, seed, site.check_alive)

    def run(self) -> None:
        with self._traffic.running():
            self._go_on("all are ready", runs=1)
            self._kill_each_replica()
            self._restart_each_replica()
            self._pause(self._shards.speed[0])
            if not self._quick:
                self._pause(self._shards.serving[3])
            for role, servers in (("ingest", self._ingest), ("batch", self._batch)):
                with self._traffic.without(role):
                    servers[0].process.kill()
                    self._go_on(f"{servers[0].process.name} is killed", runs=1)
                    self._start(servers[0])
            self._change_to_three_shards()
        self._check_totals()

    def _go_on(self, what: str, runs: int = 0) -> None:
        """Let the traffic meet the present state. Two answers in a row go to both replicas of a shard."""
        report(what)
        self._traffic.advance(2 if self._quick else 20, runs if self._quick else 2)

    def _start(self, server: Server) -> None:
        server.process.start()
        self._traffic.wait_until(f"{server.process.name} to be ready", server.ready)

    def _kill_each_replica(self) -> None:
        speed, serving = self._shards.speed, self._shards.serving
        for number, victim in enumerate([*speed, *serving]):
            if number % 2:
                victim.process.kill()
                self._go_on(f"{victim.process.name} is killed")
            else:
                self._kill_in_handoff(victim, *((victim, serving[0]) if victim in speed else (speed[0], victim)))
                self._go_on(f"{victim.process.name} is killed in a handoff")
            self._start(victim)

    def _kill_in_handoff(self, victim: Server, speed: Server, serving: Server) -> None:
        """A handoff waits for the serving processes to load its snapshot, so one that is paused holds it open."""
        with serving.process.paused():
            self._traffic.wait_until("a handoff", lambda: speed.metric("millrace_speed_generations") > 1)
            victim.process.kill()

    def _restart_each_replica(self) -> None:
        replicas = [*self._shards.speed, *self._shards.serving]
        for server in replicas[::2] if self._quick else replicas:
            server.process.stop()
            self._start(server)
        self._go_on("replicas were restarted one after another, with no pause")

    def _pause(self, server: Server) -> None:
        with server.process.paused():
            report(f"{server.process.name} is paused")
            self._traffic.advance(2 if self._quick else 20, 0 if self._quick else 1)
        self._go_on(f"{server.process.name} goes on", runs=1)

    def _change_to_three_shards(self) -> None:
        old, new = self._shards, self._site.shards(self._config, 3, 1 if self._quick else 2, _BATCH)
        await_ready(new.all())
        self._shards, self._traffic.query = new, new.query
        self._go_on("three shards answer, beside the two", runs=1)
        old.query.rewrite_config({"roles": new.roles})
        with self._traffic.without("batch"):
            for server in self._batch:
                server.process.stop()
                self._start(server)
        stop(old.all())
        self._go_on("the two shards are gone", runs=1)

    def _check_totals(self) -> None:
        traffic, history = self._traffic, self._traffic.history
        expect("the requests acknowledged", history.acknowledged(), history.sent())
        with closing(self._shards.query.client.another()) as client:
            client.run_batch(DATASET)
            for asked in traffic.questions.values():
                for question in asked:
                    calls.ask(history, client, question, cached=False)
            catalog = client.dataset(DATASET)
        counts = [catalog[key] for key in ("batch_events", "speed_events", "rejected_events", "lost_offsets")]
        expect("[batch_events, speed_events, rejected_events, lost_offsets]", counts, [history.events, 0, 0, 0])
        answers = sum(traffic.successes[name] for name in traffic.questions)
        report(f"{answers:,} answers were exact, and no query failed; the slowest took {traffic.slowest:.1f} s")
        report(f"{history.events:,} events and {traffic.successes['runs']} runs")
        report(f"calls that failed while their own ingest or batch process was down: {dict(traffic.failures)}")
