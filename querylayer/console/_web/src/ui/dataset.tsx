import type { ComponentChildren } from "preact";
import type { Dataset } from "../api/types";
import type { PageProps } from "../page";
import { change, href } from "../route";
import { Select } from "./controls";
import { Empty } from "./states";

interface Props extends PageProps {
  children: (dataset: Dataset, picker: ComponentChildren) => ComponentChildren;
}

/** For a page about one dataset: the one that the URL names, or else the first. */
export function WithDataset({ datasets, params, children }: Props) {
  const name = params.get("dataset");
  const dataset = name ? datasets.find((dataset) => dataset.name === name) : datasets[0];
  if (!dataset) {
    return (
      <Empty title={name ? `There is no dataset “${name}”` : "There are no datasets"}>
        <a href={href("catalog")}>See the catalog</a>
      </Empty>
    );
  }
  const picker = (
    <Select
      label="Dataset"
      value={dataset.name}
      options={datasets.map(({ name }) => name)}
      onChange={(dataset) => change({ dataset, before: "" })}
    />
  );
  return <>{children(dataset, picker)}</>;
}
