// SQL: the statement in the URL is the one that has been run.
import { useState } from "preact/hooks";
import { call } from "../api/client";
import { useOnce } from "../api/resource";
import type { Answer, Dataset, View } from "../api/types";
import { counted, exact } from "../format";
import type { PageProps } from "../page";
import { change, href } from "../route";
import { Card, Export, Heading } from "../ui/controls";
import { Icon } from "../ui/icon";
import { Badge, Empty, Loaded } from "../ui/states";
import { answerColumn, Table } from "../ui/table";
import { Editor } from "./editor";
import { dailyStatement, newestStatement, viewStatement } from "./examples";

export function SQL({ datasets, views, params }: PageProps) {
  const sql = params.get("q") ?? (views[0] ? viewStatement(views[0]) : datasets[0] ? newestStatement(datasets[0]) : "");
  const [draft, setDraft] = useState<{ of: string; text: string }>();
  const [runs, setRuns] = useState(0);
  const text = draft?.of === sql ? draft.text : sql;
  const result = useOnce(`${runs} ${sql}`, (signal) => call<Answer>("sql", { body: { sql }, signal }));
  const run = () => {
    setDraft(undefined);
    if (text === sql) setRuns(runs + 1);
    else if (text.trim()) change({ q: text });
  };
  return (
    <>
      <Heading title="SQL" about="One SELECT over a dataset. A view serves it wherever that gives the same answer." />
      <div class="split">
        <div class="stack">
          <section class="card" aria-label="Editor">
            <Editor
              text={text}
              position={text === sql ? result.problem?.position : undefined}
              onInput={(text) => setDraft({ of: sql, text })}
              onRun={run}
            />
            <footer>
              <span>
                <kbd>Ctrl</kbd> or <kbd>⌘</kbd> + <kbd>Enter</kbd> runs it
              </span>
              <button class="primary" disabled={!text.trim()} onClick={run}>
                <Icon name="play" />
                Run
              </button>
            </footer>
          </section>
          <Loaded resource={result}>{(answer) => <Result answer={answer} sql={sql} />}</Loaded>
        </div>
        <div class="stack">
          {datasets.map((dataset) => (
            <Schema
              key={dataset.name}
              dataset={dataset}
              views={views.filter((view) => view.dataset === dataset.name)}
            />
          ))}
        </div>
      </div>
    </>
  );
}

function Result({ answer: { rows, meta }, sql }: { answer: Answer; sql: string }) {
  return (
    <Card title={counted(rows.length, "row")} aside={<Export path="sql" body={{ sql }} name="result" />}>
      <p class="served">
        {meta.view ? (
          <Badge tone="good">Served by the view {meta.view}</Badge>
        ) : (
          <Badge tone="warn">Scanned {counted(meta.scan.events, "event")}</Badge>
        )}
        <span>
          {exact(Math.ceil(meta.elapsed_ms))} ms · snapshot {meta.snapshot}
        </span>
        {!meta.view && <span class="plan">{meta.plan}</span>}
      </p>
      {rows.length ? (
        <Table label="results" columns={meta.columns.map(answerColumn)} rows={rows} />
      ) : (
        <Empty title="No rows match" />
      )}
    </Card>
  );
}

function Schema({ dataset, views }: { dataset: Dataset; views: View[] }) {
  const columns = [
    { name: dataset.time.column, type: "timestamp" },
    ...dataset.fields,
    { name: "_extra", type: "string" },
  ];
  const examples = [
    ["Newest events", newestStatement(dataset)],
    ["Events a day", dailyStatement(dataset)],
    ...views.map((view) => [`From the view ${view.name}`, viewStatement(view)]),
  ];
  return (
    <Card title={dataset.name} aside={<span class="muted">dataset</span>}>
      <dl class="pairs schema">
        {columns.map(({ name, type }) => (
          <div key={name}>
            <dt>
              <code>{name}</code>
            </dt>
            <dd>{type}</dd>
          </div>
        ))}
      </dl>
      <ul class="examples" aria-label="Examples">
        {examples.map(([title, q]) => (
          <li key={title}>
            <a href={href("sql", { q })}>{title}</a>
          </li>
        ))}
      </ul>
    </Card>
  );
}
