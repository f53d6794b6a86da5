import { useMemo } from "preact/hooks";
import type uPlot from "uplot";
import { clock, counted, exact } from "../format";
import { Card } from "../ui/controls";
import { axes, type Look, type Palette, usePlot } from "../ui/plot";
import { lastHandoff, type Sample, total } from "./samples";

const leastSeconds = 20;

const look = (color: Palette): Look => ({
  cursor: { show: false },
  axes: axes(color, (n) => (Number.isInteger(n) ? exact(n) : "")),
  scales: {
    x: { range: (_, first, last) => [first, Math.max(last, first + leastSeconds)] },
    y: { range: (_, min, max) => [Math.max(0, min - (max - min) * 0.2 - 1), max + (max - min) * 0.1 + 1] },
  },
  series: [
    {},
    ...["speed", "batch"].map((layer) => ({
      stroke: color(layer),
      width: 2,
      fill: color(`${layer}-wash`),
      points: { show: false },
    })),
  ],
});

/** The total, divided between the layers. At a handoff the division jumps, and the total does not. */
export function Timeline({ samples }: { samples: Sample[] }) {
  const data = useMemo(
    (): uPlot.AlignedData => [
      samples.map(({ at }) => at / 1000),
      samples.map(total),
      samples.map(({ batch }) => batch),
    ],
    [samples],
  );
  const { host } = usePlot(look, data);
  const handoff = lastHandoff(samples);
  return (
    <Card
      title="Events by layer"
      aside={
        <div class="legend">
          <span class="key batch">Batch</span>
          <span class="key speed">Speed</span>
        </div>
      }
    >
      <div class="chart">
        <div class="plot short" ref={host} role="img" aria-label="Events in each layer since this page was opened" />
      </div>
      <footer>
        <span role="status">
          {handoff
            ? describe(...handoff)
            : "At the next run, the batch layer takes over what the speed layer holds. The total stays as it is."}
        </span>
      </footer>
    </Card>
  );
}

function describe(before: Sample, after: Sample): string {
  const change = total(after) - total(before);
  const sum =
    change === 0
      ? "The total held still."
      : change > 0
        ? `The total rose only by the ${counted(change, "event")} new since the reading before.`
        : `The total fell by ${exact(-change)}.`;
  return `Snapshot ${after.snapshot}, ${clock(after.at)}: the speed layer went from ${exact(before.speed)} events to ${exact(after.speed)}. ${sum}`;
}
