import { hash } from "node:crypto";
import { type McpFile, readMcpFile, textWithEntries } from "../pi/mcp-file.ts";
import { type Resolution, settled } from "../../domain/conflicts.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { mergeFields, mergeServer, sameValue, type Side } from "../../domain/merge.ts";
import { identityOf, type Scope, type StoredServer } from "../../domain/scope.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import type { ServerEdits } from "../../team/scopes/identity.ts";
import type { HostSides } from "./host-sides.ts";
import type { FileWrite } from "./linked-file.ts";
import { asSide } from "./reconcile.ts";

const serversOf = (scope?: Scope): Map<string, StoredServer> => new Map(scope?.servers.map((it) => [it.name, it]));
const sideIn = ({ entries }: McpFile, name: string): Side => asSide(entries.get(name) as ServerEntry | undefined);

function changedNames(before: McpFile, after: McpFile): string[] {
  const names = new Set([...before.entries.keys(), ...after.entries.keys()]);
  return [...names].filter((name) => !sameValue(before.entries.get(name), after.entries.get(name)));
}

export function refuse(why: string): never {
  throw new ToolyardError("conflict", why);
}

/** How a write that is about to happen could be undone. `last` is the round before this one. */
export function causeOf(now: HostSides, before: McpFile, text: string, last?: HostSides): Partial<FileWrite> {
  const { view, wanted } = now;
  const { found } = view;
  const names = changedNames(before, readMcpFile("", text));
  const source = (entry: ServerEntry | undefined): unknown => entry && view.speller.source(entry);
  const isPlain = (name: string): boolean =>
    ![now, last].some((round) => round?.standIns.includes(name)) &&
    !view.isOutput(name, found.get(name)) &&
    !sameValue(source(found.get(name)), source(wanted.get(name)));
  const [was, is] = [serversOf(last?.view.scope), serversOf(view.scope)];
  const isEdit = (name: string): boolean =>
    was.get(name) !== is.get(name) && sameValue(found.get(name), last?.wanted.get(name));
  const isEdited = last !== undefined && names.every(isEdit);
  return {
    // Taking away all that a lost file was given again would remove those servers.
    reversible: Boolean(before.problem || ((before.document.mcpServers || isEdited) && names.every(isPlain))),
    edits: isEdited ? names.map((name) => ({ name, before: was.get(name), after: is.get(name) })) : undefined,
  };
}

/** Takes back what one write changed, and keeps what has been changed since. It throws why there is no Undo. */
export function planUndo(
  write: FileWrite,
  file: McpFile,
  link: { scope: Scope; last?: HostSides },
  answer: Resolution = {},
): string | ServerEdits {
  const [before, after] = [readMcpFile("", write.before ?? "{}"), readMcpFile("", write.after)];
  if (before.problem && file.text === write.after) return write.before ?? "";
  if (before.problem) refuse("The file was broken before this write, and has been changed since.");
  if (file.problem || (after.document.mcpServers && !file.document.mcpServers))
    refuse("The file is missing or broken.");
  if (!write.reversible && !write.edits)
    refuse(
      "Something other than a server edit caused it, such as a stored secret or how Pi connects. Change that instead.",
    );
  const [names, stored] = [changedNames(before, after), serversOf(link.scope)];
  const standIn = write.reversible && names.find((name) => link.last?.standIns.includes(name));
  if (standIn)
    refuse(`The entry of "${standIn}" now follows from its settings in Toolyard. Revert the change under History.`);

  const merges = names.map((name) => {
    const edit = write.edits?.find((it) => it.name === name);
    const server = stored.get(name);
    const [base, now, old] = write.reversible
      ? [after, file, before].map((it) => sideIn(it, name))
      : [edit?.after, server, edit?.before];
    // The file does not show a server's guardrails, and they would go with its entry.
    if (write.reversible && base && now && !old)
      [base.options, now.options] = [edit?.after?.options ?? {}, server?.options ?? {}];
    const isAskable = names.length === 1 && now && base;
    if (!isAskable && mergeServer(base, now, old).conflicts.length > 0)
      refuse(`"${name}" has been changed since. Revert the change under History, where you can choose what to keep.`);
    const version = hash("sha256", `${server?.revision} ${file.text}`);
    const ours = settled(`"${name}"`, version, answer, (choices) => mergeServer(base, now, old, choices));
    const isSame = sameValue([now?.entry, now?.options], [ours?.entry, ours?.options]);
    const identity = edit?.before && !now ? identityOf(edit.before) : undefined;
    return { name, isSame, ours: ours && { ...ours, identity } };
  });
  const top = ({ document }: McpFile): McpFile["document"] => ({ ...document, mcpServers: null });
  const { ours: document } = mergeFields(top(after), top(file), top(before));
  if (sameValue(document, top(file)) && merges.every(({ isSame }) => isSame)) refuse("Nothing is left to undo.");
  if (!write.reversible) return new Map(merges.map(({ name, ours }) => [name, ours ?? null]));
  const undone = new Map([...file.entries, ...merges.map(({ name, ours }) => [name, ours?.entry] as const)]);
  const entries = new Map([...undone].filter(([, entry]) => entry !== undefined));
  return textWithEntries({ ...file, document }, entries, write.before);
}
