// What the URL selects on the Explore page, and the queries that follow from it.
import { parseExact, stringifyExact, type Value } from "../api/exact";
import type { Definition, Filter, Query, View } from "../api/types";
import { localZone } from "../format";
import { change } from "../route";

interface Range {
  label: string;
  from?: string;
  period?: string;
  granularity?: string;
}

/** Each starts on a round time, so that its first bucket is whole and needs no raw events. */
export const ranges = new Map<string, Range>([
  ["15m", { label: "Last 15 minutes", from: "now-14m/m", period: "15m", granularity: "10s" }],
  ["1h", { label: "Last hour", from: "now-59m/m", period: "1h", granularity: "1m" }],
  ["24h", { label: "Last 24 hours", from: "now-23h/h", period: "24h" }],
  ["3d", { label: "Last 3 days", from: "now-71h/h", period: "72h" }],
  ["7d", { label: "Last 7 days", from: "now-6d/d", period: "7d" }],
  ["30d", { label: "Last 30 days", from: "now-29d/d", period: "30d" }],
  ["1y", { label: "Last 12 months", from: "now-11mo/mo", period: "1y" }],
  ["all", { label: "All time" }],
  ["dates", { label: "Dates…", period: "previous" }],
]);

export interface Selection {
  view: View;
  /** The metric that is drawn, and that ranks the top lists. */
  metric: Definition;
  range: string;
  step: string;
  zone: string;
  comparable: boolean;
  filter: Filter;
  /** All the metrics that are shown, over the whole range. */
  totals: Query;
  /** The same, in buckets. */
  series: Query;
}

const maxPoints = 100;

function defaultRange(view: View): string {
  const quietMs = view.last_event_at ? Date.now() - Date.parse(view.last_event_at) : 0;
  return quietMs > 2 * 86_400_000 ? "all" : "3d";
}

/** A link that was edited by hand may hold anything; what is no filter shows no chip, and filters nothing. */
function readFilter(text: string | null): Filter {
  try {
    return Object.fromEntries(
      Object.entries(parseExact<Filter>(text ?? "{}")).filter(([, values]) => Array.isArray(values) && values.length),
    );
  } catch {
    return {};
  }
}

export function select(view: View, params: URLSearchParams): Selection | undefined {
  const listed = view.metrics.filter(({ name }) => params.get("metrics")?.split(",").includes(name));
  const metrics = listed.length ? listed : view.metrics;
  const metric = metrics.find(({ name }) => name === params.get("metric")) ?? metrics[0];
  if (!metric) return undefined;
  const asked = params.get("range") ?? "";
  const range = ranges.has(asked) ? asked : defaultRange(view);
  const { from, period, granularity = "auto" } = ranges.get(range) as Range;
  const span =
    range === "dates"
      ? { from: params.get("from") || undefined, through: params.get("through") || undefined }
      : { from, to: from && "now" };
  const [step, zone, filter] = [
    params.get("step") ?? "auto",
    params.get("zone") ?? localZone,
    readFilter(params.get("filter")),
  ];
  const comparable = span.from !== undefined;
  const totals: Query = {
    view: view.name,
    metrics: metrics.map(({ name }) => name),
    ...span,
    timezone: zone,
    filter: Object.keys(filter).length ? filter : undefined,
    compare: comparable && params.has("compare") ? period : undefined,
    allow_stale: true,
  };
  const width = step === "auto" ? granularity : step;
  const series = { ...totals, granularity: width, max_points: width === "auto" ? maxPoints : undefined, fill: true };
  return { view, metric, range, step, zone, comparable, filter, totals, series };
}

export const isKept = (filter: Filter, dimension: string, value: Value) =>
  Object.hasOwn(filter, dimension) &&
  !!filter[dimension]?.some((kept) => stringifyExact(kept) === stringifyExact(value));

/** Adds a value to the filter, or takes it out. */
export function toggle(filter: Filter, dimension: string, value: Value): void {
  const others = (new Map(Object.entries(filter)).get(dimension) ?? []).filter(
    (kept) => stringifyExact(kept) !== stringifyExact(value),
  );
  const next = { ...filter, [dimension]: isKept(filter, dimension, value) ? others : [...others, value] };
  if (!next[dimension]?.length) delete next[dimension];
  change({ filter: Object.keys(next).length ? stringifyExact(next) : undefined });
}
