// Catalog: a searchable list of datasets and views, beside the one that is picked.
import type { PageProps } from "../page";
import { change, href } from "../route";
import { Heading } from "../ui/controls";
import { Empty } from "../ui/states";
import { DatasetDetails, ViewDetails } from "./details";
import { search } from "./search";

export function Catalog({ datasets, views, params }: PageProps) {
  const q = params.get("q") ?? "";
  const entries = search({ datasets, views }, q);
  const picked = entries.find(({ kind, name }) => params.get(kind) === name) ?? entries[0];
  const dataset = picked?.kind === "dataset" && datasets.find(({ name }) => name === picked.name);
  const view = picked?.kind === "view" && views.find(({ name }) => name === picked.name);
  return (
    <>
      <Heading title="Catalog" about="What each dataset and view is, and where its values come from." />
      <div class="split list-first">
        <div class="stack">
          <input
            type="search"
            aria-label="Search the catalog"
            placeholder="Search names, owners, SQL…"
            value={q}
            onInput={(event) => change({ q: event.currentTarget.value }, "replace")}
          />
          <ul class="entries" aria-label="Datasets and views">
            {entries.map((entry) => (
              <li key={`${entry.kind} ${entry.name}`}>
                <a
                  href={href("catalog", { q, [entry.kind]: entry.name })}
                  aria-current={entry === picked ? "true" : undefined}
                >
                  <strong class="name">{entry.name}</strong> <small>{entry.kind}</small>
                  {entry.matches.length > 0 && <small class="matches">{entry.matches.join(", ")}</small>}
                </a>
              </li>
            ))}
          </ul>
        </div>
        <div class="stack" key={`${picked?.kind} ${picked?.name}`}>
          {dataset && <DatasetDetails dataset={dataset} views={views} />}
          {view && <ViewDetails view={view} />}
          {!picked && (
            <div class="card">
              <Empty title={q ? `Nothing matches “${q}”` : "There are no datasets"}>
                The catalog lists what millrace.yaml declares.
              </Empty>
            </div>
          )}
        </div>
      </div>
    </>
  );
}
