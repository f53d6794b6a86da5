// The division between the layers, against replies that a server gives only by chance.
import assert from "node:assert/strict";
import { test } from "node:test";
import { parseExact, subtract, type Value } from "../src/api/exact";
import type { Answer } from "../src/api/types";
import { isAdditive, loadSeries } from "../src/explore/series";

/** Loads a sum, from replies that are each a snapshot's number and the one bucket's value. */
async function load(...replies: [number, number][]) {
  const { split, points } = await loadSeries(
    { view: "v" },
    { name: "m", sql: "sum(x)", type: "int", fields: [], lookups: [] },
    () => {
      const [snapshot, m] = replies.shift() ?? assert.fail("one query too many");
      return Promise.resolve({ rows: [{ time: "t", m }], meta: { snapshot } } as unknown as Answer);
    },
  );
  return [split, points[0]?.total, points[0]?.shares?.batch, points[0]?.shares?.speed?.toString()];
}

test("shares of different snapshots are never stacked", async () => {
  assert.deepEqual(await load([1, 10], [1, 4]), ["stacked", 10, 4, "6"]);
  assert.deepEqual(await load([1, 10], [2, 9], [2, 12], [2, 9]), ["stacked", 12, 9, "3"]);
  assert.deepEqual(await load([1, 1], [2, 1], [2, 2], [3, 2], [3, 3], [4, 3], [4, 5]), [
    "whole",
    5,
    undefined,
    undefined,
  ]);
});

test("a negative share is not stacked", async () => {
  assert.deepEqual(await load([1, 3], [1, 5]), ["marked", 3, 5, "-2"]);
});

test("only plain counts and sums add up", () => {
  for (const sql of ["count(*)", "SUM( a * (b + 1) )", "count(*) filter (where a = ')')", "sum(distinctness)"])
    assert.ok(isAdditive(sql), sql);
  for (const sql of [
    "count(DISTINCT a)",
    "count(distinct(a))",
    "sum(a) / count(*)",
    "sum(a) + 1",
    "round(sum(a))",
    "max(a)",
    "approx_count_distinct(a)",
  ]) {
    assert.ok(!isAdditive(sql), sql);
  }
});

test("subtraction keeps every digit", () => {
  for (const [a, b, difference] of [
    ["9007199254740993", "1", "9007199254740992"],
    ["0.30", "0.1", "0.20"],
    ["-0.05", "0.05", "-0.10"],
    ["null", "2", "-2"],
  ] as const) {
    assert.equal(String(subtract(parseExact<Value>(a), parseExact<Value>(b))), difference);
  }
});
