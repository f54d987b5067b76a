// Prints the quality and speed of Toolyard's tool search beside Pi's. docs/search.md describes a suite folder.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { searchCatalog } from "@earendil-works/pi-codemode/discovery";
import { createMcpToolName, mcpNamespace, mcpServerSummary, normalizeMcpInputSchema } from "@earendil-works/pi-mcp";
import type { ToolDefinition } from "../../server/domain/tools.ts";
import { ToolSearch } from "../../server/tools/search/tool-search.ts";

const DEPTH = 5;
const WARM_UP_QUERIES = 3;
/** Pi cuts a server's description to this before it searches. */
const PI_SUMMARY_MAX_CHARS = 250;
const PARTS = ["all", "tuning", "held-out"];
const USAGE = `Usage: node tests/bench/search-quality.ts [--part ${PARTS.join("|")}] <suite folder>...`;

export interface SuiteServer {
  server: string;
  description?: string;
  tools: ToolDefinition[];
}

export interface SuiteQuery {
  query: string;
  /** Each as `server/tool`. */
  relevant: string[];
}

export interface Suite {
  name: string;
  catalog: SuiteServer[];
  queries: SuiteQuery[];
}

/** Answers with `server/tool` names, best first. */
type Ranker = (query: string, limit: number) => string[] | Promise<string[]>;

export function loadSuite(folder: string): Suite {
  const read = (file: string) => readFileSync(join(folder, file), "utf8");
  const lines = read("queries.jsonl")
    .split("\n")
    .filter((line) => line.trim());
  return {
    name: basename(resolve(folder)),
    catalog: JSON.parse(read("catalog.json")),
    queries: lines.map((line) => JSON.parse(line)),
  };
}

/** About two in five. The labels decide, so that a query and its translation fall on the same side. */
export function isHeldOut({ relevant }: SuiteQuery): boolean {
  return hash("sha256", relevant.toSorted().join("\n"), "buffer").readUInt32BE() % 5 < 2;
}

/** Pi's own ranker, over the catalog as Pi's MCP extension would present it. */
export function piSearch(catalog: SuiteServer[]): (query: string, limit: number) => string[] {
  const labels = new Map<string, string>();
  const namespaces = catalog.map(({ server, description }) => ({
    name: mcpNamespace(server),
    description: mcpServerSummary(description).slice(0, PI_SUMMARY_MAX_CHARS),
  }));
  const tools = catalog.flatMap(({ server, tools }) =>
    tools.map((tool) => {
      const name = createMcpToolName(server, tool.name, (candidate) => labels.has(candidate));
      labels.set(name, `${server}/${tool.name}`);
      const description =
        tool.description?.trim() || tool.annotations?.title || `MCP tool ${tool.name} from server ${server}`;
      return {
        name,
        namespace: mcpNamespace(server),
        description,
        inputSchema: normalizeMcpInputSchema(tool.inputSchema),
      };
    }),
  );
  return (query, limit) => searchCatalog({ tools, namespaces }, query, limit).map(({ name }) => labels.get(name)!);
}

export function toolyardSearch(catalog: SuiteServer[]): Ranker {
  const search = new ToolSearch();
  const servers = catalog.map(({ server, description, tools }) => ({
    name: server,
    description,
    tools: tools.map((definition) => ({ definition, label: `${server}/${definition.name}` })),
  }));
  return async (query, limit) => (await search.search(servers, query, { limit })).map(({ tool }) => tool.label);
}

async function measure(ranker: Ranker, queries: SuiteQuery[]) {
  for (let round = 0; round < WARM_UP_QUERIES; round++) await ranker("warm up", DEPTH);
  const ranks: number[] = [];
  const times: number[] = [];
  for (const { query, relevant } of queries) {
    const start = performance.now();
    const found = await ranker(query, DEPTH);
    times.push(performance.now() - start);
    ranks.push(found.findIndex((label) => relevant.includes(label)));
  }
  const hitsWithin = (depth: number) => (100 * ranks.filter((rank) => rank >= 0 && rank < depth).length) / ranks.length;
  const medianMs = times.sort((a, b) => a - b)[times.length >> 1] ?? NaN;
  return [hitsWithin(1).toFixed(1), hitsWithin(DEPTH).toFixed(1), medianMs.toFixed(2)];
}

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { part: { type: "string", default: "all" } },
  });
  if (positionals.length === 0 || !PARTS.includes(values.part)) {
    console.error(USAGE);
    process.exit(2);
  }
  const printRow = (cells: unknown[]) => console.log(`| ${cells.join(" | ")} |`);
  const heads = ["Suite", "Tools", "Queries", "hit@1", "hit@5", "Median ms", "Pi hit@1", "Pi hit@5", "Pi median ms"];
  printRow(heads);
  printRow(heads.map(() => "---"));
  for (const { name, catalog, queries } of positionals.map(loadSuite)) {
    const chosen = queries.filter(
      (query) => values.part === "all" || isHeldOut(query) === (values.part === "held-out"),
    );
    const ours = await measure(toolyardSearch(catalog), chosen);
    const pi = await measure(piSearch(catalog), chosen);
    printRow([name, catalog.flatMap(({ tools }) => tools).length, chosen.length, ...ours, ...pi]);
  }
}

if (import.meta.main) await main();
