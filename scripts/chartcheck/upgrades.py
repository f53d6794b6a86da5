"""What `helm upgrade` would replace, from the difference between two renderings."""

from itertools import chain
from pathlib import Path

from chartcheck import wiring
from chartcheck.helm import Release, Values, render
from harness.failure import expect


def check(chart: Path, values: Values) -> None:
    _check_edits(chart, values)
    _check_speed_shards(chart, values)
    _check_serving_shards(chart, values)


def _check_edits(chart: Path, values: Values) -> None:
    edited = {"config": values["config"].replace("sum(amount)", "max(amount)")}
    before = render(chart, values)
    for edit in (edited, {"files": {"tiers.csv": "shop,tier\n"}}):
        expect(
            f"what a change of {[*edit]} replaces", _replaced(before, render(chart, values | edit)), {*before.workloads}
        )

    values = values | {"onConfigChange": "reload"}
    before = render(chart, values)
    expect("what a change to be reloaded replaces", _replaced(before, render(chart, values | edited)), set())
    moved = render(chart, values | {"batch": {"replicas": 3}})
    expect("what a change of roles replaces", _replaced(before, moved), {*before.workloads})


def _check_speed_shards(chart: Path, values: Values) -> None:
    """Take the steps of docs/kubernetes.md, from two shards to three."""
    start, spare, switched, end = (
        render(chart, values | {"speed": {"shards": shards, "spareShards": spares}})
        for shards, spares in ((2, 0), (2, 3), (3, 2), (3, 0))
    )
    expect("what adding spare shards replaces", _replaced(start, spare), set())
    expect("what removing spare shards replaces", _replaced(switched, end), set())
    # While the switch rolls, callers and the called may each have either configuration.
    for caller, called in ((spare, switched), (switched, spare)):
        for url in chain.from_iterable(wiring.roles(caller)["speed"]):
            found, wanted = (wiring.flags(wiring.resolve(release, url)) for release in (called, caller))
            expect(f"the process at {url} during the switch", found, wanted)


def _check_serving_shards(chart: Path, values: Values) -> None:
    """Those that stay keep their URLs, and their selectors, which Kubernetes lets nobody change."""
    two, three = (render(chart, values | {"serving": {"shards": shards}}) for shards in (2, 3))
    for url in chain.from_iterable(wiring.roles(two)["serving"]):
        found, wanted = (wiring.resolve(release, url)["spec"]["selector"] for release in (three, two))
        expect(f"the selector behind {url} with a further shard", found, wanted)


def _replaced(before: Release, after: Release) -> set[str]:
    old, new = before.workloads, after.workloads
    return {name for name in old.keys() & new.keys() if old[name]["spec"]["template"] != new[name]["spec"]["template"]}
