// Values as the server wrote them. String(value) gives back a number's very digits.
import { LosslessNumber, parse, stringify } from "lossless-json";

export type Value = string | number | boolean | null | LosslessNumber | Value[];

/** Parses JSON, keeping as text each number that a float would change. */
export function parseExact<T>(text: string): T {
  return parse(text, null, (digits) =>
    String(Number(digits)) === digits ? Number(digits) : new LosslessNumber(digits),
  ) as T;
}

export const stringifyExact = (value: unknown): string => stringify(value) ?? "null";

export const isNumber = (value: Value | undefined): value is number | LosslessNumber =>
  typeof value === "number" || value instanceof LosslessNumber;

/** The nearest float, for drawing. */
export const approximate = (value: Value | undefined): number | null =>
  isNumber(value) ? Number(String(value)) : null;

/** a - b, where null counts as 0. It is exact unless one of them has an exponent, as only floats do. */
export function subtract(a: Value, b: Value): Value {
  const [left, right] = [String(a ?? 0), String(b ?? 0)];
  if (/e/i.test(left + right)) return Number(left) - Number(right);
  const scale = Math.max(...[left, right].map((text) => text.split(".")[1]?.length ?? 0));
  const units = (text: string) => {
    const [whole = "", fraction = ""] = text.split(".");
    return BigInt(whole + fraction.padEnd(scale, "0"));
  };
  const difference = units(left) - units(right);
  const digits = String(difference < 0 ? -difference : difference).padStart(scale + 1, "0");
  const point = digits.length - scale;
  return new LosslessNumber(
    (difference < 0 ? "-" : "") + digits.slice(0, point) + (scale ? "." : "") + digits.slice(point),
  );
}
