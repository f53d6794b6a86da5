// The chart's look, as uPlot's options and data.
import uPlot from "uplot";
import { approximate } from "../api/exact";
import { compact } from "../format";
import { axes, type Look, type Palette } from "../ui/plot";
import type { Series } from "./series";

export function plotData({ points, split }: Series): uPlot.AlignedData {
  const totals = points.map(({ total }) => approximate(total));
  return [
    points.map(({ time }) => Date.parse(time) / 1000),
    totals,
    points.map(({ shares, fresh }, i) => (split === "stacked" ? approximate(shares?.batch) : fresh ? totals[i] : null)),
    points.map(({ previous }) => approximate(previous)),
  ];
}

const day = 86_400;

export function plotLook(
  color: Palette,
  stacked: boolean,
  zone: string,
  onCursor: (index: number | null) => void,
): Look {
  const bars = (fill: string): uPlot.Series => ({
    fill,
    width: 0,
    paths: uPlot.paths.bars?.({ size: [0.78, 56] }),
    points: { show: false },
  });
  // The batch share is drawn over the total, which leaves the speed share in sight on top of it.
  const layers: uPlot.Series[] = stacked
    ? [bars(color("speed")), bars(color("batch"))]
    : [
        { stroke: color("batch"), width: 2, points: { show: true, size: 3, width: 0, fill: color("batch") } },
        { paths: () => null, points: { show: true, size: 9, width: 0, fill: color("speed") } },
      ];
  return {
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), zone),
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    hooks: { setCursor: [(plot) => onCursor(plot.cursor.idx ?? null)] },
    scales: {
      x: {
        range: ({ data: [times] }) => {
          const [first = 0, last = 0] = [times[0], times[times.length - 1]];
          const margin = (0.6 * (last - first)) / (times.length - 1) || day / 2;
          return [first - margin, last + margin];
        },
      },
      y: { range: (_, min, max) => [Math.min(min * 1.08, 0), Math.max(max * 1.08, 0) || (min < 0 ? 0 : 1)] },
    },
    axes: axes(color, compact),
    series: [{}, ...layers, { stroke: color("previous"), width: 1.5, dash: [4, 4], points: { show: false } }],
  };
}
