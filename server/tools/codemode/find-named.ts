import type { CatalogServer, CatalogTool } from "../catalog/catalog.ts";
import type { ScriptEnvironment } from "./script.ts";

/** The server that a spelling names, once it has listed its tools or failed to. */
export async function findServer(spelling: string, environment: ScriptEnvironment): Promise<CatalogServer | undefined> {
  const server = environment.catalog().findServer(spelling);
  if (!server || server.listed) return server;
  await environment.waitForServers([server.name]);
  return environment.catalog().findServer(spelling);
}

/** The tools that a spelling could mean. It waits only for servers that might still bring a match. */
export async function findTools(spelling: string, environment: ScriptEnvironment): Promise<readonly CatalogTool[]> {
  const catalog = environment.catalog();
  const matches = catalog.matches(spelling);
  if (matches.length > 0) return matches;
  const named = catalog.serversNamedBy(spelling);
  const awaited = (named.length > 0 ? named : catalog.servers).filter(({ listed }) => !listed);
  if (awaited.length === 0) return matches;
  await environment.waitForServers(awaited.map(({ name }) => name));
  return environment.catalog().matches(spelling);
}
