import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { CallOrigin } from "../tools/catalog/call-origin.ts";
import { READ_SAVED_RESULT } from "../tools/catalog/saved-results.ts";
import { SEARCH_DEFAULT_LIMIT, tracedSearch } from "../tools/catalog/traced-search.ts";
import { assertHooks } from "../tools/guardrails/hook-chain.ts";
import { approvalRules } from "../domain/approval-rules.ts";
import type { EmbeddedToolyard, ToolyardOptions } from "../domain/embedded.ts";
import { fieldErrorsOf } from "../domain/entry-rules.ts";
import { invalidFields, ToolyardError } from "../domain/errors.ts";
import { forProgram, fromProgram } from "../domain/program-values.ts";
import { secretsInEntry } from "../domain/secrets.ts";
import { DEFAULT_HOST, type Settings } from "../domain/settings.ts";
import { assertMaySave } from "../team/scopes/server-rules.ts";
import { tryLockHome } from "../store/home-lock.ts";
import { foldersRoot } from "../upstream/server-folders.ts";
import { openToolyard, type Toolyard } from "./main.ts";
import { personsEnvironment } from "./read-settings.ts";

export async function startEmbedded(options: ToolyardOptions): Promise<EmbeddedToolyard> {
  if (options.hooks) assertHooks(options.hooks);
  const home = options.home === undefined ? await mkdtemp(join(tmpdir(), "toolyard-")) : resolve(options.home);
  const lock = tryLockHome(home);
  if (!lock) throw new ToolyardError("conflict", `Another Toolyard is using ${home}. Stop it, or choose another home.`);
  const removeTemporaryHome = async (): Promise<void> => {
    if (options.home === undefined)
      for (const folder of [home, foldersRoot({ home })]) await rm(folder, { recursive: true, force: true });
  };
  const settings: Settings = {
    home,
    agentDir: resolve(options.agentDir ?? join(home, "agent")),
    host: DEFAULT_HOST,
    port: 0,
    logLevel: "warn",
    environment: personsEnvironment(process.env),
  };
  try {
    const agentFiles = options.agentDir === undefined ? "ignore" : "follow";
    return embed(await openToolyard(settings, lock, { agentFiles }), options, removeTemporaryHome);
  } catch (error) {
    await removeTemporaryHome();
    throw error;
  }
}

function embed(toolyard: Toolyard, options: ToolyardOptions, afterClose: () => Promise<void>): EmbeddedToolyard {
  const { services } = toolyard;
  const { activity, calls, codemode, guardrails, keys, masker, people, reach, scopes } = services;
  const { owner } = people;
  const folder = options.folder === undefined ? undefined : resolve(options.folder);
  const caller = { person: owner, scopeId: owner.id, folder };
  const keyIds: string[] = [];
  let closed: Promise<void> | undefined;
  if (options.hooks) guardrails.hooks.add("createToolyard", options.hooks);
  guardrails.approvals.approver = options.onApproval;

  function assertOpen(): void {
    if (closed) throw new ToolyardError("conflict", "This Toolyard was closed.");
  }

  async function asOwner<T>(outer: AbortSignal | undefined, work: (origin: CallOrigin) => Promise<T>): Promise<T> {
    assertOpen();
    const howToRead = (id: string): string =>
      `All of it is given by the tool ${READ_SAVED_RESULT}, with the id "${id}".`;
    return activity.run(caller, outer ?? new AbortController().signal, (signal) =>
      work({ caller, client: "library", context: { signal }, howToRead }),
    );
  }

  return {
    registerMcpServer(name, entry, { readOnly, approvals = [] } = {}) {
      assertOpen();
      const rules = approvalRules.safeParse(approvals);
      if (!rules.success) throw invalidFields(fieldErrorsOf(rules.error));
      const servers = reach.ownServers(owner);
      if (servers.some((other) => other.name === name))
        throw invalidFields({ name: `"${name}" exists. Choose another name.` });
      const server = { name, revision: 1, entry: structuredClone(entry), options: { readOnly, approvals: rules.data } };
      assertMaySave(owner, { ...scopes.own(owner), servers }, { name, before: undefined, after: server }, () => false);
      masker.add(...secretsInEntry(server.entry));
      reach.register(owner, name, server);
      return () => void (!closed && reach.ownServers(owner).includes(server) && reach.register(owner, name, null));
    },
    call: (name, args, { signal } = {}) =>
      asOwner(signal, async (origin) => forProgram((await calls.call(origin, name, fromProgram(args))).result)),
    run: (code, { args, signal } = {}) =>
      asOwner(signal, (origin) => codemode.run(origin, code, { args: fromProgram(args) as typeof args })),
    async search(query, { limit = SEARCH_DEFAULT_LIMIT } = {}) {
      const hits = await asOwner(undefined, (origin) => tracedSearch(services, origin, query, { limit }));
      return hits.map(({ tool }) => ({
        name: tool.scriptName,
        server: tool.server,
        definition: forProgram(tool.definition),
      }));
    },
    async listen({ port = 0 } = {}) {
      assertOpen();
      const url = await toolyard.listenForClients(port);
      const { key, secret } = await keys.create({ userId: owner.id, scopeId: owner.id, label: "library", folder });
      keyIds.push(key.id);
      return { url, key: secret };
    },
    close: () =>
      (closed ??= (async () => {
        for (const id of keyIds) await keys.revoke(id);
        await toolyard.close({ graceMs: 0 });
        await afterClose();
      })()),
  };
}
