// Rejects: the events that did not fit their dataset, each with its reason and its bytes.
import type { ComponentChildren } from "preact";
import { datasetPath } from "../api/client";
import { useGet } from "../api/resource";
import type { Reject } from "../api/types";
import { clock } from "../format";
import type { PageProps } from "../page";
import { href } from "../route";
import { Heading } from "../ui/controls";
import { WithDataset } from "../ui/dataset";
import { Badge, Empty, Loaded, Pulse } from "../ui/states";

export const Rejects = (props: PageProps) => (
  <WithDataset {...props}>
    {({ name }, picker) => <List dataset={name} before={props.params.get("before")} picker={picker} />}
  </WithDataset>
);

function List({ dataset, before, picker }: { dataset: string; before: string | null; picker: ComponentChildren }) {
  const search = new URLSearchParams({ limit: "25", ...(before && { before }) });
  const page = useGet<{ rejects: Reject[]; next: string | null }>(datasetPath(dataset, `/rejects?${search}`), 3000);
  const older = page.data?.next && new URLSearchParams(page.data.next.split("?")[1]).get("before");
  return (
    <>
      <Heading
        title="Rejects"
        about="Events that did not fit. They count nowhere, and are kept so that they can be replayed."
        badge={<Pulse resource={page} />}
      >
        {picker}
      </Heading>
      <Loaded resource={page}>
        {({ rejects }) => (
          <div class="card">
            {rejects.length ? (
              <ol class="rejects" aria-label="Rejects">
                {rejects.map((reject) => (
                  <Item key={reject.number} reject={reject} />
                ))}
              </ol>
            ) : (
              <Empty title={before ? "No older rejects" : "No rejects"}>
                Bad events from Kafka, or sent with <code>on_error=skip</code>, show here.
              </Empty>
            )}
          </div>
        )}
      </Loaded>
      <div class="actions">
        {before && (
          <a class="button" href={href("rejects", { dataset })}>
            Newest
          </a>
        )}
        {older && (
          <a class="button" href={href("rejects", { dataset, before: older })}>
            Older
          </a>
        )}
      </div>
    </>
  );
}

const Item = ({ reject }: { reject: Reject }) => (
  <li>
    <div class="reason">
      {reject.field && <Badge tone="bad">{reject.field}</Badge>}
      {reject.replayed && <Badge tone="good">replayed</Badge>}
      <span>{reject.reason}</span>
      <small>
        #{reject.number} · {clock(reject.received_at)}
      </small>
    </div>
    <pre>{reject.raw}</pre>
  </li>
);
