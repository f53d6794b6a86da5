// What the console's charts share: uPlot's life cycle, colours and axes.
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { ThemeContext } from "../theme";

/** Gives a colour of the theme by its name. */
export type Palette = (name: string) => string;

export type Look = Omit<uPlot.Options, "width" | "height">;

const [minute, day] = [60, 86_400];

// For each width of a tick: its text, then what is added where a year, month, day, hour, minute or second begins.
const timeTicks = [
  [365 * day, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * day, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [day, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [minute, "{HH}:{mm}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
];

export function axes(color: Palette, label: (n: number) => string): uPlot.Axis[] {
  const axis = { stroke: color("muted"), font: "11px Inter, system-ui, sans-serif", ticks: { show: false } };
  return [
    { ...axis, grid: { show: false }, space: 76, size: 42, values: timeTicks },
    {
      ...axis,
      grid: { stroke: color("line"), width: 1 },
      space: 40,
      size: (_, labels: string[] | null) => 20 + 7 * Math.max(3, ...(labels ?? []).map((text) => text.length)),
      values: (_, ticks) => ticks.map(label),
    },
  ];
}

/** Keeps a chart the size of its `host`. It is built anew when `look` or the theme changes. */
export function usePlot(look: (color: Palette) => Look, data: uPlot.AlignedData) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const theme = useContext(ThemeContext);
  useLayoutEffect(() => {
    const element = host.current as HTMLElement;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const options = look((name) => getComputedStyle(element).getPropertyValue(`--${name}`));
    const drawn = new uPlot(
      { ...size(), padding: [12, 8, 0, 0], legend: { show: false }, ...options },
      undefined,
      element,
    );
    const sizes = new ResizeObserver(() => drawn.setSize(size()));
    sizes.observe(element);
    plot.current = drawn;
    return () => {
      sizes.disconnect();
      drawn.destroy();
    };
  }, [look, theme]);
  useLayoutEffect(() => plot.current?.setData(data), [data, look, theme]);
  return { host, plot };
}
