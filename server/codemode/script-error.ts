import { shorten, tailOf } from "../model/text.ts";
import { SCRIPT_FILE, SCRIPT_OPENING } from "../sandbox/protocol.ts";
import { OUT_OF_MEMORY, type StopKind } from "../sandbox/sandbox-job.ts";
import { SETTINGS, type Thrown } from "./guest/messages.ts";
import type { ScriptFailure } from "./script.ts";

const QUOTED_LINES = 3;
const QUOTE_MAX_CHARS = 200;
const CALLEE_MAX_CHARS = 80;
const FRAME = new RegExp(`${SCRIPT_FILE}:(\\d+)(?::(\\d+))?`, "g");
const GLOBALS = [
  "tools",
  "text",
  "image",
  "console",
  "store",
  "load",
  "exit",
  "args",
  "ALL_TOOLS",
  ...SETTINGS.lookups,
];

const UNPACKING_ERROR = /^TypeError: (cannot convert to object|value is not iterable|.* 'Symbol.iterator' of )/;
const DECLARES_PATTERN = /\b(const|let|var) ?[[{]/;
const UNPACKS_OTHERWISE = /Object\.|Array\.from|\.\.\.| of |new (Set|Map)|[\]}]\) ?=>/;
const WITHOUT_POSITION = /^(\/\/|[\]});,]*$|try \{$)/;

const NOT_JSON = "That text is not JSON. Return it as it is to see its layout.";
const NO_MODULES =
  "Scripts have no modules and no Node. Files, commands and the network are reached through tools: api() lists them.";
const NO_TIMERS =
  "Scripts have no timers and cannot sleep. Await the tool call itself, or check again in a later script.";
const MISSING_GLOBALS: [names: string[], hint: string][] = [
  [["require", "process", "module", "exports", "fs", "path", "__dirname", "Deno", "Bun"], NO_MODULES],
  [["setTimeout", "setInterval", "setImmediate", "clearTimeout", "sleep"], NO_TIMERS],
  [
    ["fetch", "XMLHttpRequest", "WebSocket"],
    'Scripts have no network. Look for a tool: api({ query: "fetch a URL" }).',
  ],
  [["Buffer"], "Use atob, btoa, TextEncoder and TextDecoder."],
  [["Intl"], "Format numbers and dates by hand, with toFixed or toISOString."],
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
export function explainThrown({ head, stack }: Thrown, code: string, exhausted: boolean): ScriptFailure {
  const lines = code.split("\n");
  const frames = framesOf(stack, lines);
  if (frames[0] && UNPACKING_ERROR.test(head)) frames[0] = moveToPattern(frames[0], lines);
  const [top] = frames;
  // With no memory left for an error object, QuickJS throws null.
  const memory = head === "InternalError: out of memory" || (exhausted && head === "Error: null");
  const callee = head === "TypeError: not a function" && top ? calleeAt(top) : undefined;
  const heading = memory ? OUT_OF_MEMORY : callee ? `TypeError: ${callee} is not a function` : head;
  const quotes = frames.map((frame, index) => `  ${index === 0 ? "at" : "from"} line ${frame.line}: ${quote(frame)}`);
  const hint =
    head.startsWith("SyntaxError") && stack.includes("at parse (native)") ? NOT_JSON : hintFor(head, top?.source ?? "");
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

function quote({ source, offset }: Frame): string {
  const from = source.length > QUOTE_MAX_CHARS ? Math.max(0, Math.min(offset, source.length) - QUOTE_MAX_CHARS / 2) : 0;
  return (from > 0 ? "…" : "") + shorten(tailOf(source, source.length - from).trim(), QUOTE_MAX_CHARS);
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

function hintFor(head: string, source: string): string | undefined {
  const missing = /^ReferenceError: '?([\w$]+)'? is not defined$/.exec(head)?.[1];
  if (missing?.includes("__") && missing !== "__dirname")
    return `Tools are members of tools: await tools.${missing}({ ... }).`;
  if (missing) return MISSING_GLOBALS.find(([names]) => names.includes(missing))?.[1];
  const hidden = /^ReferenceError: ([\w$]+) is not initialized$/.exec(head)?.[1];
  if (hidden && GLOBALS.includes(hidden))
    return `Your own variable ${hidden} hides the global of that name. Rename it.`;
  if (head.startsWith("ReferenceError: could not load module")) return NO_MODULES;
  if (!head.startsWith("SyntaxError")) return undefined;
  const statement = source.trimStart();
  if (/^import\b/.test(statement)) return NO_MODULES;
  if (/^export\b/.test(statement)) return "A script is the body of an async function, not a module: use return.";
  return undefined;
}
