import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { Card } from "../ui/controls";
import { type GraphColumn, type GraphNode, related } from "./graph";

/** Draws a graph. Each column spreads its nodes evenly, so the edges need no measuring. */
export function Lineage({ columns }: { columns: GraphColumn[] }) {
  const [traced, setTraced] = useState<string>();
  const lit = traced === undefined ? undefined : related(columns, traced);
  const shade = (...ids: string[]) => (!lit ? "" : ids.every((id) => lit.has(id)) ? "lit" : "dim");
  const middle = (nodes: GraphNode[], i: number) => (i + 0.5) / nodes.length;

  const edges = (left: GraphNode[], right: GraphNode[]) => (
    <svg viewBox="0 0 2 1" preserveAspectRatio="none" aria-hidden="true">
      {right.flatMap((to, j) =>
        left.map((from, i) => {
          const [start, end] = [middle(left, i), middle(right, j)];
          return (
            to.from.includes(from.id) && (
              <path key={`${i} ${j}`} class={shade(from.id, to.id)} d={`M0 ${start}C1 ${start} 1 ${end} 2 ${end}`} />
            )
          );
        }),
      )}
    </svg>
  );
  const box = ({ id, label, note, link }: GraphNode) => {
    const [trace, clear] = [() => setTraced(id), () => setTraced(undefined)];
    const props = {
      class: `node ${shade(id)}`,
      title: label,
      onMouseEnter: trace,
      onFocus: trace,
      onMouseLeave: clear,
      onBlur: clear,
    };
    const content = (
      <>
        <span class="name">{label}</span> <small>{note}</small>
      </>
    );
    return (
      <li key={id}>
        {link ? (
          <a {...props} href={link}>
            {content}
          </a>
        ) : (
          <span {...props} tabIndex={0}>
            {content}
          </span>
        )}
      </li>
    );
  };
  return (
    <Card title="Lineage" aside={<span class="muted">Point at a box to trace it</span>}>
      <div class="lineage">
        {columns.map(({ title, nodes }, i) => (
          <Fragment key={title}>
            {i > 0 && <div class="edges">{edges(columns[i - 1]?.nodes ?? [], nodes)}</div>}
            <ul aria-label={title}>{nodes.map(box)}</ul>
          </Fragment>
        ))}
      </div>
    </Card>
  );
}
