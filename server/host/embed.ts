import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Assembly, assemble } from "./assemble.ts";
import type { CallOrigin } from "../tools/catalog/call-origin.ts";
import { READ_SAVED_RESULT } from "../tools/catalog/saved-results.ts";
import { SEARCH_DEFAULT_LIMIT, tracedSearch } from "../tools/catalog/traced-search.ts";
import { personsEnvironment } from "./read-settings.ts";
import { assertHooks } from "../tools/guardrails/hook-chain.ts";
import { createSite } from "../api/site.ts";
import { approvalRules } from "../domain/approval-rules.ts";
import type { EmbeddedToolyard, ToolyardOptions } from "../domain/embedded.ts";
import { fieldErrorsOf } from "../domain/entry-rules.ts";
import { invalidFields, ToolyardError } from "../domain/errors.ts";
import { forProgram, fromProgram } from "../domain/program-values.ts";
import { secretsInEntry } from "../domain/secrets.ts";
import { DEFAULT_HOST } from "../domain/settings.ts";
import { assertMaySave } from "../team/scopes/server-rules.ts";
import { tryLockHome } from "../store/home-lock.ts";
import { foldersRoot } from "../upstream/server-folders.ts";

const TIDY_EVERY_MS = 10 * 60_000;

export async function startEmbedded(options: ToolyardOptions): Promise<EmbeddedToolyard> {
  if (options.hooks) assertHooks(options.hooks);
  const home = options.home === undefined ? await mkdtemp(join(tmpdir(), "toolyard-")) : resolve(options.home);
  const lock = tryLockHome(home);
  if (!lock) throw new ToolyardError("conflict", `Another Toolyard is using ${home}. Stop it, or choose another home.`);
  const leaveHome = async (): Promise<void> => {
    lock.release();
    if (options.home === undefined)
      for (const folder of [home, foldersRoot({ home })]) await rm(folder, { recursive: true, force: true });
  };
  try {
    const assembly = await assemble({
      home,
      agentDir: resolve(options.agentDir ?? join(home, "agent")),
      host: DEFAULT_HOST,
      port: 0,
      logLevel: "warn",
      environment: personsEnvironment(process.env),
    });
    if (options.agentDir !== undefined) await assembly.services.links.start({ watch: true });
    return embed(assembly, options, leaveHome);
  } catch (error) {
    await leaveHome();
    throw error;
  }
}

function embed(assembly: Assembly, options: ToolyardOptions, leaveHome: () => Promise<void>): EmbeddedToolyard {
  const { services } = assembly;
  const { activity, calls, codemode, guardrails, keys, log, masker, people, reach, scopes } = services;
  const { owner } = people;
  const folder = options.folder === undefined ? undefined : resolve(options.folder);
  const caller = { person: owner, scopeId: owner.id, folder };
  const listeners: { server: Server; keyId: string }[] = [];
  let tidied = Promise.resolve();
  let closed: Promise<void> | undefined;
  const tidying = setInterval(() => {
    tidied = tidied.then(assembly.tidy).catch((err: unknown) => log.warn({ err }, "Old data could not be deleted"));
  }, TIDY_EVERY_MS).unref();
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
      const { handle } = createSite(services, { dev: false });
      const server = createServer((request, response) =>
        /^\/mcp(?:[/?]|$)/.test(request.url ?? "") ? handle(request, response) : response.writeHead(404).end(),
      );
      await once(server.listen(port, DEFAULT_HOST), "listening");
      const { key, secret } = await keys.create({ userId: owner.id, scopeId: owner.id, label: "library", folder });
      listeners.push({ server, keyId: key.id });
      return { url: `http://${DEFAULT_HOST}:${(server.address() as AddressInfo).port}/mcp`, key: secret };
    },
    close: () =>
      (closed ??= (async () => {
        clearInterval(tidying);
        for (const { server, keyId } of listeners) {
          server.close();
          await keys.revoke(keyId);
        }
        await tidied;
        await assembly.close(0);
        for (const { server } of listeners) server.closeAllConnections();
        await leaveHome();
      })()),
  };
}
