import { hasPostgresql, startPostgresql, TEST_SECRET } from "../support/postgresql.ts";
import { createScratch } from "../support/scratch.ts";
import { startToolyard } from "../support/toolyard.ts";
import { madeUpCatalog } from "./catalogs.ts";
import { seedHistory } from "./made-up-history.ts";
import { atMost, check, medianTime, table } from "./measure.ts";

const SIZE = { people: 200, traces: 1_000_000 };
const { catalog } = madeUpCatalog(200, 50);
const [{ server, tools }] = catalog;

/** Each with whether it finds anything. */
const FILTERS: [filter: string, finds: boolean][] = [
  ["", true],
  ["before=OLD", true],
  ["before=OLD&outcome=error", true],
  ["outcome=error", true],
  [`server=${server}`, true],
  [`tool=${tools[0].name}&client=pi&outcome=error`, true],
  ["kind=script", true],
  ["kind=script&client=cursor", false],
  ["text=order777", true],
  ["text=order1", true],
  ["text=o", true],
  ["text=ord", true],
  ["text=order", true],
  ["text=record", true],
  ["text=record page cont", true],
  [`text=order&server=${server}&outcome=error`, true],
  ["text=legacy", true],
  ["text=account page", true],
  ["text=voucher", false],
  ["text=cons&client=cursor", false],
  ["text=ordinary", false],
];

async function timeFilters(databaseUrl?: string) {
  const scratch = createScratch();
  await seedHistory({ home: scratch.toolyardHome, databaseUrl, secret: TEST_SECRET }, catalog, SIZE);
  const env = { TOOLYARD_SECRET: TEST_SECRET, ...(databaseUrl && { TOOLYARD_DATABASE_URL: databaseUrl }) };
  const toolyard = await startToolyard(scratch, { env });
  const [old] = (await toolyard.api.get("/traces?text=order1001 page")).traces;
  const times = [];
  for (const [filter, finds] of FILTERS)
    times.push(
      await medianTime(7, async () =>
        check((await toolyard.api.get(`/traces?${filter.replace("OLD", old.id)}`)).traces.length > 0 === finds, filter),
      ),
    );
  await toolyard.stop();
  scratch.remove();
  return times;
}

export async function benchTraceFilters() {
  const columns = new Map([["SQLite, ms", await timeFilters()]]);
  if (hasPostgresql) {
    const postgresql = await startPostgresql();
    columns.set("PostgreSQL, ms", await timeFilters(await postgresql.createDatabase()).finally(postgresql.remove));
  }
  const row = table("A million traces", ["Filter", ...columns.keys(), "Target"]);
  for (const [at, [filter]] of FILTERS.entries()) {
    const times = [...columns.values()].map((column) => column[at]);
    const shown = filter.replace("OLD", "…").replace(server, "…").replace(tools[0].name, "…");
    row(shown ? `\`${shown}\`` : "None", ...times, atMost(Math.max(...times), 100, " ms"));
  }
}
