import { asToolyardError } from "../../domain/errors.ts";
import type { SearchHit, SearchOptions } from "../search/searchable.ts";
import type { Traces } from "../../traces/traces.ts";
import { untilAborted } from "../../upstream/pending-request.ts";
import { type CallOrigin, traceStart } from "./call-origin.ts";
import type { CatalogTool } from "./catalog.ts";
import type { Catalogs } from "./catalogs.ts";

export const SEARCH_DEFAULT_LIMIT = 5;
export const SEARCH_MAX_LIMIT = 50;

/** A search that an agent made, with a trace of its own. */
export async function tracedSearch(
  { catalogs, traces }: { catalogs: Catalogs; traces: Traces },
  origin: CallOrigin,
  query: string,
  options: SearchOptions,
): Promise<SearchHit<CatalogTool>[]> {
  const { caller, context } = origin;
  const trace = traces.begin(traceStart("search", origin));
  trace.detail.source = query;
  try {
    const hits = await untilAborted(catalogs.search(caller, query, options), context.signal);
    trace.detail.output = hits.map(({ tool }) => tool.gatewayName);
    trace.finish(hits.length > 0 ? "ok" : "empty");
    return hits;
  } catch (thrown) {
    const { code, message } = asToolyardError(thrown);
    trace.detail.failure = { code, message };
    trace.finish(code === "cancelled" ? "cancelled" : "error");
    throw thrown;
  }
}
