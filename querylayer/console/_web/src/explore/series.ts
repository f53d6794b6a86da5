// A metric over time, and how it divides between the batch and the speed layer.
import { approximate, subtract, type Value } from "../api/exact";
import type { Answer, Definition, Query } from "../api/types";

export interface Point {
  time: string;
  total: Value;
  previous: Value;
  /** Set where the shares add up to the total. */
  shares?: { batch: Value; speed: Value };
  /** Whether the speed layer holds some of the bucket's events. */
  fresh: boolean;
}

export interface Series {
  answer: Answer;
  points: Point[];
  /** "stacked" has shares, "marked" only says which points are fresh, and "whole" does neither. */
  split: "stacked" | "marked" | "whole";
}

/** Whether a metric is one plain count or sum, so that its values over disjoint events add up. */
export function isAdditive(sql: string): boolean {
  const text = sql.replace(/'[^']*'|"[^"]*"/g, "x").toLowerCase();
  let [outline, depth] = ["", 0];
  for (const character of text) {
    if (character === ")") depth--;
    if (depth === 0) outline += character.trim();
    if (character === "(") depth++;
  }
  return /^(count|sum)\(\)(filter\(\))?$/.test(outline) && !/^\s*\w+\s*\(\s*distinct\b/.test(text);
}

const attempts = 3;

/**
 * Asks for the whole, and then for one layer over the very same buckets. A handoff between the two
 * moves events from one layer to the other, so replies of different snapshots are never combined.
 */
export async function loadSeries(
  query: Query,
  metric: Definition,
  ask: (query: Query) => Promise<Answer>,
): Promise<Series> {
  const additive = isAdditive(metric.sql);
  for (let attempt = 1; ; attempt++) {
    const answer = await ask(query);
    const { from, to, granularity, snapshot, missing } = answer.meta;
    const points = answer.rows.map((row): Point => ({
      time: row.time as string,
      total: row[metric.name] ?? null,
      previous: row[`${metric.name}_previous`] ?? null,
      fresh: false,
    }));
    if (attempt > attempts || missing?.length) return { answer, points, split: "whole" };
    const layer = await ask({
      view: query.view,
      metrics: [metric.name],
      filter: query.filter,
      timezone: query.timezone,
      from: from ?? undefined,
      to: to ?? undefined,
      granularity,
      layer: additive ? "batch" : "speed",
      allow_stale: true,
    });
    if (layer.meta.snapshot !== snapshot || layer.meta.missing?.length) continue;
    const values = new Map(layer.rows.map((row) => [row.time, row[metric.name] ?? null]));
    if (!additive)
      return { answer, split: "marked", points: points.map((point) => ({ ...point, fresh: values.has(point.time) })) };
    // A snapshot's batch share never changes, so the rest is the speed layer's at the instant of the total.
    const divided = points.map((point) => {
      const batch = values.get(point.time) ?? 0;
      const speed = subtract(point.total, batch);
      return { ...point, shares: { batch, speed }, fresh: approximate(speed) !== 0 };
    });
    const negative = divided.some(({ shares }) =>
      [shares.batch, shares.speed].some((share) => (approximate(share) ?? 0) < 0),
    );
    return { answer, points: divided, split: negative ? "marked" : "stacked" };
  }
}
