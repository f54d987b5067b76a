import type { ReactNode } from "react";

export interface Column<Row> {
  header: string;
  cell(row: Row): ReactNode;
  /** `main` takes the spare room and may truncate. `actions` hides its header and takes the least room. */
  kind?: "main" | "number" | "actions";
  /** Left out on a phone. */
  optional?: boolean;
}

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  rowKey(row: Row): string | number;
  columns: readonly Column<Row>[];
}

/** A link with the class `row-link` makes its whole row clickable. */
export function Table<Row>({ label, rows, rowKey, columns }: TableProps<Row>): ReactNode {
  const look = ({ kind, optional }: Column<Row>): string => `${kind ?? ""} ${optional ? "wide-only" : ""}`;
  return (
    <div className="card table-frame">
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.header} scope="col" className={look(column)}>
                <span className={column.kind === "actions" ? "visually-hidden" : undefined}>{column.header}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map((column) => (
                <td key={column.header} className={look(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
