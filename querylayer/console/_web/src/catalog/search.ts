import type { Described } from "../api/types";
import type { Definitions } from "../page";

export interface Entry {
  kind: "dataset" | "view";
  name: string;
  /** Its fields, dimensions and metrics that the search matched. */
  matches: string[];
}

const textOf = (item: Described & { sql?: string }) =>
  [item.name, item.description, item.owner, item.sql].join(" ").toLowerCase();

/** The datasets and views in which every word occurs: in a name, a description, an owner or a definition. */
export function search({ datasets, views }: Definitions, text: string): Entry[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const find = (kind: Entry["kind"], item: Described, parts: Described[]): Entry[] => {
    const all = [item, ...parts].map(textOf).join(" ");
    const matches = parts.filter((part) => words.some((word) => textOf(part).includes(word))).map(({ name }) => name);
    return words.every((word) => all.includes(word)) ? [{ kind, name: item.name, matches }] : [];
  };
  return [
    ...datasets.flatMap((dataset) => find("dataset", dataset, dataset.fields)),
    ...views.flatMap((view) => find("view", view, [...view.dimensions, ...view.metrics])),
  ];
}
