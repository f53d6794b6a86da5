"""A write and a query of the workload, each with the check of its reply."""

import time

from harness.client import Client, Json
from harness.failure import expect
from soakcheck.history import History
from soakcheck.workload import DATASET, Question


def post(key: str, events: list[Json], client: Client) -> Json:
    receipt = client.call("POST", f"/v1/datasets/{DATASET}/events", events, {"Idempotency-Key": key}).body
    expect(f"the receipt of request {key}", (receipt["accepted"], receipt["rejected"]), (len(events), 0))
    return receipt


def ask(history: History, client: Client, question: Question, *, cached: bool = True) -> Json:
    acknowledged, began = history.acknowledged(), time.strftime("%T")
    body = client.call("POST", question.path, question.body, {} if cached else {"Cache-Control": "no-cache"}).body
    what = f"the answer at {began} to {question.body}, with {body['meta']},"
    history.check(what, body["rows"], question.span, acknowledged, history.sent())
    return body
