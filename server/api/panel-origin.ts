import type { Context } from "hono";
import type { CallOrigin } from "../tools/catalog/call-origin.ts";
import type { ApiEnv } from "./access.ts";
import type { Services } from "./services.ts";

const CLIENT_NAMES = { browser: "Toolyard panel", local: "toolyard command" };

/** Runs a call, a script or a search for an API request. Closing the request cancels it, and so does a revocation. */
export function withOrigin<T>(
  { activity, addresses }: Pick<Services, "activity" | "addresses">,
  context: Context<ApiEnv>,
  work: (origin: CallOrigin) => Promise<T>,
): Promise<T> {
  const { caller, identity } = context.var;
  const client = caller.key?.label ?? CLIENT_NAMES[identity.via === "browser" ? "browser" : "local"];
  const howToRead = (id: string): string => `All of it is at ${addresses.baseUrl}/api/v1/results/${id}.`;
  return activity.run(caller, context.req.raw.signal, (signal) =>
    work({ caller, client, context: { signal }, howToRead }),
  );
}
