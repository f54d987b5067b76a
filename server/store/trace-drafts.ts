import { parseJson } from "../domain/json.ts";
import type { StoredTrace, TraceDetail, TracedCall, TraceListItem, Usage } from "../domain/traces.ts";
import type { Cipher } from "./cipher.ts";
import type { Database, Tables } from "./database.ts";
import type { TraceRow } from "./trace-columns.ts";
import { TRACE_DIALECTS, type TraceDialect } from "./trace-dialects.ts";
import { TraceWrites } from "./trace-writes.ts";

const FIRST_CALL_PART = 2;

/** What a list needs of a running trace. */
export interface DraftHead {
  item: TraceListItem;
  terms: string;
}

export interface DraftChange {
  traceId: number;
  /** The parts that changed, by their place in `draftParts`. */
  parts: [place: number, json: string][];
}

/** A running trace is stored in parts, so that a new call does not write all the earlier ones again. */
export function draftParts(head: DraftHead, { calls, ...script }: TraceDetail): string[] {
  return [head, script, ...calls].map((part) => JSON.stringify(part));
}

/**
 * The traces that are still running, as far as they have come. A later call may show a literal of the source to be a
 * credential, and the database's files outlast a row, so the parts that hold the source are encrypted.
 */
export class TraceDrafts {
  readonly #database: Database;
  readonly #cipher: Cipher;
  readonly #dialect: TraceDialect;
  readonly #process: number;

  constructor(database: Database, cipher: Cipher, process: number) {
    this.#cipher = cipher;
    this.#database = database;
    this.#dialect = TRACE_DIALECTS[database.provider];
    this.#process = process;
  }

  write(changes: readonly DraftChange[]): Promise<void> {
    const process = this.#process;
    const rows = changes.flatMap(({ traceId, parts }) =>
      parts.map(([part, json]) => ({
        traceId,
        part,
        process,
        json: part < FIRST_CALL_PART ? this.#cipher.seal(json) : json,
      })),
    );
    return this.#database.transaction(async (tables) => {
      await this.#dialect.putDrafts(tables, rows);
      await new TraceWrites(tables, this.#dialect).removeInterrupted(changes.map(({ traceId }) => traceId));
    });
  }

  /** Those of other processes. */
  async heads(): Promise<(DraftHead & { process: number })[]> {
    const rows = await this.#database.run(({ traceDraft }) =>
      traceDraft.findMany({ where: { part: 0, process: { not: this.#process } } }),
    );
    return rows.map(({ process, json }) => ({ ...(JSON.parse(this.#cipher.open(json)) as DraftHead), process }));
  }

  get(traceId: number): Promise<StoredTrace | undefined> {
    return this.#database.run((tables) => read(tables, this.#cipher, traceId));
  }

  /** If that process is gone, stores what `end` makes of each of its drafts, and resolves to true. */
  endAbandoned(process: number, end: (draft: StoredTrace) => { row: TraceRow; usage: Usage[] }): Promise<boolean> {
    return this.#database.transaction(async (tables) => {
      if (!(await this.#dialect.claimDrafts(tables, process))) return false;
      const writes = new TraceWrites(tables, this.#dialect);
      for (const { traceId } of await tables.traceDraft.findMany({
        where: { part: 0, process },
        select: { traceId: true },
      })) {
        const draft = await read(tables, this.#cipher, Number(traceId));
        const ended = draft && end(draft);
        if (ended) await writes.add([ended.row], ended.usage);
      }
      await tables.traceDraft.deleteMany({ where: { process } });
      return true;
    });
  }
}

async function read({ traceDraft }: Tables, cipher: Cipher, traceId: number): Promise<StoredTrace | undefined> {
  const rows = await traceDraft.findMany({ where: { traceId }, orderBy: { part: "asc" } });
  const [head, script] = [0, 1]
    .map((place) => rows.find(({ part }) => part === place))
    .map((row) => row && cipher.open<string>(row.json));
  if (!head) return undefined;
  const calls = rows.filter(({ part }) => part >= FIRST_CALL_PART).map(({ json }) => parseJson<TracedCall>(json));
  return { item: (JSON.parse(head) as DraftHead).item, detail: { ...parseJson<object>(script ?? "{}"), calls } };
}
