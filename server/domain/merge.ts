import { inOrder, type Items, loosens, mergeOrder, RULE_LISTS, sameOrder, weave } from "./merge-rules.ts";
import { type ServerConfig, TRANSPORT_FIELDS } from "./server-entry.ts";
import { isJsonObject } from "./tools.ts";

/** One version of a server. Undefined where that side does not have it. */
export type Side = ServerConfig | undefined;

export const CHOICES = ["ours", "theirs", "both"] as const;
export type Choice = (typeof CHOICES)[number];
/** By a conflict's key. `both` settles only a conflict that offers it. */
export type Choices = Readonly<Record<string, Choice>>;

export interface Conflict {
  /** A path such as `entry.env.TOKEN` or `options.approvals.delete_*`. For the last three kinds, the kind. */
  key: string;
  /**
   * - `value`: both sides changed this key. A value is undefined where the key is absent.
   * - `order`: the rules merge, but their order decides which wins. `ours` and `theirs` are the two orders.
   * - `server`: one side removed what the other changed, or both added a server of this name.
   * - `destination`: the sides changed different transport fields, and nobody has seen them together.
   * - `exposure`: together the changes would expose a tool more, or guard it less, than either side does.
   *
   * The values of the last three are servers, cut down to the fields in question.
   */
  kind: "value" | "order" | "server" | "destination" | "exposure";
  base?: unknown;
  ours?: unknown;
  theirs?: unknown;
  /** What keeping both changes would give, where that can be chosen. */
  both?: unknown;
}

export interface Merged<T = Side> {
  /** Each side with the other's changes taken in. They differ only while there is a conflict. */
  ours: T;
  theirs: T;
  /** Settling these can bring up others: the order of rules, say, is asked for once their values are known. */
  conflicts: Conflict[];
}

type Versions<T = unknown> = [base: T, ours: T, theirs: T];
type Pair<T = unknown> = [ours: T, theirs: T];

/** Fields that merge key by key, but whose result must also be fit as a whole. */
interface Group {
  kind: "destination" | "exposure";
  entry: readonly string[];
  options: readonly string[];
  needsConsent(merged: ServerConfig, ours: ServerConfig, theirs: ServerConfig): boolean;
}

const GROUPS: Group[] = [
  {
    kind: "destination",
    entry: TRANSPORT_FIELDS,
    options: [],
    needsConsent: (merged, ...sides) => new Set(sides.flatMap((side) => movedFields(merged, side))).size > 1,
  },
  { kind: "exposure", entry: ["exposure", "toolExposure"], options: ["readOnly", "approvals"], needsConsent: loosens },
];

/** Merges one server three ways, key by key. Where both sides changed a key and no choice settles it, each keeps its own. */
export function mergeServer(base: Side, ours: Side, theirs: Side, choices: Choices = {}): Merged {
  [base, ours, theirs] = [configOf(base), configOf(ours), configOf(theirs)];
  if (!base || !ours || !theirs) {
    const conflicts: Conflict[] = [];
    const pair = mergeWhole({ key: "server", kind: "server" }, [base, ours, theirs], choices, conflicts);
    return { ours: pair[0], theirs: pair[1], conflicts };
  }
  const merged = mergeFields(base, ours, theirs, choices);
  for (const group of GROUPS) settleGroup(group, [base, ours, theirs], merged, choices);
  return merged;
}

/** The same merge for settings that are not a server's. */
export function mergeFields<T extends object>(base: T, ours: T, theirs: T, choices: Choices = {}): Merged<T> {
  const conflicts: Conflict[] = [];
  const pair = mergeAt("", [base, ours, theirs], choices, conflicts) as Pair<T>;
  return { ours: pair[0], theirs: pair[1], conflicts };
}

/** The agreed version moves on wherever the two sides now say the same, and nowhere else. */
export function nextAgreed(agreed: Side, ours: Side, theirs: Side): Side {
  [agreed, ours, theirs] = [configOf(agreed), configOf(ours), configOf(theirs)];
  if (!agreed || !ours || !theirs) return sameValue(ours, theirs) ? ours : agreed;
  return agreedAt("", [agreed, ours, theirs]) as ServerConfig;
}

export type HasEntry = Pick<ServerConfig, "entry">;

/** The transport fields in which two servers differ. */
export function movedFields(a: HasEntry, b: HasEntry): string[] {
  return TRANSPORT_FIELDS.filter((field) => !sameValue(a.entry[field], b.entry[field]));
}

/** The order of keys counts only among exposure rules. */
export function sameValue(a: unknown, b: unknown, key = ""): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => sameValue(item, b[index]));
  if (!isJsonObject(a) || !isJsonObject(b)) return JSON.stringify(a) === JSON.stringify(b);
  const [left, right] = [fieldsOf(a), fieldsOf(b)];
  return (
    left.size === right.size &&
    [...left].every(([name, value]) => sameValue(value, right.get(name), name)) &&
    (!/(^|^entry\.)toolExposure$/.test(key) || sameOrder(left, right))
  );
}

function configOf(side: Side): Side {
  return side && { entry: side.entry, options: side.options };
}

function fieldsOf(value: unknown): Items {
  return new Map(Object.entries(value ?? {}).filter(([, field]) => field !== undefined));
}

/** The keys inside the three versions of a value. Undefined for a value that merges as one, such as a list of arguments. */
function itemsAt(key: string, versions: Versions): Versions<Items> | undefined {
  const list = RULE_LISTS.get(key);
  const isRule = [...RULE_LISTS.keys()].some((field) => key.startsWith(`${field}.`));
  if (isRule || (!list && !versions.every((value) => value === undefined || isJsonObject(value)))) return undefined;
  return versions.map(list?.itemsOf ?? fieldsOf) as Versions<Items>;
}

/** A map or list that has lost its last item stays only where `isKept`. */
function valueAt(key: string, items: Items, isKept: boolean): unknown {
  if (items.size === 0 && !isKept) return undefined;
  return RULE_LISTS.get(key)?.valueOf(items) ?? Object.fromEntries(items);
}

function eachKey<T>(key: string, sides: Versions<Items>, visit: (key: string, values: Versions) => T): [string, T][] {
  return [...new Set(sides.flatMap((side) => [...side.keys()]))].map((name) => [
    name,
    visit(key ? `${key}.${name}` : name, sides.map((side) => side.get(name)) as Versions),
  ]);
}

function present(entries: [string, unknown][]): Items {
  return new Map(entries.filter(([, value]) => value !== undefined));
}

function mergeWhole<T>(
  about: Pick<Conflict, "key" | "kind">,
  [base, ours, theirs]: Versions<T>,
  choices: Choices,
  conflicts: Conflict[],
): Pair<T> {
  const { key } = about;
  if (sameValue(ours, theirs, key)) return [ours, theirs];
  if (sameValue(base, ours, key)) return [theirs, theirs];
  if (sameValue(base, theirs, key) || choices[key] === "ours") return [ours, ours];
  if (choices[key] === "theirs") return [theirs, theirs];
  conflicts.push({ ...about, base, ours, theirs });
  return [ours, theirs];
}

function mergeAt(key: string, versions: Versions, choices: Choices, conflicts: Conflict[]): Pair {
  const [base, ours, theirs] = versions;
  if (sameValue(ours, theirs, key)) return [ours, theirs];
  const sides = itemsAt(key, versions);
  const list = RULE_LISTS.get(key);
  if (!sides || (list && (sameValue(base, ours, key) || sameValue(base, theirs, key))))
    return mergeWhole({ key, kind: "value" }, versions, choices, conflicts);

  const known = conflicts.length;
  const pairs = eachKey(key, sides, (inner, values) => mergeAt(inner, values, choices, conflicts));
  const views = [0, 1].map((side) => present(pairs.map(([name, pair]) => [name, pair[side]]))) as Pair<Items>;
  const isKept = base === undefined || (ours !== undefined && theirs !== undefined);
  const arranged = (view: Items, order: string[]): unknown => valueAt(key, inOrder(view, order), isKept);
  const [ourKeys, theirKeys] = [[...sides[1].keys()], [...sides[2].keys()]];
  if (!list) return [arranged(views[0], [...ourKeys, ...theirKeys]), arranged(views[1], [...theirKeys, ...ourKeys])];

  const orders = { ours: weave(ourKeys, theirKeys), theirs: weave(theirKeys, ourKeys), both: undefined };
  const order = mergeOrder(list, sides, views) ?? orders[choices[key] ?? "both"];
  if (order) return [arranged(views[0], order), arranged(views[1], order)];
  if (conflicts.length === known) {
    const [first, second] = [arranged(views[0], orders.ours), arranged(views[1], orders.theirs)];
    conflicts.push({ key, kind: "order", base, ours: first, theirs: second });
  }
  return [ours, theirs];
}

function agreedAt(key: string, versions: Versions): unknown {
  const [agreed, ours, theirs] = versions;
  if (sameValue(ours, theirs, key)) return ours;
  const sides = itemsAt(key, versions);
  if (!sides || (RULE_LISTS.has(key) && !(sameOrder(sides[1], sides[2]) && hasOrder(key, versions)))) return agreed;
  const order = weave(inOrder(sides[2], sides[1].keys()).keys(), sides[0].keys());
  return valueAt(key, inOrder(present(eachKey(key, sides, agreedAt)), order), agreed !== undefined);
}

function hasOrder(key: string, versions: Versions): boolean {
  const conflicts: Conflict[] = [];
  mergeAt(key, versions, {}, conflicts);
  return conflicts.every(({ kind }) => kind !== "order");
}

function partOf(group: Group, { entry, options }: ServerConfig): ServerConfig {
  const cut = (value: object, fields: readonly string[]): object =>
    Object.fromEntries(inOrder(fieldsOf(value), fields));
  return { entry: cut(entry, group.entry), options: cut(options, group.options) };
}

function withPartOf(group: Group, server: ServerConfig, source: ServerConfig): ServerConfig {
  const part = partOf(group, source);
  const lay = (side: keyof ServerConfig): object =>
    Object.fromEntries(
      Object.entries({ ...server[side], ...part[side] }).filter(
        ([field]) => !group[side].includes(field) || field in part[side],
      ),
    );
  return { entry: lay("entry"), options: lay("options") };
}

/** Until somebody has seen and chosen a result that needs consent, each side keeps these fields as it had them. */
function settleGroup(
  group: Group,
  versions: Versions<ServerConfig>,
  merged: Merged<ServerConfig>,
  choices: Choices,
): void {
  const { kind } = group;
  const [, ours, theirs] = versions;
  const parts = versions.map((version) => partOf(group, version));
  const needsConsent = (view: ServerConfig): boolean =>
    !parts.slice(1).some((part) => sameValue(part, partOf(group, view))) && group.needsConsent(view, ours, theirs);
  if (![merged.ours, merged.theirs].some(needsConsent)) return;
  const both = partOf(group, merged.ours);
  const isOpen = !sameValue(both, partOf(group, merged.theirs));
  const choice = isOpen ? undefined : choices[kind];
  if (choice === "both") return;
  if (!isOpen && !choice)
    merged.conflicts.push({ key: kind, kind, base: parts[0], ours: parts[1], theirs: parts[2], both });
  merged.ours = withPartOf(group, merged.ours, choice === "theirs" ? theirs : ours);
  merged.theirs = withPartOf(group, merged.theirs, choice === "ours" ? ours : theirs);
}
