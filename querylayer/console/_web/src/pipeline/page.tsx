// Pipeline: where a dataset's events are right now, and the runs that move them.
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { call, datasetPath } from "../api/client";
import { useGet, useLoad } from "../api/resource";
import type { Dataset, Run, Stats } from "../api/types";
import type { PageProps } from "../page";
import { Card, Heading, useAction } from "../ui/controls";
import { WithDataset } from "../ui/dataset";
import { Ago } from "../ui/facts";
import { Icon } from "../ui/icon";
import { Failure, Loaded, Pulse } from "../ui/states";
import { Diagram } from "./diagram";
import { isUnderWay, Runs } from "./runs";
import { record, type Sample } from "./samples";
import { Timeline } from "./timeline";

export const Pipeline = (props: PageProps) => (
  <WithDataset {...props}>{({ name }, picker) => <Flow key={name} name={name} picker={picker} />}</WithDataset>
);

function Flow({ name, picker }: { name: string; picker: ComponentChildren }) {
  const seen = useRef<Sample[]>([]);
  const status = useLoad(
    name,
    async (signal) => {
      const dataset = await call<Dataset>(datasetPath(name), { signal });
      seen.current = record(seen.current, dataset, Date.now());
      return { dataset, samples: seen.current };
    },
    { every: 0 },
  );
  const dataset = status.data?.dataset;
  const [requests, setRequests] = useState(0);
  const runs = useGet<{ runs: Run[] }>(datasetPath(name, "/runs?limit=20"), 1000, requests);
  const stats = useGet<Stats>(datasetPath(name, "/stats"), 30_000, dataset?.snapshot);
  const { busy, problem, act } = useAction();
  const request = (path: string, method: string, body?: object) =>
    act(() => call(datasetPath(name, path), { method, body }).finally(() => setRequests((n) => n + 1)));
  const running = !!busy || !!runs.data?.runs.some(isUnderWay);
  return (
    <>
      <Heading
        title="Pipeline"
        about="An event counts at once in the speed layer, until a batch run takes it over."
        badge={<Pulse resource={status} />}
      >
        {picker}
        <button disabled={busy} onClick={() => request("/runs", "POST", { full: true })}>
          Recompute all days
        </button>
        <button class="primary" disabled={busy} onClick={() => request("/runs", "POST", {})}>
          <Icon name="play" />
          Start a run
        </button>
      </Heading>
      {problem && <Failure problem={problem} />}
      <Loaded resource={status}>
        {({ dataset, samples }) => (
          <>
            <Diagram dataset={dataset} stats={stats.data} samples={samples} running={running} />
            <Timeline samples={samples} />
          </>
        )}
      </Loaded>
      <Card
        title="Runs"
        aside={
          dataset && (
            <span class="muted">
              {dataset.next_run ? (
                <>
                  Next on the schedule: <Ago time={dataset.next_run} />
                </>
              ) : (
                "On request only"
              )}
            </span>
          )
        }
      >
        <Loaded resource={runs} quiet={!!status.problem}>
          {({ runs }) => <Runs runs={runs} onCancel={({ id }) => request(`/runs/${id}`, "DELETE")} />}
        </Loaded>
      </Card>
    </>
  );
}
