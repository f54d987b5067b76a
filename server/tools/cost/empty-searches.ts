import type { Catalog } from "../catalog/catalog.ts";
import type { Catalogs } from "../catalog/catalogs.ts";
import { oneLine } from "../../domain/declarations.ts";
import type { Caller } from "../../domain/people.ts";
import { MASK } from "../../domain/secrets.ts";
import { plural } from "../../domain/text.ts";
import { isJsonObject } from "../../domain/tools.ts";
import type { TracedCall, TraceFilter } from "../../domain/traces.ts";
import type { ToolSearch } from "../search/tool-search.ts";
import type { Traces } from "../../traces/traces.ts";
import { HOUR_MS } from "../../traces/usage.ts";
import { type Advice, type Fix, type FixMaker, withRules } from "./fixes.ts";
import type { WeighedServer } from "./weighed-server.ts";

const SEARCHES_READ_MAX = 200;
/** For each kind of lookup. A script's trace must be read whole to find its lookups. */
const SCRIPTS_READ_MAX = 25;
const QUERIES_TRIED_MAX = 100;
const QUERY_MAX_CHARS = 100;
/** No description can make a query such as `*` find anything. */
const HAS_WORD = /[\p{L}\p{N}]/u;
/** One miss is no pattern. */
const MISSES_MIN = 2;
const QUERIES_SHOWN_MAX = 5;
const SERVERS_OFFERED_MAX = 8;

export interface SearchAdviceParts {
  traces: Traces;
  catalogs: Catalogs;
  search: ToolSearch;
}

/** The caller's searches and lookups that still find nothing. Other people's queries are private. */
export async function emptySearchAdvice(
  parts: SearchAdviceParts,
  caller: Caller,
  { servers, fix }: { servers: readonly WeighedServer[]; fix: FixMaker },
  days: number,
): Promise<Advice[]> {
  const view = parts.catalogs.view(caller);
  const asked = Map.groupBy(await recentQueries(parts.traces, caller, view.catalog, days), (text) =>
    text.toLowerCase(),
  );
  const missed: { query: string; times: number }[] = [];
  for (const [query, { length: times }] of [...asked].slice(0, QUERIES_TRIED_MAX)) {
    if ((await parts.search.search(view.catalog.servers, query, { limit: 1 })).length === 0)
      missed.push({ query, times });
  }
  if (missed.length < MISSES_MIN && (missed[0]?.times ?? 0) < MISSES_MIN) return [];

  const running = servers.filter(({ gateway }) => gateway);
  const withHidden = running.map(({ reached: { name }, tools }) => ({
    name,
    tools: tools
      .filter(({ exposure }) => exposure.pi === "hidden" && exposure.gateway === "hidden")
      .map(({ tool }) => tool),
  }));
  const findable = running.filter(({ tools }) => tools.some(({ exposure }) => exposure.gateway !== "hidden"));
  const advice: Advice[] = [];
  for (const { query, times } of missed.sort((a, b) => b.times - a.times).slice(0, QUERIES_SHOWN_MAX)) {
    const [hit] = await parts.search.search(withHidden, query, { limit: 1 });
    const owner = hit && running.find(({ reached }) => reached.name === hit.tool.server);
    const fixes: Fix[] = [];
    let cause = "If a server can do this, those words in its description make it found.";
    if (hit && owner) {
      const { name, entry } = owner.reached;
      const tool = hit.tool.definition.name;
      const exposure = entry.exposure === "deferred" ? "deferred" : "codemode";
      cause = `It matches ${tool} of ${name}, which is hidden.`;
      const toolExposure = withRules(entry, [tool], exposure);
      fixes.push(await fix(owner, `Stop hiding ${tool}, so that agents can call it`, { toolExposure }));
    } else {
      for (const server of findable.slice(0, SERVERS_OFFERED_MAX)) {
        const { name, entry } = server.reached;
        const description = [entry.description?.trim(), query].filter(Boolean).join("; ");
        fixes.push(await fix(server, `Add these words to the description of ${name}`, { description }));
      }
    }
    const evidence = `Asked ${times === 1 ? "once" : plural(times, "time")} in the last ${days} days. ${cause}`;
    advice.push({
      id: `empty-search ${query}`,
      kind: "empty-search",
      title: `"${query}" found nothing`,
      evidence,
      fixes,
    });
  }
  return advice;
}

async function recentQueries(traces: Traces, caller: Caller, catalog: Catalog, days: number): Promise<string[]> {
  const since = Date.now() - days * 24 * HOUR_MS;
  const recent = async (filter: TraceFilter): ReturnType<Traces["list"]> =>
    (await traces.list({ ...filter, scopeId: caller.scopeId }, caller.person.id)).filter(
      ({ startedAt }) => startedAt >= since,
    );
  const searches = await recent({ kind: "search", outcome: "empty", limit: SEARCHES_READ_MAX });
  const queries = searches.map(({ preview = "" }) => preview);
  const scripts = await Promise.all(
    ["api", "searchTools"].map((text) => recent({ kind: "script", text, limit: SCRIPTS_READ_MAX })),
  );
  for (const id of new Set(scripts.flat().map((script) => script.id))) {
    const detail = (await traces.get(id))?.detail;
    // A loop in one script is one miss.
    if (detail && detail.replayOf === undefined)
      queries.push(...new Set(detail.calls.flatMap((call) => queriesOf(call, catalog))));
  }
  return queries
    .map(oneLine)
    .filter((query) => HAS_WORD.test(query) && query.length <= QUERY_MAX_CHARS && !query.includes(MASK));
}

/** `api()` always answers with some text, so all that it searched for is tried again. */
function queriesOf({ kind, name, outcome, args }: TracedCall, catalog: Catalog): string[] {
  const searched = name === "api" || (name === "searchTools" && outcome === "empty");
  if (kind !== "lookup" || !searched || !Array.isArray(args?.value)) return [];
  return args.value
    .flat()
    .map((topic: unknown) => (isJsonObject(topic) ? topic.query : topic))
    .filter((query) => typeof query === "string")
    .filter((query) => !catalog.findServer(query) && catalog.matches(query).length === 0);
}
