// Explore: a view's totals, chart, top lists and rows. One live stream brings
// the totals, and each of its answers has the other parts loaded again.
import { ask } from "../api/client";
import { approximate, isNumber, stringifyExact } from "../api/exact";
import { useLive, useLoad } from "../api/resource";
import type { Answer, Row, View } from "../api/types";
import { bucket, exact } from "../format";
import type { PageProps } from "../page";
import { change, href } from "../route";
import { Card, Export, Heading } from "../ui/controls";
import { Empty, Loaded, Missing, Pulse } from "../ui/states";
import { answerColumn, Cell, isNumeric, Table, type TableColumn } from "../ui/table";
import { Chart, Legend } from "./chart";
import { describeEarlier } from "./periods";
import { select, type Selection } from "./selection";
import { loadSeries, type Series } from "./series";
import { Filters, Toolbar } from "./toolbar";
import { TopList } from "./top-list";
import { Change, Totals } from "./totals";

export function Explore({ views, datasets, params }: PageProps) {
  const name = params.get("view");
  const view = name ? views.find((view) => view.name === name) : views[0];
  const selection =
    view &&
    select(
      view,
      params,
      datasets.find(({ name }) => name === view.dataset),
    );
  if (selection) return <Dashboard selection={selection} views={views} />;
  return name ? (
    <Empty title={`There is no view “${name}”`}>
      <a href={href("catalog")}>See the catalog</a>
    </Empty>
  ) : (
    <Empty title="There are no views">
      Declare one in millrace.yaml, or read the events with <a href={href("sql")}>SQL</a>.
    </Empty>
  );
}

function Dashboard({ selection, views }: { selection: Selection; views: View[] }) {
  const { view, metric } = selection;
  const totals = useLive(selection.totals);
  const series = useLoad(
    stringifyExact([selection.series, metric]),
    (signal) => loadSeries(selection.series, metric, (query) => ask(query, signal)),
    { every: 10_000, on: totals.at },
  );
  const quiet = !!totals.problem;
  const { compare, from, through } = selection.totals;
  const compared = !!compare;
  return (
    <>
      <Heading
        title={view.name}
        about={view.description ?? `A view of ${view.dataset}`}
        badge={<Pulse resource={totals} />}
      >
        <Toolbar selection={selection} views={views} />
      </Heading>
      <Filters selection={selection} />
      {compare && <p class="muted">Compared with {describeEarlier(compare, from, through)}.</p>}
      <Missing parts={totals.data?.meta.missing} />
      <Loaded resource={totals.data || totals.problem ? totals : { data: null }}>
        {(answer: Answer | null) => <Totals selection={selection} answer={answer ?? undefined} />}
      </Loaded>
      <Card
        title={`${metric.name} over time`}
        aside={series.data && <Legend series={series.data} compared={compared} />}
      >
        <div class="chart-frame">
          <Loaded resource={series} quiet={quiet}>
            {(data) =>
              isBlank(data) ? (
                <NothingToDraw selection={selection} />
              ) : (
                <Chart series={data} metric={metric} compared={compared} />
              )
            }
          </Loaded>
        </div>
        <footer>
          <code>{metric.sql}</code>
          {series.data && <span>{provenance(series.data.answer)}</span>}
        </footer>
      </Card>
      <div class="columns">
        {view.dimensions.map(({ name }) => (
          <TopList key={name} selection={selection} dimension={name} tick={totals.at} quiet={quiet} />
        ))}
      </div>
      <Card title="Rows" aside={<Export path="query" body={selection.series} name={view.name} />}>
        <Loaded resource={series} quiet>
          {({ answer }) =>
            answer.rows.length ? (
              <Table label="rows" columns={columnsOf(answer)} rows={answer.rows.toReversed()} />
            ) : (
              <Empty title="No rows" />
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

/** A count is 0 over no events, but the 0 of any other metric is worth drawing. */
const isBlank = ({ points, answer: { meta } }: Series) =>
  points.every(({ total, previous }) => !isNumber(total) && !isNumber(previous)) ||
  (meta.batch.rows + meta.speed.rows + meta.scan.events === 0 &&
    points.every(({ total, previous }) => !approximate(total) && !approximate(previous)));

function NothingToDraw({ selection: { metric, range } }: { selection: Selection }) {
  if (!isNumeric(metric.type))
    return <Empty title={`${metric.name} is not a number`}>Its values are in the rows below.</Empty>;
  return (
    <Empty title="Nothing in this range">
      {range === "all" ? (
        "Events show here as soon as they arrive."
      ) : (
        <button onClick={() => change({ range: "all", step: "" })}>Show all time</button>
      )}
    </Empty>
  );
}

const provenance = ({ meta }: Answer) =>
  `${meta.granularity} buckets · snapshot ${meta.snapshot} · ${exact(Math.ceil(meta.elapsed_ms))} ms`;

function columnsOf({ meta }: Answer): TableColumn<Row>[] {
  const names = new Set(meta.columns.map(({ name }) => name));
  return meta.columns.map((column) => {
    const { name } = column;
    const isRatio = name.endsWith("_change_ratio") && names.has(name.replace(/_ratio$/, ""));
    const cell = (row: Row) => {
      if (name === "time") return bucket(row.time as string);
      if (isRatio) return <Change ratio={row[name]} />;
      return isNumber(row[name]) ? exact(row[name]) : <Cell value={row[name]} />;
    };
    return { ...answerColumn(column), cell };
  });
}
