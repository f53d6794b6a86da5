import { approximate, type Value } from "../api/exact";
import type { Answer } from "../api/types";
import { figure, percent } from "../format";
import { change } from "../route";
import type { Selection } from "./selection";

/** The change since the previous period. It has no colour, because only the reader knows whether more is better. */
export function Change({ ratio }: { ratio?: Value }) {
  const size = approximate(ratio);
  return <span class="change">{size === null ? "–" : `${size > 0 ? "+" : ""}${percent(size)}`}</span>;
}

/** A tile for each metric's total, which a click puts on the chart. */
export function Totals({ selection: { view, metric, totals }, answer }: { selection: Selection; answer?: Answer }) {
  const row = answer?.rows[0];
  return (
    <div class="tiles" role="group" aria-label="Totals">
      {view.metrics
        .filter(({ name }) => totals.metrics?.includes(name))
        .map(({ name, type, sql, description }) => (
          <button
            key={name}
            class="tile"
            aria-pressed={name === metric.name}
            title={description ?? sql}
            onClick={() => change({ metric: name })}
          >
            <span class="name">{name}</span>
            <span class={row ? "figure" : "figure muted"}>{row ? figure(row[name], type) : "…"}</span>
            {totals.compare && (
              <span class="versus">
                <Change ratio={row?.[`${name}_change_ratio`]} /> from {figure(row?.[`${name}_previous`], type)}
              </span>
            )}
          </button>
        ))}
    </div>
  );
}
