import type { ComponentChildren } from "preact";
import { clock, relative } from "../format";

/** Labelled values. One that is undefined is left out. */
export const Facts = ({ look = "facts", of }: { look?: "facts" | "pairs"; of: Record<string, ComponentChildren> }) => (
  <dl class={look}>
    {Object.entries(of).map(
      ([label, value]) =>
        value !== undefined && (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

export const Ago = ({ time }: { time?: string | null }) =>
  time ? (
    <time dateTime={time} title={clock(time)}>
      {relative(time)}
    </time>
  ) : (
    <>–</>
  );
