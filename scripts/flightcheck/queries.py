"""The queries that are asked before and after every run."""

from harness.client import Json

MARCH = {"from": "2001-03-01T00:00:00Z", "to": "2001-04-01T00:00:00Z"}
ONE_DAY = {"from": "2001-02-14T00:00:00Z", "to": "2001-02-15T00:00:00Z"}
# Flights leave on whole minutes, so some stand exactly on these two ends.
RAGGED = {"from": "2001-02-10T07:13:00Z", "to": "2001-02-20T18:47:00Z"}
WITHIN_A_GRAIN = {"from": "2001-05-04T12:01:00.001Z", "to": "2001-05-04T12:09:00.001Z"}
CLOCK_CHANGE = {"from": "2001-03-29T05:00:00Z", "to": "2001-04-05T04:00:00Z", "timezone": "America/New_York"}

AIRPORTS = {"view": "airports"}
COUNTS = AIRPORTS | {"metrics": ["flights", "miles", "mean_delay"]}
PUNCTUALITY = {"view": "punctuality"}
ROUTES = {"view": "hub_routes"}

QUERIES: dict[str, Json] = {
    "totals": {**AIRPORTS},
    "totals of expressions": {**PUNCTUALITY},
    "totals under a view's condition": {**ROUTES},
    "by airport": {**AIRPORTS, "group_by": ["origin"]},
    "by null and boolean groups": {**PUNCTUALITY, "group_by": ["haul", "late"]},
    "by an undeclared field": {**ROUTES, "group_by": ["destination", "origin"]},
    "filter": {**AIRPORTS, "group_by": ["origin"], "filter": {"origin": ["SEA", "JFK", "nowhere"]}},
    "filter on two dimensions": {**PUNCTUALITY, "filter": {"haul": ["short", None], "late": [True]}},
    "filter that lists nothing": {**AIRPORTS, "filter": {"origin": []}},
    "filter_not keeps null": {**PUNCTUALITY, "group_by": ["haul"], "filter_not": {"haul": ["short"]}},
    "aligned range": {**AIRPORTS, **MARCH, "group_by": ["origin"], "scan": False},
    "open start": {**COUNTS, "to": "2001-01-20T00:00:00Z"},
    "open end, ragged": {**COUNTS, "from": "2001-06-25T23:59:00Z"},
    "range without flights": {**AIRPORTS, "from": "2002-01-01T00:00:00Z"},
    "ragged range": {**AIRPORTS, **RAGGED, "group_by": ["origin"]},
    "ragged range by day": {**ROUTES, **RAGGED, "granularity": "1d", "filter": {"destination": ["LAX", "BOS"]}},
    "range within one grain": {**PUNCTUALITY, **WITHIN_A_GRAIN, "group_by": ["late"]},
    "finer than the grain": {**COUNTS, **ONE_DAY, "granularity": "5m"},
    "by quarter hour": {**PUNCTUALITY, **ONE_DAY, "granularity": "15m", "group_by": ["haul"]},
    "by hour": {**PUNCTUALITY, **MARCH, "granularity": "1h"},
    "by six hours": {**ROUTES, **MARCH, "granularity": "6h", "group_by": ["origin"]},
    "by day": {**AIRPORTS, "granularity": "1d"},
    "by week": {**AIRPORTS, "granularity": "1w", "filter": {"origin": ["ORD"]}},
    "by month": {**AIRPORTS, "granularity": "1mo", "group_by": ["origin"]},
    "by quarter": {**PUNCTUALITY, "granularity": "1q"},
    "by year": {**COUNTS, "granularity": "1y"},
    "by local day": {**PUNCTUALITY, **CLOCK_CHANGE, "granularity": "1d"},
    "busiest": {**AIRPORTS, "group_by": ["origin"], "order_by": ["-flights"], "limit": 10},
    "ties": {**ROUTES, **ONE_DAY, "group_by": ["origin", "destination"], "order_by": ["flights"], "limit": 40},
    "second page": {**AIRPORTS, "group_by": ["origin"], "order_by": ["-latest", "miles"], "limit": 15, "offset": 15},
    "newest first": {**COUNTS, "granularity": "1d", "order_by": ["-time"], "limit": 7},
    "batch share": {**AIRPORTS, "group_by": ["origin"], "layer": "batch"},
    "speed share": {**AIRPORTS, "group_by": ["origin"], "layer": "speed"},
    "batch share, ragged": {**PUNCTUALITY, **RAGGED, "granularity": "1d", "layer": "batch"},
    "speed share, ragged": {**PUNCTUALITY, **RAGGED, "granularity": "1d", "layer": "speed"},
}
