import { createScratch } from "../support/scratch.ts";
import { startToolyard } from "../support/toolyard.ts";
import { madeUpCatalog, serveCatalog } from "./catalogs.ts";
import { leanClient } from "./lean-client.ts";
import { atLeast, atMost, check, interleaved, medianTime, table } from "./measure.ts";
import { loadSuite, piSearch, type SuiteServer } from "./search-quality.ts";

const QUERIES_A_ROUND = 20;

async function compare(catalog: SuiteServer[], queries: string[]) {
  const served = await serveCatalog(catalog);
  const scratch = createScratch({ mcpServers: served.mcpServers });
  const toolyard = await startToolyard(scratch);
  // Without a session, since a stateful search also waits for its client to list the tools again.
  const gateway = await leanClient(`${toolyard.url}/mcp`, { key: await toolyard.createKey(), stateless: true });
  const pis = piSearch(catalog);
  async function ours(query: string) {
    const text = await gateway.call("tool_search", { query });
    check(text.includes("inputSchema") && !text.includes("Not searched"), text.slice(-300));
  }
  for (const query of queries) await ours(query);
  const inTurn =
    (search: (query: string) => unknown, next = 0) =>
    () =>
      medianTime(QUERIES_A_ROUND, () => search(queries[next++ % queries.length]));
  const times = await interleaved({ pi: inTurn((query) => pis(query, 5)), toolyard: inTurn(ours) });
  gateway.close();
  await toolyard.stop();
  served.close();
  scratch.remove();
  return { ...times, tools: catalog.reduce((sum, { tools }) => sum + tools.length, 0).toLocaleString("en") };
}

/** With a suite's folder, its real catalog and queries take the place of the smaller made-up one. */
export async function benchSearch(suiteFolder?: string) {
  const row = table("Search", ["Catalog", "Pi in process, ms", "Toolyard through /mcp, ms", "Ratio", "Target"]);
  const suite = suiteFolder === undefined ? undefined : loadSuite(suiteFolder);
  const [usual, large] = [madeUpCatalog(58, 50), madeUpCatalog(200, 50)];
  const first = await (suite
    ? compare(
        suite.catalog,
        suite.queries.map(({ query }) => query),
      )
    : compare(usual.catalog, usual.queries));
  row(
    `${first.tools} tools (${suite?.name ?? "made up"})`,
    first.pi,
    first.toolyard,
    ...atLeast(first.pi / first.toolyard, 30),
  );
  const second = await compare(large.catalog, large.queries);
  row(
    `${second.tools} tools (made up)`,
    second.pi,
    second.toolyard,
    atLeast(second.pi / second.toolyard, 0)[0],
    atMost(second.toolyard, 5, " ms"),
  );
}
