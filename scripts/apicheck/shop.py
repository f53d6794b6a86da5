"""A small shop with the names that the document's examples use."""

from harness.client import Client, Json

CONFIG: Json = {
    "datasets": {
        "shop": {
            "time": "at",
            "schedule": "manual",
            "fields": {
                "visitor": "string",
                "action": "string",
                "device": "string",
                "country": {"type": "string", "path": "geo.country"},
                "amount": "decimal(12,2)",
            },
        }
    },
    "views": {
        "sales": {
            "dataset": "shop",
            "grain": "1h",
            "dimensions": ["country", "device"],
            "metrics": {"orders": "count(*) filter (where action = 'order')", "revenue": "sum(amount)"},
        }
    },
    "alerts": {"silence": {"dataset": "shop", "quiet": "10m"}},
}


def fill(client: Client) -> dict[str, str]:
    """Give it events, a reject, a run and a rule. Return the ids that schemathesis.toml refers to."""
    for day, country in enumerate(["DE", "FR", None], start=1):
        event = {"at": f"2026-03-0{day}T12:00:00Z", "action": "order", "geo": {"country": country}, "amount": 12.5}
        client.call("POST", "/v1/datasets/shop/events", event)
    client.call("POST", "/v1/datasets/shop/events?on_error=skip", {"at": "never"})
    run = client.run_batch("shop")
    rule = client.call("POST", "/v1/datasets/shop/rules", {"where": "country = 'FR'"}).body
    return {"RUN": run["id"], "RULE": rule["id"]}
