import { hash, randomUUID } from "node:crypto";
import { type HasEntry, movedFields, sameValue } from "../../domain/merge.ts";
import { fromReadOnlyEntry } from "../../domain/read-only.ts";
import { identityOf, type StoredServer } from "../../domain/scope.ts";
import { isOverride, type ServerConfig, withTransportOf } from "../../domain/server-entry.ts";

export interface ServerEdit extends ServerConfig {
  /** Which server this is, where the editor knows. A file does not say, so there it is worked out. */
  identity?: string;
  /** A person added it under this name, so it is no other name's server in disguise. */
  isAdded?: boolean;
}

/** New configurations by server name. `null` removes a server. */
export type ServerEdits<Edit = ServerEdit> = ReadonlyMap<string, Edit | null>;

/** What an edit does to one server. */
export interface Succession {
  /** The server as the scope has it now, perhaps under another name. */
  before?: StoredServer;
  /** For a server that comes back, what it was when it left. */
  departed?: StoredServer;
  after?: StoredServer;
}

type Likeness = (a: StoredServer, b: ServerConfig & { name: string }) => boolean;

/** A token can be replaced while a server is away, so variables and headers do not count here. */
export function sameAddress(a: HasEntry, b: HasEntry): boolean {
  return !movedFields(a, b).some((field) => ["command", "args", "cwd", "url"].includes(field));
}

/** An override names no program, so nothing but its name says which it is. */
export const sameDestination = (a: HasEntry, b: HasEntry): boolean =>
  !isOverride(b.entry) && movedFields(a, b).length === 0;
const sameEntry: Likeness = (a, b) => !isOverride(b.entry) && sameValue(a.entry, b.entry);
/** A file shows a read-only server with rules that Toolyard works out, so a copy that is made there has those. */
const isCopy: Likeness = (a, b) =>
  sameEntry(a, b) ||
  (Boolean(a.options.readOnly) && sameDestination(a, b) && sameValue(a.entry, fromReadOnlyEntry(b.entry, a.entry)));
const sameNameAndAddress: Likeness = (a, b) => a.name === b.name && sameAddress(a, b);

/**
 * Works out which server each edit is about: the one of that name, one that was renamed, one that comes back, or a new
 * one. A server that is recognised brings its options along. `departed` are those that left lately, the latest first.
 */
export function identify(
  servers: readonly StoredServer[],
  edits: ServerEdits,
  departed: readonly StoredServer[],
  fromFile = false,
): Succession[] {
  const holders = new Map(servers.map((server) => [server.name, server]));
  const present = new Set(servers.map(identityOf));
  const leaving = servers.filter(({ name }) => edits.has(name));
  const staying = servers.filter(({ name }) => !edits.has(name));
  const away = departed.filter((server) => !present.has(identityOf(server)));
  const arrivals = [...edits].flatMap(([name, edit]) => (edit ? [{ ...edit, name }] : []));
  const earlierOf = new Map<string, StoredServer>();
  const taken = new Set<StoredServer>();
  const match = (
    candidatesFor: (arrival: (typeof arrivals)[number]) => readonly StoredServer[],
    isLike: Likeness = () => true,
  ): void => {
    for (const arrival of arrivals.filter(({ name }) => !earlierOf.has(name))) {
      const earlier = candidatesFor(arrival).find((server) => !taken.has(server) && isLike(server, arrival));
      if (!earlier) continue;
      earlierOf.set(arrival.name, earlier);
      taken.add(earlier);
    }
  };
  const holderOf = ({ name }: { name: string }): StoredServer[] => [holders.get(name) ?? []].flat();
  const guessing = (candidates: readonly StoredServer[]) => (edit: ServerEdit) =>
    edit.identity === undefined && !edit.isAdded ? candidates : [];

  const byIdentity = new Map([...leaving, ...away].map((server) => [identityOf(server), server]));
  match(({ identity = "" }) => [byIdentity.get(identity) ?? []].flat());
  match(holderOf, sameDestination);
  match(guessing(leaving), sameEntry);
  match(guessing(leaving), sameDestination);
  match(holderOf, sameAddress);
  match(({ identity }) => (identity === undefined ? away : []), sameNameAndAddress);
  match(holderOf);
  match(guessing(leaving), (a, b) => !isOverride(b.entry) && sameAddress(a, b));
  match(guessing(away), sameDestination);

  const successions = arrivals.map((arrival): Succession => {
    const { name, entry, options, identity } = arrival;
    const [earlier, holder] = [earlierOf.get(name), holders.get(name)];
    const isStated = identity !== undefined || (earlier !== undefined && earlier === holder);
    const original = earlier ? undefined : guessing(staying)(arrival).find((server) => isCopy(server, arrival));
    const after = {
      name,
      revision: (earlier?.revision ?? 0) + 1,
      id: earlier ? identityOf(earlier) : (identity ?? `#${randomUUID()}`),
      ...(original && { copyOf: identityOf(original) }),
      // Grants tell destinations apart by their text, so one that stays the same keeps the order of its variables.
      entry: earlier && sameDestination(earlier, arrival) ? withTransportOf(earlier.entry, entry) : entry,
      // The options that came with the edit are those of the name's holder, if it has one.
      options: isStated
        ? options
        : holder
          ? (earlier?.options ?? restraintsOf(holder))
          : { ...earlier?.options, ...options },
    };
    return earlier && present.has(identityOf(earlier)) ? { before: earlier, after } : { departed: earlier, after };
  });
  const removed = leaving.filter((server) => !taken.has(server));
  return [...removed.flatMap((server) => removal(server, fromFile ? staying : [])), ...successions];
}

/**
 * Where the things that are kept under a server's name, its keys and folders, have to go. When a server takes a name,
 * those of its last holder are put under one that no server can have, and they follow that holder if it comes back.
 * `holders` are the scope's servers, and then those that left, the latest first.
 */
export function nameMoves(
  edits: ServerEdits,
  changed: readonly Succession[],
  holders: readonly StoredServer[],
): Map<string, string> {
  const awayName = (name: string, server?: StoredServer): string =>
    `${name} (removed ${hash("sha256", server ? identityOf(server) : randomUUID()).slice(0, 6)})`;
  const lastHolders = new Map(holders.toReversed().map((server) => [server.name, server]));
  const moves = new Map<string, string>();
  const arrivals = changed.flatMap(({ before, departed, after }) =>
    after && before?.name !== after.name ? [{ earlier: before ?? departed, after }] : [],
  );
  // An override adjusts the server that people have under that name, and is no other one.
  for (const { after } of arrivals)
    if (!isOverride(after.entry)) moves.set(after.name, awayName(after.name, lastHolders.get(after.name)));
  // History can bring back a server that left too long ago to be among the holders.
  for (const { after, earlier = edits.get(after.name)?.identity ? after : undefined } of arrivals) {
    if (!earlier) continue;
    moves.set(awayName(earlier.name, earlier), after.name);
    if (identityOf(lastHolders.get(earlier.name) ?? earlier) === identityOf(earlier))
      moves.set(earlier.name, after.name);
  }
  return new Map([...moves].filter(([from, to]) => from !== to));
}

/** A rename can arrive in two steps, the new name first. The original then takes the place of its untouched copy. */
function removal(before: StoredServer, staying: readonly StoredServer[]): Succession[] {
  const copy = staying.find((server) => server.copyOf === identityOf(before) && isCopy(before, server));
  if (!copy) return [{ before }];
  const { entry, options, revision } = before;
  const after = { name: copy.name, revision: revision + 1, id: identityOf(before), entry, options };
  return [{ before: copy }, { before, after }];
}

/** Someone may have kept a copy of a server under a new name and then edited the original, which must stay restrained. */
function restraintsOf({ options: { readOnly, approvals, confine, runsOn } }: StoredServer): StoredServer["options"] {
  // On the host a project's server is confined anyway, and there the option only allows more.
  const isConfined = confine && runsOn !== "host";
  return { ...(readOnly && { readOnly }), ...(approvals && { approvals }), ...(isConfined && { confine }) };
}
