"""The dataset and its views. DuckDB evaluates the same SQL as the server."""

from dataclasses import dataclass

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


def config() -> Json:
    """Return the configuration, without a store or a log. `destination` is left undeclared."""
    return {
        "datasets": {DATASET: {"time": "departed", "fields": {"origin": "string", "delay": "int", "distance": "int"}}},
        "views": {
            name: {
                "dataset": DATASET,
                "grain": view.grain,
                "where": view.where,
                "dimensions": [key if key == sql else {key: sql} for key, sql in view.dimensions.items()],
                "metrics": view.metrics,
            }
            for name, view in VIEWS.items()
        },
        # Archiving by size alone leaves the last few events of a round only in the log.
        "batch": {"schedule": "manual", "archive": {"max_events": ARCHIVE_EVENTS, "max_age": "1h"}},
    }
