import type { Catalog } from "../catalog/catalog.ts";
import { shorten, tailOf } from "../../domain/text.ts";
import { SCRIPT_FILE, SCRIPT_OPENING } from "../../sandbox/protocol.ts";
import { OUT_OF_MEMORY, type StopKind } from "../../sandbox/sandbox-job.ts";
import { SETTINGS, type Thrown } from "./guest/messages.ts";
import type { ScriptEnvironment, ScriptFailure } from "./script.ts";

const QUOTED_LINES = 3;
const QUOTE_MAX_CHARS = 200;
const CALLEE_MAX_CHARS = 80;
const FRAME = new RegExp(`${SCRIPT_FILE}:(\\d+)(?::(\\d+))?`, "g");
const GLOBAL_FUNCTIONS = ["text", "image", "store", "load", "exit", "sleep", ...SETTINGS.lookups];
const GLOBALS = ["tools", "console", "args", "ALL_TOOLS", ...GLOBAL_FUNCTIONS];
/** A name as it is called, with its dots and with hyphens that JavaScript takes for minus signs. */
const CALLED_NAME = /(?<![\w$.-])[\w$.-]{1,200}(?=\()/g;

const UNPACKING_ERROR = /^TypeError: (cannot convert to object|value is not iterable|.* 'Symbol.iterator' of )/;
const DECLARES_PATTERN = /\b(const|let|var) ?[[{]/;
const UNPACKS_OTHERWISE = /Object\.|Array\.from|\.\.\.| of |new (Set|Map)|[\]}]\) ?=>/;
const WITHOUT_POSITION = /^(\/\/|[\]});,]*$|try \{$)/;

const NOT_JSON = "That text is not JSON. Return it as it is to see its layout.";
const NOT_TEXT = "JSON.parse was given an object. A result's r.data is parsed already, and r.text is its text.";
const NO_MODULES =
  "Scripts have no modules and no Node. Files, commands and the network are reached through tools: api() lists them.";
const NO_TIMERS =
  "Scripts have no timers. To pause, use the built-in await sleep(ms), and define no sleep of your own.";
const MIXED_BIGINT =
  "An integer beyond 2^53 is a BigInt here, so that it keeps its digits. Compute with other BigInts (id + 1n), or use Number(value) where a rounded value will do.";
const MISSING_GLOBALS: [names: string[], hint: string][] = [
  [["require", "process", "module", "exports", "fs", "path", "__dirname", "Deno", "Bun"], NO_MODULES],
  [["setTimeout", "setInterval", "setImmediate", "clearTimeout", "clearInterval"], NO_TIMERS],
  [
    ["fetch", "XMLHttpRequest", "WebSocket"],
    'Scripts have no network. Look for a tool: api({ query: "fetch a URL" }).',
  ],
  [["Buffer"], "Use atob, btoa, TextEncoder and TextDecoder."],
];

const STOP_HEADINGS: Record<StopKind, string> = {
  stalled: "Error: ",
  timeout: "Script timed out: ",
  memory: "",
  limit: "Script stopped at a limit: ",
  cancelled: "Script aborted: ",
  sandbox: "Script sandbox failed: ",
};

interface Frame {
  line: number;
  source: string;
  /** Into `source`. */
  offset: number;
}

export function explainStop(kind: StopKind, message: string): ScriptFailure {
  return { kind: kind === "stalled" ? "script" : kind, message: STOP_HEADINGS[kind] + message };
}

/** The error as a model can act on it: what failed, on which lines, and what to do instead. */
export function explainThrown(
  { head, stack }: Thrown,
  code: string,
  exhausted: boolean,
  { catalog, mask }: Pick<ScriptEnvironment, "catalog" | "mask">,
): ScriptFailure {
  const lines = code.split("\n");
  const frames = framesOf(stack, lines);
  if (frames[0] && UNPACKING_ERROR.test(head)) frames[0] = moveToPattern(frames[0], lines);
  const [top] = frames;
  // With no memory left for an error object, QuickJS throws null.
  const memory = head === "InternalError: out of memory" || (exhausted && head === "Error: null");
  const callee = head === "TypeError: not a function" && top ? calleeAt(top) : undefined;
  const heading = memory ? OUT_OF_MEMORY : callee ? `TypeError: ${callee} is not a function` : head;
  const quotes = frames.map(
    (frame, index) => `  ${index === 0 ? "at" : "from"} line ${frame.line}: ${quote(frame, mask)}`,
  );
  const hint =
    head.startsWith("SyntaxError") && stack.includes("at parse (native)")
      ? jsonHint(head)
      : hintFor(heading, top?.source ?? "", catalog());
  return {
    kind: memory ? "memory" : "script",
    message: [heading, ...quotes, ...(hint ? [hint] : [])].join("\n"),
    line: top?.line,
  };
}

/** QuickJS records no position for `const { a } = b`, so it blames the statement before. */
function moveToPattern(frame: Frame, lines: string[]): Frame {
  const next = lines.findIndex((line, index) => index >= frame.line && !WITHOUT_POSITION.test(line.trim()));
  const source = lines[next] ?? "";
  const atScriptStart = frame.offset < 0 && DECLARES_PATTERN.test(frame.source);
  return DECLARES_PATTERN.test(source) && !UNPACKS_OTHERWISE.test(frame.source) && !atScriptStart
    ? { line: next + 1, source, offset: 0 }
    : frame;
}

function framesOf(stack: string, lines: string[]): Frame[] {
  const lastLine = lines.findLastIndex((line) => line.trim() !== "") + 1;
  const frames = new Map<number, Frame>();
  for (const [, lineText, columnText] of stack.matchAll(FRAME)) {
    // An unclosed bracket is noticed only in the wrapper, after the script's end.
    const line = Math.min(Number(lineText), lastLine);
    const offset = Number(columnText ?? 1) - 1 - (line === 1 ? SCRIPT_OPENING.length : 0);
    if (line > 0 && !frames.has(line)) frames.set(line, { line, source: lines[line - 1] ?? "", offset });
    if (frames.size === QUOTED_LINES) break;
  }
  return [...frames.values()];
}

function quote({ source, offset }: Frame, mask: ScriptEnvironment["mask"]): string {
  if (source.length <= QUOTE_MAX_CHARS) return source.trim();
  const from = Math.max(0, Math.min(offset, source.length) - QUOTE_MAX_CHARS / 2);
  return (from > 0 ? "…" : "") + shorten(tailOf(mask(source), source.length - from).trim(), QUOTE_MAX_CHARS);
}

/** QuickJS points at the call's bracket, or at the start of the statement. There only a lone call is certain. */
function calleeAt({ source, offset }: Frame): string | undefined {
  const bracket =
    source[offset] === "(" ? offset : source.indexOf("(") === source.lastIndexOf("(") ? source.indexOf("(") : -1;
  if (bracket <= 0) return undefined;
  return /[\w$.?]*[\w$]$/
    .exec(source.slice(Math.max(0, bracket - CALLEE_MAX_CHARS), bracket))?.[0]
    .replace(/^\??\./, "(…).");
}

/** An object becomes the text "[object Object]". */
function jsonHint(head: string): string {
  return head.endsWith("'object'") ? NOT_TEXT : NOT_JSON;
}

/** The tool meant by a call that holds an undefined name: `echo()`, `shop.echo()` or `tools.get-sum()`. */
function toolMeant(missing: string, source: string, catalog: Catalog): string | undefined {
  const called = source.match(CALLED_NAME)?.find((name) => name.split(/[.-]/).includes(missing));
  return called && catalog.find(called.replace(/^tools\./, ""))?.scriptName;
}

function hintFor(head: string, source: string, catalog: Catalog): string | undefined {
  const missing = /^ReferenceError: '?([\w$]+)'? is not defined$/.exec(head)?.[1];
  const meant = missing && toolMeant(missing, source, catalog);
  if (meant) return `Write the call like this: await tools.${meant}({ ... }).`;
  if (missing?.includes("__") && missing !== "__dirname") return "Tools are members of tools. api() lists them.";
  if (missing) return MISSING_GLOBALS.find(([names]) => names.includes(missing))?.[1];
  const hidden = /^ReferenceError: ([\w$]+) is not initialized$/.exec(head)?.[1];
  const shadowed =
    GLOBALS.find((name) => name === hidden) ??
    GLOBAL_FUNCTIONS.find((name) => head === `TypeError: ${name} is not a function`);
  if (shadowed) return `Your own variable ${shadowed} hides the global of that name. Rename it.`;
  if (head.startsWith("ReferenceError: could not load module")) return NO_MODULES;
  if (/^TypeError: (cannot convert bigint|bigint (argument|operands))/.test(head)) return MIXED_BIGINT;
  if (!head.startsWith("SyntaxError")) return undefined;
  const statement = source.trimStart();
  if (/^import\b/.test(statement)) return NO_MODULES;
  if (/^export\b/.test(statement)) return "A script is the body of an async function, not a module: use return.";
  return undefined;
}
