import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { Hono } from "hono";
import { z } from "zod";
import { AGENT_IDS, AGENTS } from "../../agents/agents.ts";
import { exportConfig } from "../../agents/formats/export-config.ts";
import { importConfig } from "../../agents/formats/import-config.ts";
import { Machine } from "../../agents/machine.ts";
import { invalidFields, messageOf, ToolyardError } from "../../domain/errors.ts";
import type { Caller } from "../../domain/people.ts";
import { maskEntry } from "../../domain/secrets.ts";
import { sameServerName, type ServerConfig } from "../../domain/server-entry.ts";
import type { ServerEdit } from "../../team/scopes/identity.ts";
import { droppedSettings, replacing } from "../../team/scopes/server-merges.ts";
import { assertMaySave } from "../../team/scopes/server-rules.ts";
import type { ApiEnv, RouteParts } from "../access.ts";
import { input } from "../input.ts";

const source = z.object({
  text: z.string().optional(),
  /** One of the files that `/client-files` lists. */ file: z.string().optional(),
  from: z.enum(AGENT_IDS).optional(),
});
const choices = source.extend({
  /** The servers to take, each under the name to give it. Without it: all that are new. */
  servers: z.array(z.object({ name: z.string(), as: z.string().optional() })).optional(),
  replace: z.boolean().default(false),
});

export function importRoutes({
  allow,
  editor,
  scopes,
  settings,
  addresses,
}: RouteParts<"editor" | "scopes" | "settings" | "addresses">) {
  const foundFiles = () =>
    AGENTS.flatMap((agent) =>
      agent
        .files(new Machine(settings.environment))
        .filter(existsSync)
        .map((path) => ({ agent, path })),
    );

  async function read({ person, key }: Caller, { text, file, from }: z.infer<typeof source>) {
    if (file === undefined) return importConfig(text ?? "", { from });
    const found = person.role === "owner" && !key ? foundFiles().find(({ path }) => path === file) : undefined;
    if (!found)
      throw new ToolyardError("forbidden", "Only the owner can import from the host, and only a client's own file.");
    return importConfig(await readFile(found.path, "utf8"), { from: found.agent.id });
  }

  function refusal({ person, scopeId }: Caller, name: string, after: ServerConfig): string | undefined {
    const scope = scopes.require(scopeId);
    try {
      assertMaySave(
        person,
        scope,
        { name, after, before: scope.servers.find((server) => server.name === name) },
        (url) => addresses.isOwnGateway(url),
      );
    } catch (error) {
      return messageOf(error);
    }
  }

  return new Hono<ApiEnv>()
    .get("/client-files", allow("owner", "Other clients' config files on the host"), (context) =>
      context.json({
        files: foundFiles().flatMap(({ agent, path }) => (agent.id === "pi" ? [] : [{ path, label: agent.label }])),
      }),
    )
    .post(
      "/scopes/:scope/import/preview",
      allow("editor", "Read a config, a command line or a URL. Nothing is run or saved", { audit: false }),
      input("json", source),
      async (context) => {
        const { caller, scope } = context.var;
        const given = context.req.valid("json");
        const { servers, ...rest } = await read(caller, given);
        const previews = servers.map(({ name, entry, ...server }) => ({
          ...server,
          name,
          // Pasted text is the caller's own, and a mask could hide part of a command from them.
          entry: given.file === undefined ? entry : maskEntry(entry),
          exists: scope.servers.some((known) => sameServerName(known.name, name)),
          refusal: refusal(caller, name, { entry, options: {} }),
        }));
        return context.json({
          ...rest,
          servers: previews,
          formats: AGENTS.map(({ id, label }) => ({ id, label })),
        });
      },
    )
    .post(
      "/scopes/:scope/import",
      allow("editor", "Add the servers of a config. One that cannot be added does not lose the rest"),
      input("json", choices),
      async (context) => {
        const { caller, scope } = context.var;
        const { servers: chosen, replace, ...given } = context.req.valid("json");
        const { format, servers, skipped, warnings } = await read(caller, given);
        const unknown = chosen?.find(({ name }) => !servers.some((server) => server.name === name));
        if (unknown) throw invalidFields({ servers: `The text holds no server called "${unknown.name}".` });
        const edits = new Map<string, ServerEdit>();
        const losses: string[] = [];
        const { remarks, changeId } = await editor.apply(caller, scope.id, (current) => {
          for (const server of servers) {
            const choice = chosen?.find(({ name }) => name === server.name);
            if (chosen && !choice) continue;
            const name = choice?.as ?? server.name;
            const existing = current.servers.find((known) => known.name === name);
            const { keptRules = [], ...config } = existing
              ? replacing(existing, server.entry)
              : { entry: server.entry, options: {}, isAdded: true };
            const kept = keptRules.map((key) => `It differs from the server in ${key}, where the server's was kept.`);
            const isTaken = (existing && !replace) || edits.keys().some((other) => sameServerName(other, name));
            const reason = isTaken ? "A server of that name exists, and was kept." : refusal(caller, name, config);
            if (reason) skipped.push({ name, reason });
            else edits.set(name, config);
            const dropped = existing && !reason ? droppedSettings(existing.entry, config.entry) : [];
            if (dropped.length > 0) losses.push(`Replacing "${name}" dropped ${dropped.join(", ")}.`);
            if (!reason) warnings.push(...[...server.warnings, ...kept].map((warning) => `${name}: ${warning}`));
          }
          return edits;
        });
        return context.json({
          format,
          added: [...edits.keys()],
          remarks: [...remarks, ...losses],
          skipped,
          warnings,
          /** Each server has its own line of history, so only a single one can be undone at once. */
          changeId: edits.size === 1 ? changeId : undefined,
        });
      },
    )
    .get(
      "/scopes/:scope/export",
      allow("viewer", "The scope's servers as mcpServers JSON, without secrets"),
      (context) => context.json(exportConfig(context.var.scope.servers)),
    );
}
