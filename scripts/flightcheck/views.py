"""The dataset and its views. DuckDB evaluates the same SQL as the server."""

from dataclasses import dataclass, replace

from harness.client import Json

DATASET = "flights"
ARCHIVE_EVENTS = 50_000


@dataclass(frozen=True)
class View:
    grain: str
    dimensions: dict[str, str]
    metrics: dict[str, str]
    where: str = "true"


VIEWS = {
    "airports": View(
        grain="1d",
        dimensions={"origin": "origin"},
        metrics={
            "flights": "count(*)",
            "miles": "sum(distance)",
            "earliest": "min(delay)",
            "latest": "max(delay)",
            "mean_delay": "avg(delay)",
            "distances": "approx_count_distinct(distance)",
            "minutes": "approx_count_distinct(departed)",
            "median_delay": "approx_quantile(delay, 0.5)",
            "p95_delay": "approx_quantile(delay, 0.95)",
        },
    ),
    "punctuality": View(
        grain="15m",
        dimensions={
            "haul": "case when distance < 500 then 'short' when distance < 1500 then 'medium' end",
            "late": "delay > 15",
        },
        metrics={
            "flights": "count(*)",
            "off_schedule": "count(nullif(delay, 0))",
            "hours_lost": "sum(delay / 60) filter (where delay > 0)",
            "early_share": "count(*) filter (where delay < 0) / count(*)",
            "first_origin": "min(origin)",
            "p90_distance": "approx_quantile(distance, 0.9)",
        },
    ),
    "hub_routes": View(
        grain="1h",
        where="origin in ('ATL', 'DFW', 'ORD', 'SFO') and distance > 200",
        dimensions={"origin": "origin", "destination": "json_extract_string(_extra, '$.destination')"},
        metrics={"flights": "count(*)", "mean_delay": "avg(delay)", "delays": "approx_count_distinct(delay)"},
    ),
}


# Once `destination` is declared, new flights no longer have it in `_extra`.
_WITH_DESTINATION = VIEWS | {
    "hub_routes": replace(VIEWS["hub_routes"], dimensions={"origin": "origin", "destination": "destination"}),
    "arrivals": View("1d", {"destination": "destination"}, {"flights": "count(*)", "latest": "max(delay)"}),
}

# For DuckDB, to which both spellings of `destination` mean the same.
EVERY_VIEW = _WITH_DESTINATION | VIEWS


def config(*, with_destination: bool = False) -> Json:
    """Return the configuration, without a store or a log. At first, `destination` is left undeclared."""
    fields = {"origin": "string", "delay": "int", "distance": "int"}
    if with_destination:
        fields["destination"] = "string"
    return {
        "datasets": {DATASET: {"time": "departed", "fields": fields}},
        "views": {
            name: {
                "dataset": DATASET,
                "grain": view.grain,
                "where": view.where,
                "dimensions": [key if key == sql else {key: sql} for key, sql in view.dimensions.items()],
                "metrics": view.metrics,
            }
            for name, view in (_WITH_DESTINATION if with_destination else VIEWS).items()
        },
        # Archiving by size alone leaves the last few events of a round only in the log.
        "batch": {"schedule": "manual", "archive": {"max_events": ARCHIVE_EVENTS, "max_age": "1h"}},
        "housekeeping": {"every": "24h"},
    }
