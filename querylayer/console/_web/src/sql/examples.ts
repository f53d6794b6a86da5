// Statements to start from, made from the catalog.
import type { Dataset, View } from "../api/types";

const reserved =
  /^(all|and|as|asc|case|cast|desc|distinct|else|end|false|from|group|having|in|is|like|limit|not|null|offset|on|or|order|select|table|then|true|union|when|where|with)$/i;

export const identifier = (name: string) =>
  /^[a-z_]\w*$/i.test(name) && !reserved.test(name) ? name : `"${name.replaceAll('"', '""')}"`;

/** The statement that a view serves: its first dimension, and its first few metrics. */
export function viewStatement({ dataset, where, dimensions, metrics }: View): string {
  const groups = dimensions.filter(({ sql }) => !/unnest/i.test(sql)).slice(0, 1);
  const columns = [...groups, ...metrics.slice(0, 4)].map(({ name, sql }) =>
    sql === name ? sql : `${sql} as ${identifier(name)}`,
  );
  return [
    `select ${columns.join(",\n       ")}`,
    `from ${identifier(dataset)}`,
    where && `where ${where}`,
    groups.length && "group by 1\norder by 2 desc\nlimit 100",
  ]
    .filter(Boolean)
    .join("\n");
}

export const newestStatement = ({ name, time }: Dataset) =>
  `select *\nfrom ${identifier(name)}\norder by ${identifier(time.column)} desc\nlimit 50`;

export const dailyStatement = ({ name, time }: Dataset) =>
  `select date_trunc('day', ${identifier(time.column)}) as day, count(*) as events\nfrom ${identifier(name)}\ngroup by 1\norder by 1 desc`;
