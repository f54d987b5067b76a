import { join } from "node:path";
import { pino } from "pino";
import { AuditLog } from "../team/accounts/audit-log.ts";
import { ClientGrants } from "../team/accounts/client-grants.ts";
import { Invitations } from "../team/accounts/invitations.ts";
import { Keys } from "../team/accounts/keys.ts";
import { MachineLogins } from "../team/accounts/machine-logins.ts";
import { Passwords } from "../team/accounts/passwords.ts";
import { People } from "../team/accounts/people.ts";
import { Providers } from "../team/accounts/providers.ts";
import { Sessions } from "../team/accounts/sessions.ts";
import { Catalogs } from "../tools/catalog/catalogs.ts";
import { resourceTools } from "../tools/catalog/resource-tools.ts";
import { SavedResults } from "../tools/catalog/saved-results.ts";
import { followEmbeddingsPreference } from "../tools/catalog/search-embeddings.ts";
import { ServerExtras } from "../tools/catalog/server-extras.ts";
import { ToolCalls } from "../tools/catalog/tool-calls.ts";
import { Codemode } from "../tools/codemode/codemode.ts";
import { LearnedShapes } from "../tools/codemode/learned-shapes.ts";
import { SavedScripts } from "../tools/codemode/saved-scripts.ts";
import { ScriptRunner } from "../tools/codemode/script-runner.ts";
import { ScriptStore } from "../tools/codemode/script-store.ts";
import { Guardrails } from "../tools/guardrails/guardrails.ts";
import { Addresses } from "../api/addresses.ts";
import { knownTools } from "../api/server-reports.ts";
import type { Services } from "../api/services.ts";
import { Team } from "../api/team.ts";
import { Links } from "../agents/sync/links.ts";
import { PiTraces } from "../agents/pi/logs/pi-traces.ts";
import { Masker } from "../domain/masker.ts";
import type { Person } from "../domain/people.ts";
import type { Scope } from "../domain/scope.ts";
import type { Settings } from "../domain/settings.ts";
import type { ToolDefinition } from "../domain/tools.ts";
import { Monitoring } from "./monitoring/monitoring.ts";
import { OAuth } from "../upstream/oauth/oauth.ts";
import { Outbound } from "../upstream/network/outbound.ts";
import { Proxies } from "../upstream/network/proxies.ts";
import { moveSignInsOnRename } from "../upstream/oauth/renames.ts";
import { Activity } from "../team/scopes/activity.ts";
import { maskKnownSecrets } from "../team/scopes/known-secrets.ts";
import { Preferences } from "../team/scopes/preferences.ts";
import { Reach } from "../team/scopes/reach.ts";
import { Scopes } from "../team/scopes/scopes.ts";
import { Secrets } from "../team/scopes/secrets.ts";
import { ServerEditor } from "../team/scopes/server-editor.ts";
import { ToolSearch } from "../tools/search/tool-search.ts";
import { openBlobs } from "../store/blobs.ts";
import { Store } from "../store/store.ts";
import { Traces } from "../traces/traces.ts";
import { Connections } from "../upstream/connections.ts";
import { KnownServers } from "../upstream/known-servers.ts";
import { Launcher } from "../upstream/launcher.ts";
import { Leftovers } from "../upstream/leftovers.ts";
import { renameFolders } from "../upstream/server-folders.ts";
import { Surroundings } from "../upstream/surroundings.ts";
import { ValueResolver } from "../upstream/value-resolver.ts";
import { Workspaces } from "../tools/workspace/workspaces.ts";

export interface Assembly {
  services: Services;
  /** Deletes what has expired. */
  tidy(): Promise<void>;
  close(graceMs: number): Promise<void>;
}

/** Builds and wires the parts. It listens on nothing and starts no server. The caller holds the home folder's lock. */
export async function assemble(settings: Settings): Promise<Assembly> {
  const { home } = settings;
  const masker = new Masker();
  const log = pino({ level: settings.logLevel, hooks: { streamWrite: (line) => masker.mask(line) } }, process.stderr);
  const store = await Store.open(settings);
  const { changes } = store;
  const leftovers = await Leftovers.clear(home);
  const addresses = await Addresses.load(store, settings);
  const baseUrl = (): string => addresses.baseUrl;
  const isOwnGateway = (url: string): boolean => addresses.isOwnGateway(url);

  const traces = await Traces.load(store, masker, log);
  const people = await People.load(store);
  const keys = await Keys.load(store, people, log);
  const sessions = new Sessions(store, people);
  const passwords = new Passwords(store, people);
  const invitations = new Invitations(store, people);
  const providers = await Providers.load(store, people, masker);
  const machineLogins = new MachineLogins(store, keys);
  const clientGrants = new ClientGrants(store, keys);
  const audit = new AuditLog(store, log, masker);
  const preferences = await Preferences.load(store);
  const scopes = await Scopes.load(store);
  const secrets = await Secrets.load(store, masker);
  const reach = await Reach.load(store, scopes);
  const team = new Team(store, people, keys, scopes);
  const activity = new Activity(changes, people, keys, scopes);
  maskKnownSecrets(masker, settings, people, scopes);

  const outbound = new Outbound(new Proxies(settings.environment), () => preferences.get("allowedHosts"));
  const oauth = await OAuth.load({ settings, store, masker, log, baseUrl });
  moveSignInsOnRename(oauth, scopes, people, log);
  scopes.onRename(async (renames) => {
    const own = renames.filter(({ isLastHolder }) => isLastHolder);
    if (!own[0]) return;
    const newNames = new Map(own.map(({ before, after }) => [before.name, after.name]));
    await keys.followRenames(own[0].scope.id, newNames);
    try {
      renameFolders(settings, own[0].scope, newNames);
    } catch (err) {
      log.warn({ err }, "A server's folder did not follow it to its new name");
    }
  });
  const values = new ValueResolver(secrets, masker, settings.environment);
  const surroundings = new Surroundings({ settings, preferences, runMark: leftovers.environment });
  const launcher = new Launcher({ settings, values, oauth, outbound, surroundings });
  const known = await KnownServers.load(store, log);
  const connections = new Connections({
    home,
    changes,
    people,
    scopes,
    reach,
    preferences,
    launcher,
    surroundings,
    values,
    known,
    masker,
    log,
  });
  changes.on(["settings"], () => outbound.allowedHostsChanged());

  const search = new ToolSearch();
  followEmbeddingsPreference(search, preferences, store, masker, outbound.client({ guarded: false }));
  const catalogs = new Catalogs({ changes, people, scopes, reach, connections, search });
  const calls = new ToolCalls(catalogs, traces, masker);
  const extras = new ServerExtras(catalogs, calls);
  const blobs = openBlobs(store, join(home, "results"));
  const savedResults = new SavedResults(blobs, masker, (caller) => catalogs.view(caller).catalog);
  const runner = new ScriptRunner({}, () => people.count > 1);
  const shapes = await LearnedShapes.load(store, log);
  const codemode = new Codemode({
    runner,
    catalogs,
    calls,
    traces,
    scriptStore: new ScriptStore(store),
    shapes,
    savedResults,
    models: { settings, scopes, secrets, outbound, masker },
  });
  const savedScripts = await SavedScripts.load(store, codemode);
  catalogs.addOwnTools((caller) => [savedResults.tool, ...savedScripts.toolsFor(caller)]);
  catalogs.addOwnTools((_, servers) => resourceTools(extras, servers));
  const workspaces = await Workspaces.load({ settings, store, people, log, surroundings });
  catalogs.addOwnTools((caller) => workspaces.toolsFor(caller));

  const toolsOf = (person: Person, scope: Scope, name: string): ToolDefinition[] =>
    knownTools({ reach, connections }, person, scope, name);
  const editor: ServerEditor = new ServerEditor(scopes, secrets, {
    isOwnGateway,
    syncFiles: (scopeId) => links.sync(scopeId),
    toolNames: (person, scope, name) => toolsOf(person, scope, name).map((tool) => tool.name),
  });
  const guardrails = await Guardrails.load({
    store,
    audit,
    scopes,
    reach,
    editor,
    calls,
    masker,
    log,
    baseUrl,
    hookModules: settings.hookModules,
    hasInbox: () => addresses.isListening,
  });
  const links = await Links.load({
    settings,
    store,
    people,
    keys,
    scopes,
    secrets,
    editor,
    log,
    baseUrl,
    isOwnGateway,
    toolsOf,
  });
  // Pi's file names a read-only server's allowed tools, and a project's file may do so for a personal server.
  connections.onListChanged(({ target: { server } }, kind) => {
    if (kind === "tools" && server.readOnly) for (const { scopeId } of links.all()) void links.sync(scopeId);
  });

  const piTraces = await PiTraces.load({ settings, store, people, scopes, traces, log, baseUrl });
  const monitoring = await Monitoring.start(settings, { traces, connections, runner }, log);

  const services: Services = {
    ...{ settings, log, masker, store, addresses, traces },
    ...{ passwords, invitations, providers, machineLogins, clientGrants, audit, team },
    ...{ people, keys, sessions, preferences, scopes, secrets, reach, editor, activity },
    ...{ outbound, oauth, values, launcher, connections, search, catalogs, calls, extras, savedResults },
    ...{ runner, shapes, codemode, savedScripts, links, piTraces, guardrails, monitoring, workspaces },
  };
  return {
    services,
    async tidy() {
      await traces.prune(preferences.get("retention"));
      // Not at the removal itself: their last traces and log lines had still to be masked.
      masker.keepOnly((id) => people.get(id) !== undefined || scopes.get(id)?.kind === "project");
      await Promise.all([store.deleteExpired(), blobs.prune(), known.forgetUnused()]);
      await Promise.all([audit.prune(), clientGrants.prune()]);
      await store.backUpDaily().catch((err: unknown) => log.error({ err }, "The daily backup could not be made"));
    },
    async close(graceMs) {
      await activity.drain(graceMs);
      await guardrails.close();
      search.close();
      await Promise.all([links.close(), piTraces.close(), runner.close(), connections.close(), workspaces.close()]);
      await oauth.close();
      await Promise.all([leftovers.noneLeft(), traces.close(), outbound.close()]);
      await monitoring.close();
      await store.close();
    },
  };
}
