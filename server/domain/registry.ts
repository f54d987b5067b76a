import type { ServerEntry } from "./server-entry.ts";
import { escapeValue } from "./values.ts";

export const WAY_KINDS = ["npm", "pypi", "oci", "remote"] as const;

/** One version of a server in an MCP registry. All its text is the publisher's. */
export interface RegistryServer {
  name: string;
  /** The registry has checked that the publisher holds it. */
  namespace: string;
  /** What to call it in Toolyard. */
  shortName: string;
  description: string;
  version: string;
  repository?: string;
  /** Set when the publisher advises against it, to their reason if they gave one. */
  deprecation?: string;
  ways: Way[];
  /** Why each of its other packages is not offered. */
  unusable: string[];
}

/** Something that the person supplies. */
export interface Question {
  key: string;
  description?: string;
  isRequired: boolean;
  /** What the answer starts as. */
  preset: string;
  choices?: string[];
  /** The name that a secret answer is stored under. */
  secret?: string;
}

/** Fixed text and answers, side by side. */
export type Blanked = (string | { key: string })[];

/** A variable, a header or an argument. It is left out while an optional answer in it is missing. */
export interface Slot {
  name?: string;
  value?: Blanked;
  /** The answer says whether the name is given at all. */
  isSwitch?: boolean;
}

/** One way to run a server or to reach it. */
export interface Way {
  kind: (typeof WAY_KINDS)[number];
  /** The package at its exact version, or the URL. */
  target: string;
  questions: Question[];
  local?: { command: string; runtimeArgs: Slot[]; args: Slot[]; env: Slot[] };
  remote?: { isSse: boolean; url: Blanked; headers: Slot[] };
}

export interface Answered {
  entry: ServerEntry;
  /** What was typed for secrets, by their names. The entry only refers to them. */
  secrets: Record<string, string>;
  /** Required questions with no answer. A secret is never among them, since it can be stored later. */
  missing: string[];
}

export function entryFor({ kind, target, questions, local, remote }: Way, given: Record<string, string>): Answered {
  const answers = new Map(
    questions.map((each) => [
      each.key,
      { ...each, text: Object.hasOwn(given, each.key) ? given[each.key] : each.preset },
    ]),
  );
  /** `literal` keeps text from being read as a variable or a command, whoever wrote it. */
  const filled = (value: Blanked = [], literal = (text: string): string => text): string | undefined => {
    const parts = value.map((part) => {
      if (typeof part === "string") return literal(part);
      const { text, secret, isRequired } = answers.get(part.key) ?? {};
      if (!text && !isRequired) return undefined;
      return secret ? `\${${secret}}` : literal(text || `<${part.key}>`);
    });
    return parts.includes(undefined) ? undefined : parts.join("");
  };
  const pairs = (slots: Slot[]): Record<string, string> | undefined => {
    const kept = slots.map(({ name, value }) => [name, filled(value, escapeValue)]).filter(([, text]) => text);
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  };
  const words = ({ name, value, isSwitch }: Slot): string[] => {
    const text = filled(value);
    if (text === undefined || (isSwitch && text !== "true")) return [];
    return [...(name === undefined ? [] : [name]), ...(value && !isSwitch ? [text] : [])];
  };
  const env = pairs(local?.env ?? []);
  // A container gets only the variables that are named to it.
  const passedOn = kind === "oci" ? Object.keys(env ?? {}).flatMap((name) => ["-e", name]) : [];
  const entry: ServerEntry = local
    ? {
        command: local.command,
        args: [...local.runtimeArgs.flatMap(words), ...passedOn, target, ...local.args.flatMap(words)],
        env,
      }
    : { type: remote?.isSse ? "sse" : undefined, url: filled(remote?.url), headers: pairs(remote?.headers ?? []) };
  const all = [...answers.values()];
  return {
    entry: Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== undefined)),
    secrets: Object.fromEntries(all.flatMap(({ secret, text }) => (secret && text ? [[secret, text]] : []))),
    missing: all.flatMap(({ key, isRequired, secret, text }) => (isRequired && !secret && !text ? key : [])),
  };
}
