// Lineage as columns of nodes, each of which names the nodes that it comes from.
import type { Dataset, View } from "../api/types";
import { href } from "../route";

export interface GraphNode {
  id: string;
  label: string;
  note: string;
  from: string[];
  link?: string;
}
export interface GraphColumn {
  title: string;
  nodes: GraphNode[];
}

const node = (note: string, label: string, from: string[] = [], link?: string): GraphNode => ({
  id: `${note} ${label}`,
  label,
  note,
  from,
  link,
});
const fieldIds = (names: string[]) => names.map((name) => `field ${name}`);

export function datasetGraph(dataset: Dataset, views: View[]): GraphColumn[] {
  const sources = dataset.sources.map(({ kind, path, topic }) => node(kind, topic ?? path ?? ""));
  const fields = [dataset.time.column, ...dataset.fields.map(({ name }) => name)];
  const readers = views.filter((view) => view.dataset === dataset.name);
  return [
    { title: "Sources", nodes: sources },
    {
      title: "Fields",
      nodes: fields.map((name) =>
        node(
          "field",
          name,
          sources.map(({ id }) => id),
        ),
      ),
    },
    {
      title: "Views",
      nodes: readers.map(({ name, fields }) => node("view", name, fieldIds(fields), href("catalog", { view: name }))),
    },
  ];
}

export function viewGraph(view: View): GraphColumn[] {
  const dataset = node("dataset", view.dataset, [], href("catalog", { dataset: view.dataset }));
  const outputs = (["dimension", "metric"] as const).flatMap((kind) =>
    view[`${kind}s`].map(({ name, fields, lookups }) =>
      node(kind, name, [...fieldIds(fields), ...lookups.map((lookup) => `lookup ${lookup}`)]),
    ),
  );
  return [
    { title: "Dataset", nodes: [dataset] },
    {
      title: "Reads",
      nodes: [
        ...view.fields.map((name) => node("field", name, [dataset.id])),
        ...view.lookups.map((name) => node("lookup", name)),
      ],
    },
    { title: "Gives", nodes: outputs },
  ];
}

/** A node, all that it comes from, and all that comes from it. */
export function related(columns: GraphColumn[], id: string): Set<string> {
  const nodes = columns.flatMap(({ nodes }) => nodes);
  const [upstream, downstream] = [new Set([id]), new Set([id])];
  for (const node of nodes) if (node.from.some((from) => downstream.has(from))) downstream.add(node.id);
  for (const node of nodes.toReversed()) if (upstream.has(node.id)) node.from.forEach((from) => upstream.add(from));
  return new Set([...upstream, ...downstream]);
}
