import type { Run } from "../api/types";
import { clock, duration, exact } from "../format";
import { Badge, Empty, type Tone } from "../ui/states";
import { Table, type TableColumn } from "../ui/table";

const tones: Record<Run["state"], Tone> = {
  queued: "plain",
  running: "busy",
  succeeded: "good",
  failed: "bad",
  canceled: "warn",
};

export const isUnderWay = ({ state }: Run) => state === "queued" || state === "running";

function Progress({ run }: { run: Run }) {
  const done = run.state === "succeeded";
  return (
    <span class="progress">
      <progress
        aria-label="Days computed"
        max={run.days_planned || 1}
        value={done ? run.days_planned || 1 : run.days_computed}
      />
      {exact(run.days_computed)} of {exact(run.days_planned)}
    </span>
  );
}

export function Runs({ runs, onCancel }: { runs: Run[]; onCancel: (run: Run) => void }) {
  if (!runs.length) return <Empty title="No runs yet">Until the first, the speed layer answers alone.</Empty>;
  const columns: TableColumn<Run>[] = [
    { title: "Queued", cell: (run) => clock(run.queued_at) },
    {
      title: "State",
      cell: (run) => (
        <span class="actions">
          <Badge tone={tones[run.state]}>{run.state}</Badge>
          {isUnderWay(run) && (
            <button class="quiet small" onClick={() => onCancel(run)}>
              Cancel
            </button>
          )}
        </span>
      ),
    },
    { title: "Trigger", cell: (run) => run.trigger },
    { title: "Days", cell: (run) => <Progress run={run} /> },
    { title: "Events read", numeric: true, cell: (run) => exact(run.events_read) },
    { title: "Took", numeric: true, cell: (run) => (isUnderWay(run) ? "–" : duration(run.duration_ms ?? 0)) },
    { title: "Snapshot", numeric: true, cell: (run) => run.snapshot || "–" },
  ];
  if (runs.some((run) => run.error)) columns.push({ title: "Error", wraps: true, cell: (run) => run.error });
  return <Table label="runs" columns={columns} rows={runs} />;
}
