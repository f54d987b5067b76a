import { ToolyardError } from "../../domain/errors.ts";
import type { Caller } from "../../domain/people.ts";
import type { Way } from "../../domain/registry.ts";
import type { StoredServer } from "../../domain/scope.ts";
import { maskEntry } from "../../domain/secrets.ts";
import type { ServerEntry, ServerOptions } from "../../domain/server-entry.ts";
import { type RegistryParts, registryServer } from "./registry.ts";

export interface Update {
  version: string;
  latest: string;
  /** What the person should know before they decide. */
  notes: string[];
  /** A patch of the server. It is absent when there is nothing newer, or no way to it. */
  patch?: { revision: number; entry: Pick<ServerEntry, "args" | "url">; options: Pick<ServerOptions, "fromRegistry"> };
}

/** Only the package or the URL changes, so that the person's own arguments and values stay. */
export async function checkForUpdate(parts: RegistryParts, caller: Caller, server: StoredServer): Promise<Update> {
  const { options, revision } = server;
  if (!options.fromRegistry)
    throw new ToolyardError("invalid_input", `"${server.name}" was not added from a registry.`);
  const { name, version, kind, target } = options.fromRegistry;
  const { version: latest, ways, deprecation } = await registryServer(parts, caller, name);
  const notes = deprecation === undefined ? [] : [`Its publisher has deprecated it. ${deprecation}`.trim()];
  if (latest === version) return { version, latest, notes };

  const { entry } = server;
  const sameKind = ways.filter((each) => each.kind === kind && Boolean(each.remote?.isSse) === (entry.type === "sse"));
  const way = sameKind.find((each) => withoutVersion(each.target) === withoutVersion(target)) ?? sameKind[0];
  const changed = way && changedEntry(entry, target, way);
  if (!way || !changed) {
    const cause = way ? "The entry was changed by hand" : `Version ${latest} is not offered in the same way`;
    return { version, latest, notes: [...notes, `${cause}, so add it again from the registry.`] };
  }
  if (withoutVersion(way.target) !== withoutVersion(target))
    notes.push(`It now comes from somewhere else: ${way.target}`);
  const lacking = lackingFrom(entry, way);
  if (lacking.length > 0) notes.push(`It needs ${lacking.join(", ")}, which you can add in the server's settings.`);
  const fromRegistry = { name, version: latest, kind, target: way.target };
  return { version, latest, notes, patch: { revision, entry: changed, options: { fromRegistry } } };
}

function withoutVersion(target: string): string {
  return /^https?:/.test(target) ? target : target.replace(/(?<=.)[@:][^/]*$/, "");
}

/** The old target is looked for before masking, which takes an image's digest for a secret. */
function changedEntry(entry: ServerEntry, before: string, { target, local }: Way): ServerEntry | undefined {
  const { args = [], url } = entry;
  if (local)
    return args.includes(before)
      ? { args: maskEntry(entry).args?.map((shown, at) => (args[at] === before ? target : shown)) }
      : undefined;
  if (target === before) return {};
  return url === before && !target.includes("{") ? { url: target } : undefined;
}

function lackingFrom({ env, headers, args = [] }: ServerEntry, { local, remote, questions }: Way): string[] {
  const has = new Set([...Object.keys({ ...env, ...headers }), ...args]);
  const isNeeded = (part: string | { key: string }): boolean =>
    typeof part === "string" || questions.some(({ key, isRequired }) => isRequired && key === part.key);
  return [...(local ? [...local.runtimeArgs, ...local.args, ...local.env] : (remote?.headers ?? []))].flatMap(
    ({ name, value = [], isSwitch }) => (name && !isSwitch && !has.has(name) && value.every(isNeeded) ? name : []),
  );
}
