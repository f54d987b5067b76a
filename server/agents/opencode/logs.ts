import { stat } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import { z } from "zod";
import { isJsonObject } from "../../domain/tools.ts";
import { parseLine } from "../kit/logs/line-reader.ts";
import type { LogFormat, LoggedWork } from "../kit/logs/log-format.ts";
import { AS_THE_MODEL_GOT_IT, loggedCall, resultOf } from "../kit/logs/logged-call.ts";
import { projectFiles, serversIn } from "../kit/logs/native-servers.ts";
import type { Machine } from "../kit/machine.ts";

/** A write goes to the write-ahead file beside the database. */
const DATABASE = /^opencode[^.]*\.db(?=$|-wal$)/;
/** Few enough that reading them does not hold up a call. */
const STEP_ROWS = 100;
/** A call that has not ended by then was lost in a crash. */
const WAIT_MAX_MS = 24 * 3_600_000;
/** Such an error may go on with what the person typed. */
const STOPPED = /^(?:Error: )?(?:The user |Tool execution (?:aborted|was interrupted))/;
/** OpenCode's own tools whose names could pass for a server's. */
const OWN_TOOLS = /^(?:[^_]+|apply_patch|plan_enter|plan_exit)$/;

const partCursor = z.object({
  /** The sizes and times of the two files. */
  stamp: z.string(),
  /** The last row that was read, and when it was made: once rows are deleted, new ones take their numbers. */
  row: z.number(),
  madeAt: z.number(),
  /** The rows of calls that had not ended. */
  waiting: z.array(z.number()),
});
const time = z.object({ start: z.int(), end: z.int() });
const endedCall = z.object({
  tool: z.string(),
  callID: z.string(),
  state: z.union([
    z.object({ status: z.literal("completed"), input: z.unknown(), output: z.string(), time }),
    z.object({ status: z.literal("error"), input: z.unknown(), error: z.string(), time }),
  ]),
});

interface PartRow {
  row: number;
  madeAt: number;
  session: string;
  folder: string;
  /** Null for a part that is no tool call. */
  call: string | null;
}

/** The database also holds OpenCode's sign-ins. Only these two tables are read, and of the parts only tool calls. */
const PARTS = `SELECT part.rowid AS row, part.time_created AS madeAt, session.id AS session, directory AS folder,
    CASE WHEN json_valid(data) AND data ->> 'type' = 'tool' THEN data END AS call
  FROM part JOIN session ON session.id = session_id`;
const LAST_READ = `SELECT rowid FROM part WHERE rowid <= ? AND time_created <= ? ORDER BY rowid DESC LIMIT 1`;

const prefixOf = (server: string): string => `${server.replace(/[^\w-]/g, "_")}_`;

function workOf({ tool: name, callID, state }: z.infer<typeof endedCall>, { folder, session }: PartRow): LoggedWork {
  const { start, end } = state.time;
  const isError = state.status === "error";
  const text = isError ? state.error : state.output;
  return loggedCall({
    ...{ at: start, key: callID, folder, session, name, args: state.input, durationMs: end - start },
    // Nothing but a known server's name tells an MCP tool from a plugin's.
    target: (servers) => (OWN_TOOLS.test(name) ? undefined : servers.split(name, prefixOf)),
    result: isError && STOPPED.test(text) ? undefined : resultOf(text, isError),
    notes: [AS_THE_MODEL_GOT_IT],
  });
}

const readParts: LogFormat["read"] = async ({ path, size, changedAt }, stored, { since, signal, onWork }) => {
  const ahead = await stat(`${path}-wal`).catch(() => undefined);
  // Opening the database makes an empty write-ahead file, which must not count as a change.
  const stamp = [size, changedAt, ...(ahead?.size ? [ahead.size, ahead.mtimeMs] : [])].join();
  const cursor = partCursor.safeParse(stored).data ?? { stamp: "", row: 2 ** 52, madeAt: since, waiting: [] };
  if (cursor.stamp === stamp) return stored;
  const database = new Sqlite(path, { readonly: true, timeout: 100 });
  try {
    const waiting = new Set<number>();
    const take = (rows: PartRow[]): Promise<void> =>
      onWork(
        rows.flatMap((part) => {
          const call = part.call === null ? null : parseLine(endedCall, part.call);
          if (call === undefined && part.madeAt > Date.now() - WAIT_MAX_MS) waiting.add(part.row);
          return call ? workOf(call, part) : [];
        }),
      );
    const one = database.prepare<[number], PartRow>(`${PARTS} WHERE part.rowid = ?`);
    await take(cursor.waiting.flatMap((row) => one.all(row)));
    const after = database.prepare<[number], PartRow>(`${PARTS} WHERE part.rowid > ? ORDER BY 1 LIMIT ${STEP_ROWS}`);
    let { madeAt } = cursor;
    let row = Number(database.prepare(LAST_READ).pluck().get(cursor.row, madeAt) ?? 0);
    for (let rows; (rows = after.all(row)).length > 0; await nextTurn(undefined, { signal })) {
      await take(rows);
      ({ row, madeAt } = rows.at(-1) as PartRow);
    }
    return { stamp, row, madeAt, waiting: [...waiting] };
  } finally {
    database.close();
  }
};

export function logFormat(machine: Machine): LogFormat {
  return {
    folders: async () => [{ path: machine.under("XDG_DATA_HOME", ".local/share", "opencode"), levels: [DATABASE] }],
    read: readParts,
    async entries(folder, ownFiles) {
      const names = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
      const lists = await serversIn([...ownFiles, ...projectFiles(folder, ...names)], "mcp");
      return lists.filter(isJsonObject).flatMap((mcp) => [mcp, mcp.servers]);
    },
  };
}
