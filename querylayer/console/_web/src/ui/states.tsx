// What is shown in place of data, or beside it: loading, empty, failed, stale and live.
import type { ComponentChildren } from "preact";
import type { Problem } from "../api/client";
import type { Resource } from "../api/resource";
import { clock } from "../format";

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <strong>{title}</strong>
    {children && <p>{children}</p>}
  </div>
);

export const Failure = ({ problem }: { problem: Problem }) => (
  <p class="notice bad" role="alert">
    {problem.message}
  </p>
);

/** Says what the server had to leave out. */
export const Missing = ({ parts }: { parts?: string[] }) =>
  parts?.length ? (
    <p class="notice warn" role="status">
      <strong>Incomplete.</strong> {parts.join("; ")}
    </p>
  ) : null;

interface LoadedProps<T> {
  resource: Resource<T>;
  /** Leaves it to another part of the page to give the problem's cause. */
  quiet?: boolean;
  children: (data: T) => ComponentChildren;
}

export function Loaded<T>({ resource: { data, problem, at }, quiet, children }: LoadedProps<T>) {
  if (data === undefined) {
    if (!problem) return <div class="skeleton" role="status" aria-label="Loading" />;
    return quiet ? <Empty title="Not available" /> : <Failure problem={problem} />;
  }
  return (
    <>
      {problem && !quiet && (
        <p class="notice warn" role="status">
          <strong>Stale since {clock(at ?? 0)}.</strong> {problem.message}
        </p>
      )}
      <div class={problem ? "loaded stale" : "loaded"}>{children(data)}</div>
    </>
  );
}

export type Tone = "good" | "warn" | "bad" | "busy" | "plain";

export const Badge = ({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export function Pulse({ resource: { data, problem } }: { resource: Resource<unknown> }) {
  if (problem) return <Badge tone={data ? "warn" : "bad"}>{data ? "Stale" : "Failed"}</Badge>;
  return data ? <span class="badge good live">Live</span> : <Badge>Connecting</Badge>;
}
