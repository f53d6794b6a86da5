// The layers' counts over the time that the page has been open.
import type { Dataset } from "../api/types";

export interface Sample {
  at: number;
  snapshot: number;
  batch: number;
  speed: number;
}

const keptMs = 180_000;
const rateMs = 5000;

export const total = ({ batch, speed }: Sample) => batch + speed;

/** Both counts come from one reply, and so from one snapshot. */
export function record(
  samples: Sample[],
  { snapshot, batch_events: batch, speed_events: speed }: Dataset,
  at: number,
): Sample[] {
  if (batch === undefined || speed === undefined) return samples;
  return [...samples.filter((sample) => sample.at > at - keptMs), { at, snapshot, batch, speed }];
}

/** Events a second, over the last few seconds. */
export function rate(samples: Sample[]): number | undefined {
  const last = samples.at(-1);
  const first = last && (samples.findLast(({ at }) => at <= last.at - rateMs) ?? samples[0]);
  if (!first || !last || first.at === last.at) return undefined;
  return Math.max(0, (1000 * (total(last) - total(first))) / (last.at - first.at));
}

/** The samples on either side of the newest change of snapshot. */
export function lastHandoff(samples: Sample[]): [Sample, Sample] | undefined {
  const i = samples.findLastIndex(({ snapshot }) => snapshot !== samples.at(-1)?.snapshot);
  const [before, after] = [samples[i], samples[i + 1]];
  return before && after && [before, after];
}
