// The parts of the API's replies that the console reads.
import type { Value } from "./exact";

export type Row = Record<string, Value>;
export type Filter = Record<string, Value[]>;

export interface Column {
  name: string;
  type: string;
}

export interface Query {
  view: string;
  metrics?: string[];
  group_by?: string[];
  from?: string;
  to?: string;
  through?: string;
  granularity?: string;
  max_points?: number;
  timezone?: string;
  fill?: boolean;
  compare?: string;
  filter?: Filter;
  order_by?: string[];
  limit?: number;
  layer?: "batch" | "speed";
  allow_stale?: boolean;
}

export interface Answer {
  rows: Row[];
  meta: {
    snapshot: number;
    view?: string;
    plan?: string;
    from: string | null;
    to: string | null;
    granularity?: string;
    timezone: string;
    columns: Column[];
    total_rows: number;
    batch: { rows: number };
    speed: { rows: number };
    scan: { events: number };
    missing?: string[];
    elapsed_ms: number;
  };
}

export interface Described {
  name: string;
  description?: string;
  owner?: string;
}
export interface Source {
  kind: "http" | "kafka";
  path?: string;
  topic?: string;
}
export interface Definition extends Described {
  type: string;
  sql: string;
  fields: string[];
  lookups: string[];
}

export interface View extends Described {
  dataset: string;
  grain: string;
  where?: string;
  dimensions: Definition[];
  metrics: Definition[];
  fields: string[];
  lookups: string[];
  retention: string;
  rows: number | null;
  last_event_at: string | null;
}

export interface Field extends Described {
  type: string;
  path: string;
  views: string[];
}

/** The optional counts are left out while the speed layer cannot answer. */
export interface Dataset extends Described {
  sources: Source[];
  time: { column: string };
  fields: Field[];
  views: string[];
  schedule: string;
  dedupe_by?: string[];
  retention: { events: string; views: string };
  snapshot: number;
  snapshot_at: string | null;
  view_bytes: number;
  next_run: string | null;
  batch_events?: number;
  speed_events?: number;
  rejected_events?: number;
  duplicate_events?: number;
  first_event_at?: string | null;
  last_event_at?: string | null;
  cut?: Record<string, number> | null;
  lag?: number;
  missing?: string[];
}

export interface Stats {
  events: number;
  master: { files: number; bytes: number; rows: number };
  fields: { name: string; nulls: number; misfits: number }[];
}

export interface Run {
  id: string;
  state: "queued" | "running" | "succeeded" | "failed" | "canceled";
  trigger: string;
  queued_at: string;
  duration_ms?: number;
  snapshot?: number;
  days_planned: number;
  days_computed: number;
  events_read: number;
  error?: string;
}

export interface Reject {
  number: number;
  received_at: string;
  line?: number;
  field?: string;
  reason: string;
  replayed?: boolean;
  raw: string;
}

export interface Alert extends Described {
  kind: string;
  dataset: string;
  view?: string;
  condition: string;
  notify: string[] | null;
  state: "ok" | "firing" | "unknown";
  checked_at?: string;
  error?: string;
  undelivered: number;
  delivery_error?: string;
  firing: { group: Row | null; values: Row | null; since: string }[];
  history: { id: string; state: "firing" | "resolved"; group: Row | null; values: Row | null; at: string }[];
}
