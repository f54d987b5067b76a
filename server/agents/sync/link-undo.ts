import { hash } from "node:crypto";
import { type McpFile, readMcpFile, textWithEntries } from "../pi/mcp-file.ts";
import { type Resolution, settled } from "../../domain/conflicts.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { mergeFields, mergeServer, sameValue, type Side } from "../../domain/merge.ts";
import { identityOf, type Scope, type StoredServer } from "../../domain/scope.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import type { ServerEdits } from "../../team/scopes/scopes.ts";
import type { FileWrite, HostSides, LinkedFile } from "./linked-file.ts";
import { asSide } from "./reconcile.ts";

const serversOf = (scope?: Scope): Map<string, StoredServer> => new Map(scope?.servers.map((it) => [it.name, it]));
const sideIn = ({ entries }: McpFile, name: string): Side => asSide(entries.get(name) as ServerEntry | undefined);

function changedNames(before: McpFile, after: McpFile): string[] {
  const names = new Set([...before.entries.keys(), ...after.entries.keys()]);
  return [...names].filter((name) => !sameValue(before.entries.get(name), after.entries.get(name)));
}

function refuse(why: string): never {
  throw new ToolyardError("conflict", why);
}

/** How a write that is about to happen could be undone. `last` is the round before this one. */
export function causeOf(now: HostSides, before: McpFile, text: string, last?: HostSides): Partial<FileWrite> {
  const { view, found, wanted } = now;
  const names = changedNames(before, readMcpFile("", text));
  const source = (entry: ServerEntry | undefined): unknown => entry && view.speller.source(entry);
  const isPlain = (name: string): boolean =>
    ![now, last].some((round) => round?.standIns.includes(name)) &&
    !view.side.isOutput(name, found.get(name)) &&
    !sameValue(source(found.get(name)), source(wanted.get(name)));
  const [was, is] = [serversOf(last?.view.scope), serversOf(view.scope)];
  const isEdit = (name: string): boolean =>
    was.get(name) !== is.get(name) && sameValue(found.get(name), last?.wanted.get(name));
  const isEdited = last !== undefined && names.every(isEdit);
  // Taking away all that a lost file was given again would remove those servers.
  if (before.problem || ((before.document.mcpServers || isEdited) && names.every(isPlain))) return { reversible: true };
  return isEdited ? { edits: names.map((name) => ({ name, before: was.get(name), after: is.get(name) })) } : {};
}

/** Takes back what one write changed, and keeps what has been changed since. It throws why there is no Undo. */
export function planUndo(
  write: FileWrite,
  file: McpFile,
  link: LinkedFile,
  answer: Resolution = {},
): string | ServerEdits {
  const [before, after] = [readMcpFile("", write.before ?? "{}"), readMcpFile("", write.after)];
  if (before.problem && file.text === write.after) return write.before ?? "";
  if (before.problem) refuse("The file has changed since, and the text before this write was broken.");
  if (file.problem || (after.document.mcpServers && !file.document.mcpServers)) refuse("The file is lost or broken.");
  if (!write.reversible && !write.edits)
    refuse("It came from no edit of a server. Change its cause instead, such as how Pi connects or a stored secret.");
  const [names, stored] = [changedNames(before, after), serversOf(link.parts.scopes.require(link.scopeId))];
  const standIn = write.edits ? undefined : names.find((name) => link.last?.standIns.includes(name));
  if (standIn) refuse(`Toolyard works out what the file holds for "${standIn}". Revert the change under History.`);

  const merges = names.map((name) => {
    const edit = write.edits?.find((it) => it.name === name);
    const [base, now, old] = edit
      ? [edit.after, stored.get(name), edit.before]
      : [after, file, before].map((it) => sideIn(it, name));
    if (mergeServer(base, now, old).conflicts.some(({ kind }) => kind === "server" || names.length > 1))
      refuse(`"${name}" has changed since. Revert the change under History, where you can choose.`);
    const ours = settled(`"${name}"`, hash("sha256", file.text ?? ""), answer, (it) => mergeServer(base, now, old, it));
    const isSame = sameValue([now?.entry, now?.options], [ours?.entry, ours?.options]);
    const identity = edit?.before && !now ? identityOf(edit.before) : undefined;
    return { name, isSame, ours: ours && { ...ours, identity } };
  });
  const top = ({ document }: McpFile): McpFile["document"] => ({ ...document, mcpServers: null });
  const { ours: document } = mergeFields(top(after), top(file), top(before));
  if (sameValue(document, top(file)) && merges.every(({ isSame }) => isSame)) refuse("Nothing of it is left to undo.");
  if (write.edits) return new Map(merges.map(({ name, ours }) => [name, ours ?? null]));
  const undone = new Map([...file.entries, ...merges.map(({ name, ours }) => [name, ours?.entry] as const)]);
  const entries = new Map([...undone].filter(([, entry]) => entry !== undefined));
  return textWithEntries({ ...file, document }, entries, write.before);
}
