import { hc } from "hono/client";
import type { Api } from "../../server/api/api.ts";
import { ToolyardError } from "../../server/domain/errors.ts";
import { isOpenPath } from "./paths.ts";
import { hasUnsavedChanges } from "./unsaved-changes.ts";

export const API_ROOT = "/api/v1";

/**
 * Fails with a `ToolyardError` when the backend is away. When the session is over it leaves for the sign-in page,
 * unless that would lose typed work.
 */
export async function panelFetch(input: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(input, init).catch((cause: unknown) => {
    throw new ToolyardError("server_down", "Toolyard is not answering. Check that it is running.", { cause });
  });
  if (response.status === 401 && !isOpenPath(location.pathname) && !hasUnsavedChanges()) {
    location.replace(`/signin?${new URLSearchParams({ next: location.pathname + location.search })}`);
  }
  return response;
}

export const api = hc<Api>(API_ROOT, { fetch: panelFetch });
export const scopeApi = api.scopes[":scope"];
export const serverApi = scopeApi.servers[":name"];

/** The body that a route answers with: `Answer<typeof api.keys.$get>`. */
export type Answer<Route extends (...args: never[]) => Promise<{ json(): Promise<unknown> }>> = Awaited<
  ReturnType<Awaited<ReturnType<Route>>["json"]>
>;
