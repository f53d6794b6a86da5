import { useState } from "preact/hooks";
import { ask } from "../api/client";
import { approximate, stringifyExact } from "../api/exact";
import { useLoad } from "../api/resource";
import type { Query } from "../api/types";
import { exact, figure } from "../format";
import { Card } from "../ui/controls";
import { Empty, Loaded } from "../ui/states";
import { Cell } from "../ui/table";
import { Change } from "./totals";
import { isKept, type Selection, toggle } from "./selection";

const [few, many] = [6, 100];

interface Props {
  selection: Selection;
  dimension: string;
  tick: unknown;
  quiet: boolean;
}

/** A dimension's leading values. Its own filter does not narrow it, so that more values can be picked. */
export function TopList({ selection: { totals, metric, filter }, dimension, tick, quiet }: Props) {
  const [limit, setLimit] = useState(few);
  const query: Query = {
    ...totals,
    metrics: [metric.name],
    group_by: [dimension],
    filter: Object.fromEntries(Object.entries(filter).filter(([name]) => name !== dimension)),
    order_by: [`-${metric.name}`],
    limit: many,
  };
  const list = useLoad(stringifyExact(query), (signal) => ask(query, signal), { every: 10_000, on: tick });
  return (
    <Card title={dimension} aside={<span class="muted">by {metric.name}</span>}>
      <Loaded resource={list} quiet={quiet}>
        {({ rows, meta }) => {
          if (!rows.length) return <Empty title="No values" />;
          const sizes = rows.map((row) => Math.abs(approximate(row[metric.name]) ?? 0));
          const largest = Math.max(...sizes) || 1;
          return (
            <>
              <ol class="top-list">
                {rows.slice(0, limit).map((row, i) => {
                  const value = row[dimension] ?? null;
                  return (
                    <li key={stringifyExact(value)}>
                      <button
                        aria-pressed={isKept(filter, dimension, value)}
                        onClick={() => toggle(filter, dimension, value)}
                      >
                        <span class="bar" style={{ width: `${(100 * (sizes[i] ?? 0)) / largest}%` }} />
                        <span class="name">
                          <Cell value={value} />
                        </span>
                        <span class="numeric">{figure(row[metric.name], metric.type)}</span>
                        {totals.compare && <Change ratio={row[`${metric.name}_change_ratio`]} />}
                      </button>
                    </li>
                  );
                })}
              </ol>
              {meta.total_rows > few && (
                <button class="more" onClick={() => setLimit(limit === few ? many : few)}>
                  {limit > few
                    ? "Show fewer"
                    : `Show ${meta.total_rows > many ? `${many} of` : "all"} ${exact(meta.total_rows)}`}
                </button>
              )}
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
