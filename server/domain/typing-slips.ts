import type { FieldErrors } from "./errors.ts";
import { queryNameOf } from "./rest-api.ts";
import type { ServerEntry } from "./server-entry.ts";

/** Why a `toolExposure` key would not do what its author meant. A rule that misses in silence leaves a tool exposed. */
export function globProblem(glob: string, toolNames: readonly string[] = []): string | undefined {
  if (toolNames.includes(glob)) return undefined;
  if (glob.trim() === "") return "Enter a tool name, or a glob such as read_*.";
  if (glob !== glob.trim()) return "Remove the space at the start or the end.";
  if (glob.startsWith("mcp__")) return "Use the server's own name for the tool, without mcp__<server>__.";
  if (/[,|{}]/.test(glob)) return "A rule holds one name or glob. Add a rule for each.";
  if (/[?[\]()^\\+]|\$$|^!|^\.\*|_\.\*/.test(glob))
    return "Only * is special, and it matches any characters. Write a glob such as read_*.";
  return undefined;
}

/**
 * What Pi would accept, but a person cannot have meant. Only values that differ from `before` are judged,
 * so an odd value that came from a file never blocks another edit.
 */
export function typingSlips(
  entry: ServerEntry,
  before: ServerEntry = {},
  toolNames: readonly string[] = [],
): FieldErrors {
  const slips: FieldErrors = {};
  const note = (field: string, problem: string | undefined): void => {
    if (problem) slips[field] = problem;
  };
  const changed = (field: "env" | "headers"): [string, string][] =>
    Object.entries(entry[field] ?? {}).filter(([name, value]) => before[field]?.[name] !== value);

  if (entry.command !== undefined && entry.command !== before.command) {
    note("command", entry.url === undefined ? commandProblem(entry.command) : "Give a command or a URL, not both.");
  }
  if (entry.url !== undefined && entry.url !== before.url) note("url", urlProblem(entry.url));
  if (entry.args?.some((arg) => arg.includes("\0"))) note("args", "An argument cannot hold a NUL character.");
  for (const [name] of changed("env")) {
    if (!/^[^\s=\0]+$/.test(name)) note(`env.${name}`, "A variable's name has no spaces and no =, such as API_KEY.");
  }
  for (const [name, value] of changed("headers")) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) && !(entry.type === "openapi" && queryNameOf(name)))
      note(`headers.${name}`, "A header's name has no spaces and no colon, such as X-Api-Key.");
    else if (/[\r\n\0]/.test(value) && !value.startsWith("!"))
      note(`headers.${name}`, "A header's value must be one line.");
  }
  for (const glob of Object.keys(entry.toolExposure ?? {})) {
    if (!Object.hasOwn(before.toolExposure ?? {}, glob)) note(`toolExposure.${glob}`, globProblem(glob, toolNames));
  }
  return slips;
}

function commandProblem(command: string): string | undefined {
  if (/^https?:\/\//.test(command)) return "This is a URL. Add it as a remote server.";
  if (/[\r\n\0]/.test(command) || command !== command.trim())
    return "Remove the line break or the space around the program.";
  // A path may hold spaces; a bare program name never does.
  if (/^[^\s/\\]+\s|\s-{1,2}\w/.test(command))
    return "Give the program alone, such as npx, and the rest as arguments. No shell runs it.";
  return undefined;
}

function urlProblem(text: string): string | undefined {
  const url = new URL(text);
  if (url.username || url.password)
    return "Take the user name and password out of the URL, and send them in an Authorization header.";
  if (text.includes("${")) return "Variables are not filled in inside a URL. Write the value, or send it in a header.";
  return /\s/.test(text) ? "Remove the space from the URL, or write it as %20." : undefined;
}
