// Numbers and times as text. The console is in English, and so are they.
import { approximate, isNumber, stringifyExact, type Value } from "./api/exact";

const locale = "en-US";
const compactFormat = new Intl.NumberFormat(locale, { notation: "compact", maximumSignificantDigits: 3 });
const floatFormat = new Intl.NumberFormat(locale, {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
});
const percentFormat = new Intl.NumberFormat(locale, { style: "percent", maximumFractionDigits: 1 });

export const localZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** A value in full. */
export const plain = (value: Value): string => (Array.isArray(value) ? stringifyExact(value) : String(value));

/** Every digit, in groups of three. */
export function exact(value: Value | undefined): string {
  if (value == null) return "–";
  return isNumber(value)
    ? String(value).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","))
    : plain(value);
}

/** A metric at a glance: floats are rounded, and nothing else is. */
export const figure = (value: Value | undefined, type: string): string =>
  type === "float" && isNumber(value) ? floatFormat.format(approximate(value) ?? 0) : exact(value);

export const compact = (n: number) => compactFormat.format(n);
export const percent = (ratio: number) => percentFormat.format(ratio);
export const counted = (n: number, noun: string) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 4);
  return `${Number((n / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(ms: number): string {
  const units = [
    ["d", 86_400_000],
    ["h", 3_600_000],
    ["min", 60_000],
    ["s", 1000],
  ] as const;
  const [unit, size] = units.find(([, size]) => ms >= size) ?? ["ms", 1];
  return `${Math.floor(ms / size)} ${unit}`;
}

export function relative(time: string | null | undefined): string {
  if (!time) return "never";
  const ahead = Date.parse(time) - Date.now();
  if (Math.abs(ahead) < 2000) return "just now";
  return ahead > 0 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
}

export const clock = (time: string | number) =>
  new Date(time).toLocaleString(locale, {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    hourCycle: "h23",
  });

/** A bucket's start, which the server has written in the query's zone. */
export const bucket = (time: string) =>
  time
    .replace("T", " ")
    .replace(/(:\d\d):00(?=[Z+-])/, "$1")
    .replace(/Z$/, "")
    .replace(/([+-]\d\d:\d\d)$/, " $1");
