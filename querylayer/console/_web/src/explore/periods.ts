// How long a range is, which steps suit it, and how far back the period lies that it is compared with.
import { counted } from "../format";

export const dayMs = 86_400_000;

/** Two readings of the local clock, as if it were UTC. The end is left out. */
export interface Span {
  start: number;
  end: number;
}

/** The lengths of a month and longer units are means. */
const units = {
  s: { name: "second", ms: 1000 },
  m: { name: "minute", ms: 60_000 },
  h: { name: "hour", ms: 3_600_000 },
  d: { name: "day", ms: dayMs },
  w: { name: "week", ms: 7 * dayMs },
  mo: { name: "month", ms: 30.4375 * dayMs },
  q: { name: "quarter", ms: 3 * 30.4375 * dayMs },
  y: { name: "year", ms: 12 * 30.4375 * dayMs },
};

function readPeriod(text: string) {
  const [, digits, unit] = /^([1-9]\d{0,5})(s|m|h|d|w|mo|q|y)$/.exec(text) ?? [];
  if (!unit) return undefined;
  const [count, { name, ms }] = [Number(digits), units[unit as keyof typeof units]];
  return { count, unit, name, ms: count * ms, months: ms < units.mo.ms ? 0 : (count * ms) / units.mo.ms };
}

export const lengthOf = (period: string) => readPeriod(period)?.ms ?? NaN;

/** It is NaN, and so under no limit, if the step is no period. */
export const buckets = ({ start, end }: Span, step: string) => (end - start) / lengthOf(step);

/** Midnight of the present day in a zone. */
export function today(timeZone: string): number {
  try {
    return Date.parse(`${new Date().toLocaleDateString("en-US", { timeZone })} UTC`);
  } catch {
    return today("UTC"); // the server says what is wrong with the zone
  }
}

/** Moves a midnight by months. As on the server, a day that the month lacks becomes the month's end. */
export function addMonths(midnight: number, months: number): number {
  const date = new Date(midnight);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth() + months];
  return Math.min(
    new Date(0).setUTCFullYear(year, month, date.getUTCDate()),
    new Date(0).setUTCFullYear(year, month + 1),
  );
}

/**
 * The least shift that clears a span and is a whole number of steps. Every query of a page names it,
 * because the server would make something else of `previous` with a granularity than without.
 */
export function shiftFor(span: Span, step: string): string {
  const [start, end, width] = [new Date(span.start), new Date(span.end), readPeriod(step)];
  const months = 12 * (end.getUTCFullYear() - start.getUTCFullYear()) + end.getUTCMonth() - start.getUTCMonth();
  const steps = (n: number) => `${Math.max(Math.ceil(n), 1) * (width?.count ?? 1)}${width?.unit ?? "d"}`;
  if (width?.months) return steps((months + Number(end.getUTCDate() > start.getUTCDate())) / width.months);
  const length = span.end - span.start;
  if (!width || dayMs % width.ms === 0) {
    if (months > 0 && start.getUTCDate() === 1 && end.getUTCDate() === 1) return `${months}mo`;
    if (length >= dayMs) return `${Math.ceil(length / dayMs)}d`;
  }
  return steps(length / (width?.ms ?? dayMs));
}

/** Whether a period can serve as the shift for a step. Hours cannot for days, which vary in length. */
export const divides = (step: string, period: string) =>
  step === "1d" ? period.endsWith("d") : lengthOf(step) < dayMs && lengthOf(period) % lengthOf(step) === 0;

/** Names the period that lies a shift before a range, by its dates if the range was given by dates. */
export function describeEarlier(shift: string, from = "", through = ""): string {
  const period = readPeriod(shift);
  if (!period) return "the previous period";
  const distance = `${counted(period.count, period.name)} earlier`;
  const back = (midnight: number) => (period.months ? addMonths(midnight, -period.months) : midnight - period.ms);
  const date = (reading: number) => new Date(reading).toJSON()?.split("T")[0];
  if (!/^\d{4}-\d\d-\d\d$/.test(from)) return `the same range ${distance}`;
  const first = date(back(Date.parse(from)));
  return through
    ? `${first} through ${date(back(Date.parse(through) + dayMs) - dayMs)}, ${distance}`
    : `the same range ${distance}, from ${first}`;
}
