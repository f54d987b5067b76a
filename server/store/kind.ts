import { z } from "zod";
import { rounded } from "../domain/json.ts";
import { isJsonObject } from "../domain/tools.ts";
import type { Topic } from "./changes.ts";
import type { KindTable } from "./kind-rows.ts";

/** What a write must name. The database deletes the value along with it. */
interface Owners {
  installation: object;
  person: { userId: string };
  scope: { scopeId: string };
  "person in a scope": { userId: string; scopeId: string };
}

/** One sort of stored value. */
export interface Kind {
  /** It is stored with each value, so it never changes. */
  name: string;
  /**
   * It only checks. A reader gets the value as it was stored, with its unknown keys, their order and its exact numbers,
   * so a default or a transform has no effect.
   */
  schema: z.ZodType;
  /** Takes the place of `schema` for these ids. */
  schemaById?: Record<string, z.ZodType>;
  /** Add one when a released value no longer fits the schema. The first turns version 1 into 2, and so on. */
  upgrades?: readonly ((older: never) => unknown)[];
  owner: keyof Owners;
  /** Each write announces it for the value's owner, on every replica. Give one if a cache or a page follows the kind. */
  topic?: Topic;
  /** For a value that others than its owner see. */
  announceTo?: "everybody";
  /** Nothing is lost or let through without such a value, so one that cannot be read counts as absent. */
  isDisposable?: true;
  /** How long a value lasts after each write. Not for a kind that is cached, or has a table of its own. */
  keptMs?: number;
  /** Without a table of its own, it is kept in `Document`. */
  table?: KindTable;
}

export type ValueOf<K extends Kind> = z.input<K["schema"]>;

/** A value is deleted with its person or its scope, and after it expires. */
export interface Lifetime {
  userId?: string;
  scopeId?: string;
  expiresAt?: Date;
}

/** The last argument of a write. In a table of its own, the id names the owner. */
export type LifetimeOf<K extends Kind, Given = Lifetime> = K extends { table: KindTable }
  ? [lifetime?: undefined]
  : K["owner"] extends "installation"
    ? [lifetime?: Given]
    : [lifetime: Given & Owners[K["owner"]]];

const defined = new Map<string, Kind>();

/** By name, the kinds of every module that has been loaded. */
export const definedKinds: ReadonlyMap<string, Kind> = defined;

export function defineKind<const K extends Kind>(kind: K): K {
  if (defined.has(kind.name)) throw new Error(`The kind "${kind.name}" is defined twice.`);
  defined.set(kind.name, kind);
  return kind;
}

/** For a part whose fields someone else decides, such as a server's tool definition. The check does not look inside. */
export function anyObject<T extends object>(): z.ZodType<T, T> {
  return ANY_OBJECT as z.ZodType<T, T>;
}

const ANY_OBJECT = z.custom(isJsonObject, "Invalid input: expected object");

export function versionOf({ upgrades = [] }: Kind): number {
  return upgrades.length + 1;
}

export function upgraded({ upgrades = [] }: Kind, stored: unknown, version: number): unknown {
  return upgrades.slice(version - 1).reduce((value, upgrade) => upgrade(value as never), stored);
}

/** Says where a value does not fit its kind. It quotes no value, since that may be a secret. */
export function misfitIn(kind: Kind, id: string, value: unknown): string | undefined {
  const schema = kind.schemaById?.[id] ?? kind.schema;
  // Compiling a schema takes longer than checking the few values that start-up reads.
  if (z.validate(schema, value, { jitless: true })) return undefined;
  // To zod, an exact number is no number.
  const [issue] = schema.safeParse(value === undefined ? value : rounded(value), { jitless: true }).error?.issues ?? [];
  return issue && `${issue.path.join(".") || "the value"} does not fit (${issue.message})`;
}
