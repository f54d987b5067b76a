import { hash } from "node:crypto";
import { exposureDecider } from "../../domain/exposure.ts";
import { type Merged, mergeServer, sameValue, type Side } from "../../domain/merge.ts";
import { fromReadOnlyEntry } from "../../domain/read-only.ts";
import { identityOf, type StoredServer } from "../../domain/scope.ts";
import { isOverride, type ServerEntry, withChanges, withFieldsOf } from "../../domain/server-entry.ts";
import {
  identify,
  sameAddress,
  sameDestination,
  type ServerEdit,
  type ServerEdits,
} from "../../team/scopes/identity.ts";
import { gatewayEntryName, nativeEntry, THROUGH_FIELDS } from "./file-plan.ts";
import type { FileView } from "./file-view.ts";
import type { Entries } from "./reconcile.ts";

type Entry = ServerEntry | undefined;

/** A server whose entry the file has changed, in the scope's terms. */
export interface FileChange {
  /** Stands for exactly these two versions, so that a choice never applies to content that nobody saw. */
  id: string;
  server: string;
  /** The server's name in the scope. It differs where the file has renamed it. */
  from: string;
  /** A `conflict` was changed on both sides. A `proposal` was changed in a project's file alone. */
  kind: "conflict" | "proposal";
  versions: [base: Side, scope: Side, file: Side];
  merged: Merged;
  inFile: Entry;
  /** The removed server that the entry stands for. */
  returns?: StoredServer;
  /** The file no longer points at Toolyard here, so taking its version ends Through Toolyard or gateway mode. */
  ends?: "through" | "gateway";
}

export function fileChanges(view: FileView): FileChange[] {
  const { scope, found, left, agreed, mode } = view;
  const stored = new Map(scope.servers.map((server) => [server.name, server]));
  const inProject = scope.kind === "project";
  const names = new Set([...found.keys(), ...agreed.keys()]).difference(left);
  const gone = [...agreed].filter(([name]) => names.has(name) && stored.has(name) && !found.has(name));
  const added = [...found].filter(([name]) => !agreed.has(name) && !stored.has(name));
  const oldNames = new Map<string, string>();
  for (const isAlike of [sameDestination, sameAddress])
    for (const [name, entry] of added.filter(([name, entry]) => !oldNames.has(name) && !isOverride(entry))) {
      const [old] = gone.find(([old, was]) => names.has(old) && isAlike({ entry: was }, { entry })) ?? [];
      if (old !== undefined && names.delete(old)) oldNames.set(name, old);
    }
  const away = new Set(view.departed);
  return [...names].flatMap((name): FileChange[] => {
    const from = oldNames.get(name) ?? name;
    const [server, was, inFile] = [stored.get(from), agreed.get(from), found.get(name)];
    if (from === name && sameValue(was, inFile)) return [];
    const [wasOutput, isOutput] = [view.isOutput(name, was), view.isOutput(name, inFile)];
    const [returns, restored] = (!server && !was && inFile && returning(view, name, inFile, [...away])) || [];
    const change = (versions: FileChange["versions"], ends?: FileChange["ends"]): FileChange[] => {
      const merged = mergeServer(...versions);
      const id = hash("sha256", JSON.stringify([scope.id, name, from, server?.entry, merged.theirs, ends]));
      // An entry in place of a stand-in has no base, and still only the file has changed.
      const isOneSided = inProject && (wasOutput ? ends !== undefined : !was && mode === "gateway");
      const kind = merged.conflicts.length > 0 && !isOneSided ? "conflict" : "proposal";
      return [{ id: id.slice(0, 12), server: name, from, kind, versions, merged, inFile, returns, ends }];
    };
    const ours = server && { entry: server.entry, options: server.options };
    const sideOf = (entry: Entry): Side => entry && { entry, options: server?.options ?? {} };

    if (returns && away.delete(returns)) return change([undefined, undefined, sideOf(restored)]);
    if (isOutput || (wasOutput && !inFile)) {
      const isGateway = mode === "gateway" && name === gatewayEntryName(scope);
      if (isGateway && inProject && !inFile) return change([sideOf(was), sideOf(was), undefined], "gateway");
      // In the owner's file a stand-in that is removed is written again.
      if (isGateway || !server || !wasOutput || (!inFile && !inProject)) return change([ours, ours, ours]);
      const behind = (entry: Entry): Side => sideOf(entry && withFieldsOf(entry, THROUGH_FIELDS, server.entry));
      return change([behind(was), ours, behind(inFile)]);
    }
    const base = wasOutput ? undefined : was;
    const source = (entry: Entry): Side => sideOf(entry && view.speller.source(entry, server?.entry));
    const [before, after] = server?.options.readOnly ? withOwnRules(view, server, base, inFile) : [base, inFile];
    const { throughToolyard, confine } = server?.options ?? {};
    const endsThrough = inProject && wasOutput && mode === "native" && throughToolyard && !confine;
    return change([source(before), ours, source(after)], endsThrough ? "through" : undefined);
  });
}

/** The removed server that Toolyard made an entry from, and that server's own entry with what the file adds to it. */
function returning(
  { scope, isOutput, speller }: FileView,
  name: string,
  inFile: ServerEntry,
  away: StoredServer[],
): [StoredServer, ServerEntry] | undefined {
  if (isOutput(name, inFile)) {
    const server = away.find((it) => it.name === name);
    return server && [server, withFieldsOf(inFile, THROUGH_FIELDS, server.entry)];
  }
  if (inFile.exposure !== "hidden" || !inFile.toolExposure) return undefined;
  const server = identify(scope.servers, new Map([[name, { entry: speller.source(inFile), options: {} }]]), away)[0]
    ?.departed;
  const entry = server?.options.readOnly && fromReadOnlyEntry(speller.source(inFile, server.entry), server.entry);
  return entry ? [server, entry] : undefined;
}

/** A read-only server's rules in the file are worked out by Toolyard. Only what the file newly hides is read back. */
function withOwnRules(view: FileView, server: StoredServer, ...versions: Entry[]): Entry[] {
  const [was, now] = versions.map((entry) => entry?.toolExposure ?? {});
  const [decide, own] = [exposureDecider(versions[1] ?? {}), server.entry.toolExposure ?? {}];
  const isEdited = !sameValue(now, nativeEntry(view, server).toolExposure);
  const hidden = Object.keys(isEdited ? { ...was, ...now } : {}).filter(
    (rule) => was?.[rule] !== "hidden" && decide(rule).exposure === "hidden",
  );
  // An own rule that the file did not show is in conflict with one that the file adds.
  const before = hidden.map((rule) => [rule, (own[rule] && was?.[rule]) ?? null]);
  return [before, hidden.map((rule) => [rule, "hidden"])].map((changes, index) => {
    const edited = hidden.length > 0 && { toolExposure: withChanges(own, Object.fromEntries(changes)) };
    return (
      versions[index] && withFieldsOf({ ...server.entry, ...edited }, ["exposure", "toolExposure"], versions[index])
    );
  });
}

/** Whether a person must choose. Any other change is in the scope already, or is to something that Toolyard works out. */
export function needsChoice({ server, from, versions: [, scope], merged, ends }: FileChange): boolean {
  return ends !== undefined || from !== server || merged.conflicts.length > 0 || !sameValue(merged.theirs, scope);
}

/** The edits that give the scope the version of each changed server that `take` picks. */
export function editsFor(changes: FileChange[], take: (change: FileChange) => Side): ServerEdits {
  const edits = new Map<string, ServerEdit | null>();
  for (const change of changes) {
    const [{ server, from, versions, returns, ends }, taken] = [change, take(change)];
    const options = withChanges((versions[1] ?? returns)?.options ?? {}, ends ? { throughToolyard: null } : {});
    const edit = taken && { ...taken, options, identity: returns && identityOf(returns) };
    edits.set(from, null).set(server, edit ?? null);
  }
  return edits;
}

/** Once the file's version counts as agreed, Toolyard's is the only change, and is written. */
export function giveWay(agreed: Entries, { server, from, inFile }: FileChange): void {
  agreed.delete(from);
  if (inFile) agreed.set(server, inFile);
}
