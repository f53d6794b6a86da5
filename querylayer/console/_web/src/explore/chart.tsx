import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Value } from "../api/exact";
import type { Definition } from "../api/types";
import { bucket, figure } from "../format";
import { ThemeContext } from "../theme";
import { plotData, plotOptions } from "./plot";
import type { Point, Series } from "./series";

interface Props { series: Series; metric: Definition; compared: boolean }

/** A metric over time. The pointer or the arrow keys pick a bucket, whose figures are then shown. */
export function Chart({ series, metric, compared }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const [picked, setPicked] = useState<number | null>(null);
  const theme = useContext(ThemeContext);
  const [stacked, zone] = [series.split === "stacked", series.answer.meta.timezone];

  useLayoutEffect(() => {
    const element = host.current as HTMLElement;
    const drawn = (plot.current = new uPlot(plotOptions(element, stacked, zone, setPicked), [[], [], [], []], element));
    const sizes = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: element.clientHeight }));
    sizes.observe(element);
    return () => {
      sizes.disconnect();
      drawn.destroy();
    };
  }, [stacked, zone, theme]);
  useLayoutEffect(() => plot.current?.setData(plotData(series)), [series, theme]);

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
    <div class="chart" tabIndex={0} role="group" aria-label={`Chart of ${metric.name}. The arrow keys step through its buckets.`}
      onKeyDown={onKeyDown} onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}>
      <div class="plot" ref={host} />
      <div role="status">{point && <Readout {...{ point, metric, compared }} side={(picked ?? 0) > last / 2 ? "left" : "right"} />}</div>
    </div>
  );
}

function Readout({ point, metric, compared, side }: Omit<Props, "series"> & { point: Point; side: string }) {
  const line = (label: string, value: Value, key?: string) => (
    <div><dt class={key && `key ${key}`}>{label}</dt><dd>{figure(value, metric.type)}</dd></div>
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
      {split === "stacked" && <><span class="key batch">Batch</span><span class="key speed">Speed</span></>}
      {split === "marked" && <><span class="key batch stroke">Both layers, merged</span><span class="key speed dot">Has speed events</span></>}
      {compared && <span class="key previous">Previous period</span>}
    </div>
  );
}
