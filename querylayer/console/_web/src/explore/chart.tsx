import { useCallback, useMemo, useState } from "preact/hooks";
import type { Value } from "../api/exact";
import type { Definition } from "../api/types";
import { bucket, figure } from "../format";
import { type Palette, usePlot } from "../ui/plot";
import { plotData, plotLook } from "./plot";
import type { Point, Series } from "./series";

interface Props {
  series: Series;
  metric: Definition;
  compared: boolean;
}

/** A metric over time. The pointer or the arrow keys pick a bucket, whose figures are then shown. */
export function Chart({ series, metric, compared }: Props) {
  const [picked, setPicked] = useState<number | null>(null);
  const [stacked, zone] = [series.split === "stacked", series.answer.meta.timezone];
  const look = useCallback((color: Palette) => plotLook(color, stacked, zone, setPicked), [stacked, zone]);
  const data = useMemo(() => plotData(series), [series]);
  const { host, plot } = usePlot(look, data);

  const last = series.points.length - 1;
  const onKeyDown = (event: KeyboardEvent) => {
    const from = picked ?? last + 1;
    const wanted = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    const time = wanted === undefined ? undefined : plot.current?.data[0][Math.max(0, Math.min(wanted, last))];
    if (time === undefined) return;
    event.preventDefault();
    plot.current?.setCursor({ left: plot.current.valToPos(time, "x"), top: 0 });
  };
  const point = picked === null ? undefined : series.points[picked];
  return (
    <div
      class="chart"
      tabIndex={0}
      role="group"
      aria-label={`Chart of ${metric.name}. The arrow keys step through its buckets.`}
      onKeyDown={onKeyDown}
      onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
    >
      <div class="plot" ref={host} />
      <div role="status">
        {point && <Readout {...{ point, metric, compared }} side={(picked ?? 0) > last / 2 ? "left" : "right"} />}
      </div>
    </div>
  );
}

function Readout({ point, metric, compared, side }: Omit<Props, "series"> & { point: Point; side: string }) {
  const line = (label: string, value: Value, key?: string) => (
    <div>
      <dt class={key && `key ${key}`}>{label}</dt>
      <dd>{figure(value, metric.type)}</dd>
    </div>
  );
  return (
    <div class={`readout ${side}`}>
      <strong>{bucket(point.time)}</strong>
      <dl>
        {line(metric.name, point.total)}
        {point.shares && line("Batch", point.shares.batch, "batch")}
        {point.shares && line("Speed", point.shares.speed, "speed")}
        {compared && line("Previous", point.previous, "previous")}
      </dl>
    </div>
  );
}

export function Legend({ series: { split }, compared }: Omit<Props, "metric">) {
  return (
    <div class="legend">
      {split === "stacked" && (
        <>
          <span class="key batch">Batch</span>
          <span class="key speed">Speed</span>
        </>
      )}
      {split === "marked" && (
        <>
          <span class="key batch stroke">Both layers, merged</span>
          <span class="key speed dot">Has speed events</span>
        </>
      )}
      {compared && <span class="key previous">Previous period</span>}
    </div>
  );
}
