import type { ComponentChildren } from "preact";
import { datasetPath } from "../api/client";
import { useGet } from "../api/resource";
import type { Dataset, Definition, Described, Field, Stats, View } from "../api/types";
import { bytes, exact, percent } from "../format";
import { href } from "../route";
import { newestStatement, viewStatement } from "../sql/examples";
import { Card } from "../ui/controls";
import { Ago, Facts } from "../ui/facts";
import { Missing } from "../ui/states";
import { Table, type TableColumn } from "../ui/table";
import { datasetGraph, viewGraph } from "./graph";
import { Lineage } from "./lineage";

function Summary({
  item,
  links,
  facts,
}: {
  item: Described;
  links: Record<string, string>;
  facts: Record<string, ComponentChildren>;
}) {
  return (
    <Card
      title={item.name}
      aside={
        <div class="actions">
          {Object.entries(links).map(([text, link]) => (
            <a key={text} class="button" href={link}>
              {text}
            </a>
          ))}
        </div>
      }
    >
      {item.description && <p class="about">{item.description}</p>}
      <Facts of={{ Owner: item.owner, ...facts }} />
    </Card>
  );
}

const named: TableColumn<Described & { type: string }>[] = [
  { title: "Name", cell: ({ name }) => <strong>{name}</strong> },
  { title: "Type", cell: ({ type }) => <span class="muted">{type}</span> },
];

const descriptions = (items: Described[]): TableColumn<Described>[] =>
  items.some((item) => item.description)
    ? [{ title: "Description", wraps: true, cell: (item) => item.description }]
    : [];

export function DatasetDetails({ dataset, views }: { dataset: Dataset; views: View[] }) {
  const { name, batch_events: batch, speed_events: speed } = dataset;
  const { data: stats, problem } = useGet<Stats>(datasetPath(name, "/stats"), 30_000);
  const countsOf = (field: Field) => stats?.fields.find(({ name }) => name === field.name);
  const columns: TableColumn<Field>[] = [
    ...named,
    { title: "Path", cell: ({ path }) => <code>{path}</code> },
    {
      title: "Null",
      numeric: true,
      cell: (field) => (stats?.events ? percent((countsOf(field)?.nulls ?? 0) / stats.events) : "–"),
    },
    { title: "Misfits", numeric: true, cell: (field) => exact(countsOf(field)?.misfits) },
    { title: "Read by", cell: ({ views }) => views.join(", ") || "–" },
    ...descriptions(dataset.fields),
  ];
  return (
    <>
      <Missing parts={dataset.missing ?? (problem && [problem.message])} />
      <Summary
        item={dataset}
        links={{
          Pipeline: href("pipeline", { dataset: name }),
          "Read in SQL": href("sql", { q: newestStatement(dataset) }),
        }}
        facts={{
          Events: exact(batch === undefined ? undefined : batch + (speed ?? 0)),
          "Master data": stats ? bytes(stats.master.bytes) : "–",
          "First event": <Ago time={dataset.first_event_at} />,
          "Newest event": <Ago time={dataset.last_event_at} />,
          Schedule: <code>{dataset.schedule}</code>,
          "Events kept": dataset.retention.events,
          "Unique by": dataset.dedupe_by?.join(", "),
        }}
      />
      <Lineage columns={datasetGraph(dataset, views)} />
      <Card title="Fields">
        <Table label="fields" columns={columns} rows={dataset.fields} />
      </Card>
    </>
  );
}

export function ViewDetails({ view }: { view: View }) {
  const definitions = (title: string, rows: Definition[]) =>
    rows.length > 0 && (
      <Card title={title}>
        <Table<Definition>
          label={title.toLowerCase()}
          rows={rows}
          columns={[
            ...named,
            { title: "Definition", wraps: true, cell: ({ sql }) => <code>{sql}</code> },
            ...descriptions(rows),
          ]}
        />
      </Card>
    );
  return (
    <>
      <Summary
        item={view}
        links={{
          Explore: href("explore", { view: view.name }),
          "Read in SQL": href("sql", { q: viewStatement(view) }),
        }}
        facts={{
          Grain: view.grain,
          Rows: exact(view.rows),
          "Newest event": <Ago time={view.last_event_at} />,
          "Rows kept": view.retention,
          Where: view.where && <code>{view.where}</code>,
        }}
      />
      <Lineage columns={viewGraph(view)} />
      {definitions("Metrics", view.metrics)}
      {definitions("Dimensions", view.dimensions)}
    </>
  );
}
