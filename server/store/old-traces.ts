import type { TraceDetail, TraceListItem } from "../domain/traces.ts";
import type { Database, Tables } from "./database.ts";
import { TRACE_DIALECTS } from "./trace-dialects.ts";
import { traceRow, TraceWrites } from "./trace-writes.ts";

const STEP_PAYLOADS = 1000;
const STEP_BYTES = 4 * 1024 * 1024;

/**
 * Finishes the migration `trace-rows`, which SQL alone cannot, since each trace's terms are worked out again.
 * Every step commits, so that it needs little room and goes on after a kill.
 */
export async function moveOldTraces(database: Database): Promise<void> {
  while (await database.transaction((tables) => moveSome(tables, database.provider)));
}

/** True when more may remain. */
async function moveSome(tables: Tables, provider: Database["provider"]): Promise<boolean> {
  if (provider === "postgresql") {
    // Replicas that start together take turns, and one of them drops the tables.
    await tables.$executeRaw`SELECT pg_advisory_xact_lock(hashtextextended('migrations', 0))`;
    const found = await tables.$queryRaw<unknown[]>`
      SELECT 1 AS found FROM pg_tables WHERE tablename = 'OldTrace' AND schemaname = current_schema()`;
    if (found.length === 0) return false;
  }
  const sizes = await tables.$queryRaw<{ id: bigint; bytes: number }[]>`
    SELECT "id", "bytes" FROM "OldTracePayload" ORDER BY "id" LIMIT ${STEP_PAYLOADS}`;
  let bytes = 0;
  const last = (sizes.find((size) => (bytes += Number(size.bytes)) >= STEP_BYTES) ?? sizes.at(-1))?.id;
  if (last === undefined) {
    for (const table of ["OldTrace", "OldTracePayload"]) await tables.$executeRawUnsafe(`DROP TABLE "${table}"`);
    return false;
  }
  const payloads = await tables.$queryRaw<{ id: bigint; details: string }[]>`
    SELECT "id", "details" FROM "OldTracePayload" WHERE "id" <= ${last}`;
  const lines = new Map(payloads.map(({ id, details }) => [id, details.split("\n")]));
  const traces = await tables.$queryRaw<{ item: string; payloadId: bigint; slot: number }[]>`
    SELECT "item", "payloadId", "slot" FROM "OldTrace" WHERE "payloadId" <= ${last}`;
  const rows = traces.map(({ item, payloadId, slot }) => {
    const detailJson = lines.get(payloadId)?.[Number(slot)] ?? '{"calls":[]}';
    return traceRow(JSON.parse(item) as TraceListItem, JSON.parse(detailJson) as TraceDetail, detailJson);
  });
  await tables.$executeRaw`DELETE FROM "OldTrace" WHERE "payloadId" <= ${last}`;
  await tables.$executeRaw`DELETE FROM "OldTracePayload" WHERE "id" <= ${last}`;
  await new TraceWrites(tables, TRACE_DIALECTS[provider]).add(rows.sort((a, b) => a.item.id - b.item.id));
  return true;
}
