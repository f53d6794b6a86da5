import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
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

/** How long ago a time was. It keeps counting when no replies arrive. */
export function Ago({ time }: { time?: string | null }) {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((n) => n + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  if (!time) return <>–</>;
  return (
    <time dateTime={time} title={clock(time)}>
      {relative(time)}
    </time>
  );
}
