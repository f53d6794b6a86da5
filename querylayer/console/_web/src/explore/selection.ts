// What the URL selects on the Explore page, and the queries that follow from it.
import { parseExact, stringifyExact, type Value } from "../api/exact";
import type { Dataset, Definition, Filter, Query, View } from "../api/types";
import { localZone } from "../format";
import { change } from "../route";
import { addMonths, buckets, dayMs, divides, lengthOf, shiftFor, type Span, today } from "./periods";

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
  ["dates", { label: "Dates…" }],
]);

const steps = [
  ["auto", "Auto"],
  ["1m", "Minute"],
  ["1h", "Hour"],
  ["1d", "Day"],
  ["1w", "Week"],
  ["1mo", "Month"],
] as const;

export interface Selection {
  view: View;
  /** The metric that is drawn, and that ranks the top lists. */
  metric: Definition;
  range: string;
  step: string;
  /** The steps that suit the range, with their labels. */
  steps: (typeof steps)[number][];
  zone: string;
  comparable: boolean;
  filter: Filter;
  /** All the metrics that are shown, over the whole range. */
  totals: Query;
  /** The same, in buckets. */
  series: Query;
}

const maxPoints = 100;
const maxBuckets = 5000;

/** The span of a preset that ends today. */
function presetSpan(period: string, zone: string): Span {
  const midnight = today(zone);
  if (period !== "1y") return { start: midnight + dayMs - lengthOf(period), end: midnight + dayMs };
  const end = addMonths(new Date(midnight).setUTCDate(1), 1);
  return { start: addMonths(end, -12), end };
}

/** The span of two dates. An open end stands where the events end, or today after a first date. */
function datesSpan({ from, through }: Pick<Query, "from" | "through">, zone: string, dataset?: Dataset): Span {
  const read = (time: string | null | undefined, otherwise: number) => (time ? Date.parse(time) : otherwise);
  const midnight = today(zone);
  const unknownMs = dataset?.first_event_at === null ? 0 : lengthOf("10y");
  return {
    start: read(from ?? dataset?.first_event_at, midnight - unknownMs),
    end: through || from ? read(through, midnight) + dayMs : read(dataset?.last_event_at, midnight),
  };
}

/** A long shift, such as 101 days, may have no divisor that the server could pick within maxPoints. */
const comparableWidth = (span: Span) =>
  buckets(span, "1d") < maxPoints ? "auto" : (["1d", "1w", "1mo"].find((step) => buckets(span, step) <= 400) ?? "1y");

function defaultRange(view: View): string {
  const quietMs = view.last_event_at ? Date.now() - Date.parse(view.last_event_at) : 0;
  if (quietMs > 2 * 86_400_000) return "all";
  return view.grain === "1d" ? "30d" : "3d";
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

export function select(view: View, params: URLSearchParams, dataset?: Dataset): Selection | undefined {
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
  const [zone, filter] = [params.get("zone") ?? localZone, readFilter(params.get("filter"))];
  const extent = period ? presetSpan(period, zone) : datesSpan(span, zone, dataset);
  const suits = (step: string) => step === "auto" || buckets(extent, step) <= maxBuckets;
  const askedStep = params.get("step") ?? "auto";
  const step = suits(askedStep) ? askedStep : "auto";
  const comparable = span.from !== undefined;
  const compared = comparable && params.has("compare");
  const width = step !== "auto" ? step : compared && !period ? comparableWidth(extent) : granularity;
  const shift = period && (step === "auto" || divides(step, period)) ? period : shiftFor(extent, width);
  const totals: Query = {
    view: view.name,
    metrics: metrics.map(({ name }) => name),
    ...span,
    timezone: zone,
    filter: Object.keys(filter).length ? filter : undefined,
    compare: compared ? shift : undefined,
    allow_stale: true,
  };
  const series = { ...totals, granularity: width, max_points: width === "auto" ? maxPoints : undefined, fill: true };
  return {
    view,
    metric,
    range,
    step,
    steps: steps.filter(([step]) => suits(step)),
    zone,
    comparable,
    filter,
    totals,
    series,
  };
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
