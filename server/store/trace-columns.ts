import type { TraceListItem } from "../domain/traces.ts";
import { prepared, type Tables } from "./database.ts";

export interface TraceRow {
  item: TraceListItem;
  /** Words and filter terms, with spaces between them. */
  terms: string;
  detailJson: string;
  /** About the space that it takes, indexes included. */
  bytes: number;
}

type Value = string | number | null;

/** The columns of Trace, with their types on PostgreSQL: those that a busy client's traces share, then the rest. */
const SHARED = {
  ...{ userId: "TEXT", scopeId: "TEXT", kind: "TEXT", outcome: "TEXT", client: "TEXT" },
  ...{ folder: "TEXT", session: "TEXT", keyLabel: "TEXT" },
  ...{ tools: "TEXT", calls: "INT", failedCalls: "INT", problem: "TEXT" },
};
const OWN = { id: "BIGINT", startedAt: "BIGINT", durationMs: "FLOAT8", preview: "TEXT", bytes: "INT", detail: "TEXT" };
export const TRACE_COLUMNS = Object.entries({ ...SHARED, ...OWN });
export const INTO_TRACE = `INTO "Trace" (${TRACE_COLUMNS.map(([name]) => `"${name}"`).join(", ")})`;

/** The `tools` column lists names, after one object that names the saved script if there is one. */
export function readToolsColumn(json: string): Pick<TraceListItem, "script" | "tools"> {
  const [first, ...rest] = JSON.parse(json) as [(string | { script: string })?, ...string[]];
  if (typeof first === "object") return { script: first.script, tools: rest };
  return { tools: first === undefined ? [] : [first, ...rest] };
}

function sharedValues({ item }: TraceRow): Value[] {
  const { userId, scopeId, kind, outcome, client, folder = null, session = null, calls, failedCalls } = item;
  const { keyLabel = null, problem = null } = item;
  const tools = JSON.stringify(item.script ? [{ script: item.script }, ...item.tools] : item.tools);
  return [userId, scopeId, kind, outcome, client, folder, session, keyLabel, tools, calls, failedCalls, problem];
}

function addOwnValues(values: Value[], { item, bytes, detailJson }: TraceRow): Value[] {
  values.push(item.id, item.startedAt, item.durationMs, item.preview ?? null, bytes, detailJson);
  return values;
}

export const valuesOf = (row: TraceRow): Value[] => addOwnValues(sharedValues(row), row);

function areAlike(one: TraceListItem, other: TraceListItem): boolean {
  return (
    one.userId === other.userId &&
    one.scopeId === other.scopeId &&
    one.kind === other.kind &&
    one.outcome === other.outcome &&
    one.client === other.client &&
    one.folder === other.folder &&
    one.session === other.session &&
    one.keyLabel === other.keyLabel &&
    one.script === other.script &&
    one.calls === other.calls &&
    one.failedCalls === other.failedCalls &&
    one.problem === other.problem &&
    one.tools.length === other.tools.length &&
    one.tools.every((name, at) => name === other.tools[at])
  );
}

const RUN_MAX_ROWS = 25;
const marks = (columns: object): string => Object.keys(columns).fill("?").join(", ");
/** By the number of rows, less one. */
const RUN_INSERTS = Array.from(
  { length: RUN_MAX_ROWS },
  (_, more) =>
    `INSERT OR IGNORE ${INTO_TRACE} SELECT ${marks(SHARED)}, * FROM (VALUES ${`(${marks(OWN)}), `.repeat(more)}(${marks(OWN)}))`,
);

/**
 * Takes rows in order of id, and returns those that were new. Handing values to SQLite costs as much as storing them,
 * so a run of like rows hands over the shared ones once.
 */
export function insertIntoSqlite(tables: Tables, rows: readonly TraceRow[]): TraceRow[] {
  const highest = Number(prepared(tables, `SELECT max("id") FROM "Trace"`).pluck().get());
  const stored = prepared(tables, `SELECT 1 FROM "Trace" WHERE "id" = ?`);
  const added = rows.filter(
    ({ item: { id } }, at) => id !== rows[at - 1]?.item.id && (id > highest || !stored.get(id)),
  );
  for (let at = 0, first; (first = added[at]);) {
    const values = sharedValues(first);
    let count = 0;
    for (let row; count < RUN_MAX_ROWS && (row = added[at]) && areAlike(first.item, row.item); at++, count++)
      addOwnValues(values, row);
    prepared(tables, RUN_INSERTS[count - 1] as string).run(...values);
  }
  return added;
}
