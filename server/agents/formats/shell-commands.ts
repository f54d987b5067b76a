import { ToolyardError } from "../../domain/errors.ts";
import type { JsonObject } from "../../domain/tools.ts";
import { escapeValue } from "../../domain/values.ts";
import { type AgentId, agentOf, AGENTS } from "../agents.ts";
import { readShellLine, refuseOperators, type Word } from "../kit/command-line.ts";
import { findInDocument } from "./config-documents.ts";
import { type Passage, readJson } from "../../files/config-syntax.ts";
import type { Findings, FoundServer } from "./found-server.ts";
import { toPiValue } from "./import-values.ts";
import { isLauncher } from "./server-names.ts";

const PROGRAMS = new Map(
  AGENTS.flatMap(({ id, dialect }) => dialect?.programs?.map((name) => [name, id] as const) ?? []),
);
const PROMPT = /[^\S\n]*(?:(?:[$%>❯]|PS[^>\n]{0,200}>|[A-Z]:\\[^>\n]{0,200}>|\S{1,80}@\S{1,80}\$)[^\S\n]+)?/y;
const ADD_COMMAND = new RegExp(
  String.raw`(?:^|&&|;)\s?(?:\w+=\S*\s)*(?:(?:${[...PROGRAMS.keys()].join("|")})\s+mcp\s+add|code(?:-insiders)?\s+--add-mcp)`,
);
const ASSIGNMENT = /^[A-Za-z_]\w*=/;
const WEB_URL = /^(?:https?:\/\/|(?:localhost|127\.0\.0\.1):\d)/i;
const LINE_HEAD_CHARS = 500;

const SHORT_OPTIONS = new Map([
  ["-e", "env"],
  ["-H", "header"],
  ["-t", "transport"],
  ["-s", "scope"],
  ["-l", "local"],
]);
const SWITCHES = ["local", "trust", "client-secret"];
/** Options with a value, and the field of the entry that each one sets. An empty field is of no use here. */
const FIELDS = new Map(
  Object.entries({
    transport: "type",
    type: "type",
    url: "url",
    cwd: "cwd",
    timeout: "timeout",
    description: "description",
    exposure: "exposure",
    "bearer-token-env-var": "bearer_token_env_var",
    "include-tools": "includeTools",
    "exclude-tools": "excludeTools",
    "client-id": "oauth.clientId",
    "callback-port": "oauth.callbackPort",
    "oauth-grant-type": "oauth.grantType",
    "oauth-scope": "oauth.scope",
    "oauth-metadata-url": "oauth.authServerMetadataUrl",
    "oauth-client-id": "oauth.clientId",
    "oauth-client-secret": "oauth.clientSecret",
    "oauth-callback-port": "oauth.callbackPort",
    "oauth-client-name": "oauth.clientName",
    "oauth-client-registration": "oauth.clientRegistration",
    env: "env",
    header: "headers",
    scope: "",
    project: "",
    "runs-on": "",
  }),
);

const problem = (message: string): ToolyardError => new ToolyardError("invalid_input", message);

function wordFrom({ text, variables }: Word, offset: number): Word {
  const moved = variables.map(({ start, end, name }) => ({ start: start - offset, end: end - offset, name }));
  return { text: text.slice(offset), variables: moved.filter(({ start }) => start >= 0) };
}

/** What the shell would have filled in becomes a reference. The rest is read as the client would have read it. */
function piValueOf({ text, variables }: Word, convert: (text: string) => string): string {
  const parts = variables.map(
    ({ start, name }, index) => `${convert(text.slice(variables[index - 1]?.end ?? 0, start))}\${${name}}`,
  );
  return parts.join("") + convert(text.slice(variables.at(-1)?.end ?? 0));
}

function splitPair(word: Word, field: string): [string, Word] {
  const match = (field === "env" ? /^([^=]+)=/ : /^([^=:]+)[=:]\s*/).exec(word.text);
  if (!match) throw problem(field === "env" ? "Write a variable as NAME=value." : 'Write a header as "Name: value".');
  return [match[1] ?? "", wordFrom(word, match[0].length)];
}

function readArguments(words: Word[], client: AgentId): { positional: Word[]; options: [string, Word][] } {
  const positional: Word[] = [];
  const options: [string, Word][] = [];
  const hasDivider = words.some(({ text }) => text === "--");
  for (let index = 0, word = words[0]; word; word = words[++index]) {
    if (word.text === "--") return { positional: positional.concat(words.slice(index + 1)), options };
    const [flag = ""] = word.text.split("=", 1);
    const option = SHORT_OPTIONS.get(flag) ?? (flag.startsWith("--") ? flag.slice(2) : "");
    const field = FIELDS.get(option);
    // Claude Code and Gemini CLI take their own options anywhere. For the others, what follows the program is its own.
    const inProgram = positional.length >= 2 && !WEB_URL.test(positional[1]?.text ?? "");
    const takesAnywhere =
      client === "gemini" || (client === "claude-code" && (hasDivider || /^(?:env|scope)$/.test(option)));
    if (inProgram && (client === "pi" || client === "codex"))
      return { positional: positional.concat(words.slice(index)), options };
    if (!word.text.startsWith("-") || (inProgram && !(takesAnywhere && (field !== undefined || option === "trust")))) {
      positional.push(word);
    } else if (!SWITCHES.includes(option)) {
      if (field === undefined)
        throw problem(`The option ${flag} is not known. Put -- before the server's own command.`);
      const value = flag === word.text ? words[++index] : wordFrom(word, flag.length + 1);
      if (!value) throw problem(`${flag} needs a value.`);
      // In "docker run -e NAME" the option is the program's own.
      if (inProgram && field === "env" && !ASSIGNMENT.test(value.text)) positional.push(word, value);
      else options.push([field, value]);
      const further = field === "env" ? ASSIGNMENT : field === "headers" ? /^[\w-]+: / : undefined;
      for (let next = words[index + 1]; next && further?.test(next.text); next = words[++index + 1])
        options.push([field, next]);
    }
  }
  return { positional, options };
}

function readAdd(words: Word[], client: AgentId): FoundServer {
  const { positional, options } = readArguments(words, client);
  const [name, ...target] = positional.map(({ text }) => text);
  const warnings: string[] = [];
  const fields: JsonObject = {};
  const toolLists = { includeTools: [] as string[], excludeTools: [] as string[] };
  const groups = {
    env: new Map<string, string>(),
    headers: new Map<string, string>(),
    oauth: new Map<string, string>(),
  };
  const valueOf = (word: Word, field: string): string =>
    piValueOf(word, (text) => toPiValue(text, { format: client, field, warn: (warning) => warnings.push(warning) }));
  for (const [field, word] of options) {
    if (field === "env" || field === "headers") {
      const [key, value] = splitPair(word, field);
      groups[field].set(key, valueOf(value, `${field}.${key}`));
    } else if (field.startsWith("oauth.")) {
      groups.oauth.set(field.slice("oauth.".length), field.endsWith("Secret") ? valueOf(word, field) : word.text);
    } else if (field === "includeTools" || field === "excludeTools") toolLists[field].push(word.text);
    else if (field) fields[field] = word.text;
  }
  for (const [group, values] of Object.entries(groups)) if (values.size > 0) fields[group] = Object.fromEntries(values);
  for (const [field, lists] of Object.entries(toolLists)) if (lists.length > 0) fields[field] = lists.join().split(",");
  const isRemote = WEB_URL.test(target[0] ?? "") || /^(?:http|sse)$/.test(String(fields.type));
  if (isRemote && target.length > 1)
    throw problem("There is more text after the URL. Put quotes around a value with spaces.");
  if (target.length > 0) fields[isRemote ? "url" : "command"] = isRemote ? target[0] : target;
  // Pi's entries are otherwise kept whole, and these fields are not an entry yet.
  return { name, raw: fields, format: client === "pi" ? "unknown" : client, hasPiValues: true, warnings };
}

function readAddJson(words: Word[]): FoundServer {
  const [name, json] = readArguments(words, "gemini").positional;
  if (!name || !json) throw problem("add-json needs a name and the server's JSON in quotes.");
  const [server] = findInDocument(readJson({ text: json.text, firstLine: 1 }), "claude-code").servers;
  return { format: "claude-code", raw: {}, ...server, name: name.text };
}

/** `code --add-mcp JSON`, which may be repeated. The JSON holds the name. */
function readAddMcp(words: Word[]): FoundServer[] {
  refuseOperators(words);
  const texts = words.flatMap(({ text }) => /^(--add-mcp)=(.*)/s.exec(text)?.slice(1) ?? text);
  return texts.flatMap((text, index) =>
    texts[index - 1] === "--add-mcp" ? findInDocument(readJson({ text, firstLine: 1 }), "vscode").servers : [],
  );
}

function readBare(words: Word[]): FoundServer {
  refuseOperators(words);
  const [first, ...rest] = words;
  if (first && rest.length === 0 && WEB_URL.test(first.text)) return { raw: { url: first.text }, format: "unknown" };
  const start = programIndex(words);
  const env = words
    .slice(0, start)
    .filter(({ text }) => text !== "env")
    .map((word) => splitPair(word, "env"));
  const raw = {
    command: words.slice(start).map(({ text }) => text),
    env: Object.fromEntries(env.map(([name, value]) => [name, piValueOf(value, escapeValue)])),
  };
  return { raw, format: "unknown", hasPiValues: true };
}

function programIndex(words: Word[]): number {
  return words.findIndex(({ text }, index) => !ASSIGNMENT.test(text) && !(index === 0 && text === "env"));
}

/** Tells a server's command line from a sentence, and from the step that installs it. */
function isServerLine(words: Word[]): boolean {
  const [program = "", ...args] = words.slice(programIndex(words)).map(({ text }) => text);
  if (WEB_URL.test(program)) return words.length === 1;
  if (ASSIGNMENT.test(program) || /^(?:install|i|add|build|pull|clone|sync|pip|mcp)$/.test(args[0] ?? "")) return false;
  const isSentence = args.length > 1 && args.every((arg) => /^(?!run$|exec$|dlx$)[A-Za-z']+[.,:]?$/.test(arg));
  if (isLauncher(program)) return args.length > 0 && !isSentence;
  if (/^(?:[.~]{0,2}[/\\](?![/*])|[A-Za-z]:[/\\])\S/.test(program)) return true;
  return (
    /^[a-z][\w.-]*$/.test(program) &&
    (/[-_]mcp|mcp[-_]|[-_]server/.test(program) || args.some((arg) => /^(?:--\w|stdio$)/.test(arg)))
  );
}

/** Splits at `&&` and `;`. */
function commandsOf(words: Word[]): Word[][] {
  const commands: Word[][] = [[]];
  for (const word of words) {
    if (word.isOperator && /^(?:&&|;)$/.test(word.text)) commands.push([]);
    else commands.at(-1)?.push(word);
  }
  return commands;
}

/** Reads each line that `wanted` picks by its start. A line that cannot be read is reported alone. */
function scanLines(
  { text, firstLine }: Passage,
  wanted: (head: string) => boolean,
  read: (words: Word[]) => FoundServer[],
): FoundServer[] {
  const servers: FoundServer[][] = [];
  for (let at = 0, line = firstLine; at < text.length;) {
    PROMPT.lastIndex = at;
    const start = at + (PROMPT.exec(text)?.[0].length ?? 0);
    let next = text.indexOf("\n", start) + 1 || text.length;
    try {
      if (wanted(text.slice(start, Math.min(next, start + LINE_HEAD_CHARS)))) {
        const shellLine = readShellLine(text, start);
        next = shellLine.next;
        servers.push(read(shellLine.words));
      }
    } catch (error) {
      if (!(error instanceof ToolyardError)) throw error;
      servers.push([{ name: `Line ${line}`, format: "unknown", problem: error.message }]);
    }
    line += text.slice(at, next).split("\n").length - 1;
    at = next;
  }
  return servers.flat();
}

/** The `mcp add` commands of a text. Other lines are passed over. */
export function findAddCommands(passage: Passage): Findings {
  let label = "";
  const readCommand = (command: Word[]): FoundServer[] => {
    const [program, noun, verb, ...words] = command.slice(programIndex(command));
    if (/^code(?:-insiders)?$/.test(program?.text ?? "")) {
      label ||= `${agentOf("vscode").label} command`;
      return readAddMcp(command);
    }
    const client = PROGRAMS.get(program?.text ?? "");
    if (!client || noun?.text !== "mcp" || !/^add(?:-json)?$/.test(verb?.text ?? "")) return [];
    label ||= `${agentOf(client).label} command`;
    refuseOperators(words);
    return [verb?.text === "add" ? readAdd(words, client) : readAddJson(words)];
  };
  const servers = scanLines(
    passage,
    (head) => ADD_COMMAND.test(head),
    (words) => commandsOf(words).flatMap(readCommand),
  );
  return { label: label || "Command line", servers };
}

/** Lines that are a server's URL or its command line, and no more. */
export function findBareServers(passage: Passage): Findings {
  // A sentence's apostrophe is no open quote, so plain lines are judged before their quotes are read.
  const startsLikeOne = (head: string): boolean =>
    /^(?:["'“]|\w+=|env |cd )/.test(head) ||
    isServerLine(
      head
        .trim()
        .split(/\s+/)
        .map((text) => ({ text, variables: [] })),
    );
  const servers = scanLines(passage, startsLikeOne, (words) =>
    commandsOf(words).some(isServerLine) ? [readBare(words)] : [],
  );
  const isUrls = servers.every(({ raw }) => "url" in Object(raw));
  return { label: isUrls ? "URL" : "Command line", servers };
}
