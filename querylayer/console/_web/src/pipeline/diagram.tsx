// The way of an event, from the log to an answer, through both layers.
import type { ComponentChildren } from "preact";
import type { Dataset, Stats } from "../api/types";
import { bytes, compact, exact } from "../format";
import { Ago, Facts } from "../ui/facts";
import { rate, type Sample, total } from "./samples";

interface StageProps {
  name: string;
  title: string;
  figure: string;
  unit: string;
  facts: Record<string, ComponentChildren>;
  level?: number;
}

const Stage = ({ name, title, figure, unit, facts, level }: StageProps) => (
  <section class={`stage stage-${name}`} aria-label={title}>
    <h3>{title}</h3>
    <p>
      <span class="figure">{figure}</span> <span class="muted">{unit}</span>
    </p>
    {level !== undefined && (
      <div class="tank">
        <div style={{ width: `${100 * level}%` }} />
      </div>
    )}
    <Facts look="pairs" of={facts} />
  </section>
);

const Pipe = ({ name, flowing }: { name: string; flowing: boolean }) => (
  <div class={`pipe pipe-${name} ${flowing ? "flowing" : ""}`} />
);

function describeCut(cut: Dataset["cut"]): ComponentChildren {
  const ends = Object.entries(cut ?? {});
  if (ends.length < 2) return ends[0] ? `offset ${exact(ends[0][1])}` : "–";
  return (
    <span title={ends.map(([partition, offset]) => `${partition}: ${exact(offset)}`).join("\n")}>
      {ends.length} partitions
    </span>
  );
}

interface Props {
  dataset: Dataset;
  stats?: Stats;
  samples: Sample[];
  running: boolean;
}

export function Diagram({ dataset, stats, samples, running }: Props) {
  const now = dataset.speed_events === undefined ? undefined : samples.at(-1);
  const perSecond = now && rate(samples);
  const arriving = !!perSecond;
  // The tank has room for a minute's events, or for the most that it has been seen to hold.
  const capacity = Math.max(1, 60 * (perSecond ?? 0), ...samples.map(({ speed }) => speed));
  return (
    <div class="diagram">
      <Stage
        name="log"
        title="Log"
        figure={perSecond === undefined ? "–" : compact(perSecond < 10 ? perSecond : Math.round(perSecond))}
        unit="events/s"
        facts={{
          Source: dataset.sources.map(({ kind }) => (kind === "http" ? "HTTP" : "Kafka")).join(", "),
          "Newest event": <Ago time={dataset.last_event_at} />,
          Rejected: exact(dataset.rejected_events),
          Duplicates: exact(dataset.duplicate_events),
        }}
      />
      <Pipe name="index" flowing={arriving} />
      <Stage
        name="speed"
        title="Speed layer"
        figure={exact(dataset.speed_events)}
        unit="events past the cut"
        level={(now?.speed ?? 0) / capacity}
        facts={{ Lag: dataset.lag === undefined ? "–" : `${exact(dataset.lag)} offsets` }}
      />
      <Pipe name="fresh" flowing={arriving} />
      <Pipe name="archive" flowing={running} />
      <Stage
        name="master"
        title="Master data"
        figure={exact(stats?.master.rows)}
        unit="events"
        facts={{ Files: exact(stats?.master.files), Size: stats ? bytes(stats.master.bytes) : "–" }}
      />
      <Pipe name="compute" flowing={running} />
      <Stage
        name="snapshot"
        title="Snapshot"
        figure={dataset.snapshot ? `#${dataset.snapshot}` : "None"}
        unit=""
        facts={{ Made: <Ago time={dataset.snapshot_at} />, Cut: describeCut(dataset.cut) }}
      />
      <Pipe name="publish" flowing={running} />
      <Stage
        name="serving"
        title="Serving layer"
        figure={exact(dataset.batch_events)}
        unit="events"
        facts={{ Views: dataset.views.length, Size: bytes(dataset.view_bytes) }}
      />
      <Pipe name="settled" flowing={running} />
      <Stage
        name="answer"
        title="Queries"
        figure={exact(now && total(now))}
        unit="events"
        facts={{
          "From speed": exact(dataset.speed_events),
          "From batch": exact(dataset.batch_events),
        }}
      />
    </div>
  );
}
