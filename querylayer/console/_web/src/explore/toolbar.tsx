import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { stringifyExact } from "../api/exact";
import type { View } from "../api/types";
import { plain } from "../format";
import { change } from "../route";
import { Select } from "../ui/controls";
import { Icon } from "../ui/icon";
import { Cell } from "../ui/table";
import { ranges, type Selection, toggle } from "./selection";

const zones = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];

export function Toolbar({ selection, views }: { selection: Selection; views: View[] }) {
  const { view, range, step, steps, zone, totals, comparable } = selection;
  // There are hundreds of zones, and the page is drawn anew with each live answer.
  const zonePicker = useMemo(
    () => <Select label="Time zone" value={zone} options={zones} onChange={(zone) => change({ zone })} />,
    [zone],
  );
  return (
    <>
      <Select
        label="View"
        value={view.name}
        options={views.map(({ name }) => name)}
        onChange={(view) => change({ view, metric: "", metrics: "", filter: "" })}
      />
      <Select
        label="Range"
        value={range}
        options={[...ranges].map(([key, { label }]) => [key, label] as const)}
        onChange={(range) => change({ range, step: "", from: "", through: "" })}
      />
      {range === "dates" && (
        <>
          <DateField label="From" param="from" value={totals.from} />
          <DateField label="Through" param="through" value={totals.through} />
        </>
      )}
      <Select label="Step" value={step} options={steps} onChange={(step) => change({ step })} />
      {zonePicker}
      <MetricPicker selection={selection} />
      <button
        aria-pressed={!!totals.compare}
        disabled={!comparable}
        title="Compare with the previous period"
        onClick={() => change({ compare: totals.compare ? "" : "previous" })}
      >
        Compare
      </button>
    </>
  );
}

function DateField({ label, param, value = "" }: { label: string; param: string; value?: string }) {
  const input = useRef<HTMLInputElement>(null);
  // Set only when the URL changes, so that a live answer does not wipe a date that is half typed.
  useLayoutEffect(() => {
    if (input.current && input.current.value !== value) input.current.value = value;
  }, [value]);
  return (
    <label class="field">
      <span>{label}</span>
      <input ref={input} type="date" onChange={(event) => change({ [param]: event.currentTarget.value }, "replace")} />
    </label>
  );
}

function MetricPicker({
  selection: {
    view,
    totals: { metrics: shown = [] },
  },
}: {
  selection: Selection;
}) {
  const flip = (name: string) => {
    const next = shown.includes(name) ? shown.filter((other) => other !== name) : [...shown, name];
    change({ metrics: next.length === view.metrics.length ? "" : next.join(",") });
  };
  return (
    <>
      <button popovertarget="metrics" class="opens-menu">
        Metrics{" "}
        <span class="muted">
          {shown.length}/{view.metrics.length}
        </span>
      </button>
      <div id="metrics" popover="auto" class="menu" role="group" aria-label="Metrics to show">
        {view.metrics.map(({ name }) => (
          <label key={name}>
            <input
              type="checkbox"
              checked={shown.includes(name)}
              disabled={shown.length === 1 && shown[0] === name}
              onChange={() => flip(name)}
            />
            {name}
          </label>
        ))}
      </div>
    </>
  );
}

export function Filters({ selection: { filter } }: { selection: Selection }) {
  if (!Object.keys(filter).length) return null;
  return (
    <div class="chips" role="group" aria-label="Filters">
      {Object.entries(filter).flatMap(([dimension, values]) =>
        values.map((value) => (
          <button
            key={dimension + stringifyExact(value)}
            class="chip"
            aria-label={`Remove the filter ${dimension} ${plain(value)}`}
            onClick={() => toggle(filter, dimension, value)}
          >
            <span class="muted">{dimension}</span>
            <span class="name">
              <Cell value={value} />
            </span>
            <Icon name="close" />
          </button>
        )),
      )}
      <button class="quiet" onClick={() => change({ filter: "" })}>
        Clear
      </button>
    </div>
  );
}
