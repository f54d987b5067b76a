import { attempt } from "../../../domain/errors.ts";
import { ENTRY_NAME } from "../snippets.ts";
import { type ConfigFile, listAt, objectAt, textsAt, valueAt } from "./config-file.ts";
import { modelSpelling, OFF, type Restrictions, rulesAfter } from "./restrictions.ts";

const TOOL_EVENT = /Tool|Permission/;
/** Each of these is read as a star, which matches no less. */
const REGEX_PART = /(?:\([^)]*\)|\[[^\]]*\]|\\.|[.)])[*+?]?|[\w-]?(?:[*+?]|\{[\d,]*\})/g;

/** A hook that names no tool, or matches the script's too, still runs for each script. */
function singlesOut(matcher: string, prefixes: string[], scriptTool: string): boolean {
  if (attempt(() => new RegExp(matcher).test(scriptTool)) ?? true) return false;
  // In (Edit|Write) the group is the whole name, and no part of one.
  const globs = (/mcp|__/.test(matcher) ? matcher : matcher.replace(/\(\?:|[()]/g, ""))
    .replace(REGEX_PART, "*")
    .replace(/[$^]/g, "")
    .split(/[|,]/);
  return globs.some((glob) => {
    // A pattern may begin in the middle of a name.
    const whole = `${glob.includes("mcp") ? "" : "*"}${glob.trim()}*`;
    return /mcp|__|^\*/.test(glob) && prefixes.some((prefix) => rulesAfter(prefix, whole, "deny").length > 0);
  });
}

/** The `hooks` of a file, in the form that several agents share. `joint` stands between the parts of a tool's name. */
export function hookRules({ path, document }: ConfigFile, joint: "_" | "__", folder?: string): Restrictions {
  const groupsOf = (events: RegExp): unknown[] =>
    Object.entries(objectAt(document, "hooks")).flatMap(([event, groups]) => (events.test(event) ? groups : []));
  const handlers = groupsOf(/./).flatMap((group) => listAt(group, "hooks"));
  const matchers = [
    ...groupsOf(TOOL_EVENT).flatMap((group) => textsAt(group, "matcher")),
    ...handlers.flatMap((handler) => textsAt(handler, "if").map((rule) => rule.replace(/\([^]*/, ""))),
  ];
  const prefixOf = (server: string): string => `mcp${joint}${server}${joint}`;
  return (name) => {
    // Codex writes a dash as an underscore.
    const prefixes = [modelSpelling(name), name.replace(/\W/g, "_")].map(prefixOf);
    if (matchers.some((matcher) => singlesOut(matcher, prefixes, `${prefixOf(ENTRY_NAME)}codemode`)))
      return [{ file: path, rules: OFF, folder, only: "through a hook" }];
    const isCalled = handlers.some((handler) => valueAt(handler, "server") === name);
    return isCalled ? [{ file: path, rules: [], folder, only: "for a hook that calls it" }] : [];
  };
}
