import type { Foundation } from "../store/foundation.ts";
import type { TeamArea, TeamParts } from "../team/assemble-team.ts";
import { AgentMachines } from "./agent-machines.ts";
import { Connections } from "./connections.ts";
import { KnownServers } from "./known-servers.ts";
import { Launcher } from "./launcher.ts";
import { clearLeftovers } from "./leftovers.ts";
import { Outbound } from "./network/outbound.ts";
import { Proxies } from "./network/proxies.ts";
import type { CredentialFile } from "./oauth/credential-file.ts";
import { OAuth } from "./oauth/oauth.ts";
import { moveServerSignInsOnRename } from "./oauth/renames.ts";
import { ApiDocuments } from "./openapi/api-documents.ts";
import { renameFolders } from "./server-folders.ts";
import { Surroundings } from "./surroundings.ts";
import { ValueResolver } from "./value-resolver.ts";

/** The connections to servers, and what it takes to make them. */
export type UpstreamArea = Awaited<ReturnType<typeof assembleUpstream>>;

type SoFar = Foundation & TeamArea & UpstreamArea;
export type UpstreamParts<Name extends keyof SoFar> = Pick<SoFar, Name>;

interface Needs extends TeamParts<
  "settings" | "log" | "masker" | "store" | "people" | "keys" | "preferences" | "scopes" | "secrets" | "reach"
> {
  credentialFile: CredentialFile;
  baseUrl(): string;
}

export async function assembleUpstream(needs: Needs) {
  const { settings, store, log, people, keys, preferences, scopes } = needs;
  const { changes } = store;
  const leftovers = await clearLeftovers(settings.home);
  const outbound = new Outbound(new Proxies(settings.environment), () => preferences.get("allowedHosts"));
  const oauth = await OAuth.load(needs);
  const values = new ValueResolver(needs);
  const surroundings = new Surroundings({ settings, preferences, runMark: leftovers.environment });
  const apiDocuments = new ApiDocuments(store, outbound);
  const machines = new AgentMachines();
  const launcher = new Launcher({ settings, machines, values, oauth, outbound, surroundings, apiDocuments });
  const known = await KnownServers.load(store, log);
  const connections = new Connections({ ...needs, launcher, machines, surroundings, values, known });

  changes.on(["settings"], () => outbound.allowedHostsChanged());
  moveServerSignInsOnRename(oauth, scopes, people, log);
  scopes.onRename(async (_, scope, moves) => {
    await keys.followRenames(scope.id, moves);
    try {
      renameFolders(settings, scope, moves);
    } catch (err) {
      log.warn({ err }, "A server's folder did not follow it to its new name");
    }
  });
  return { outbound, oauth, values, leftovers, surroundings, apiDocuments, machines, launcher, known, connections };
}
