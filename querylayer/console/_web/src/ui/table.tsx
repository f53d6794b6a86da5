import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Value } from "../api/exact";
import type { Column, Row } from "../api/types";
import { exact, plain } from "../format";

export interface TableColumn<T> {
  title: string;
  numeric?: boolean;
  wraps?: boolean;
  cell: (row: T) => ComponentChildren;
}

const pageSize = 100;

export function Table<T>({ label, columns, rows }: { label: string; columns: TableColumn<T>[]; rows: T[] }) {
  const [shown, setShown] = useState(pageSize);
  const look = (column: TableColumn<T>) => (column.numeric ? "numeric" : column.wraps ? "wraps" : undefined);
  return (
    <div class="scroller" tabIndex={0} role="group" aria-label={`Table of ${label}`}>
      <table>
        <thead>
          <tr>
            {columns.map((column, i) => (
              <th key={i} scope="col" class={look(column)}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row, r) => (
            <tr key={r}>
              {columns.map((column, i) => (
                <td key={i} class={look(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <button class="more" onClick={() => setShown(shown * 3)}>
          Show more: {exact(rows.length - shown)} to go
        </button>
      )}
    </div>
  );
}

/** A value as text, in which null and the empty string stand apart from any other. */
export function Cell({ value = null }: { value?: Value }) {
  if (value === null || value === "") return <i class="muted">{value === null ? "null" : "empty"}</i>;
  return <>{plain(value)}</>;
}

export const isNumeric = (type: string) => /^(int|hugeint|float|decimal\(.*\))$/.test(type);

export const answerColumn = ({ name, type }: Column): TableColumn<Row> => ({
  title: name,
  numeric: isNumeric(type),
  cell: (row) => <Cell value={row[name]} />,
});
