import { entryProblems } from "../../domain/entry-rules.ts";
import { invalidFields } from "../../domain/errors.ts";
import { filterValues } from "../../domain/objects.ts";
import { DEFAULT_TIMEOUT_SECONDS, MODERN_PROTOCOL, type ServerEntry } from "../../domain/server-entry.ts";
import { isJsonObject, type JsonObject } from "../../domain/tools.ts";
import { typingSlips } from "../../domain/typing-slips.ts";
import { splitCommandLine } from "../kit/command-line.ts";
import { pairsOf } from "../../files/config-syntax.ts";
import { dialectOf, type Format, type FoundServer, type Warn } from "./found-server.ts";
import { toPiValue, toPlainText } from "./import-values.ts";
import { isLauncher } from "./server-names.ts";

const SMALLEST_MS_TIMEOUT = 1000;
const SHELL = /(?:^|[/\\])(?:(?:ba|z|da)?sh|cmd|powershell|pwsh)(?:\.exe)?$/i;
const REMOTE_SHELL = /(?:^|[/\\])(?:ssh|wsl)(?:\.exe)?$/i;
const TRANSPORT_TYPE = /^(?:stdio|local|remote|sse|https?|streamable[-_ ]?http|http[-_]?stream(?:able)?)$/i;
/** Approval settings and editor metadata, which are dropped without a word. */
const IGNORED = [
  "autoApprove",
  "alwaysAllow",
  "trust",
  "gallery",
  "version",
  "_meta",
  "name",
  "source",
  "dev",
  "$schema",
];
const LOSSES = new Map([
  ["envFile", "the file is not read. Add its variables to env."],
  ["headersHelper", "the program is not run. Add its headers here."],
  ["startup_timeout_sec", "it limits the start, and the timeout here limits each call."],
  ["startup_timeout_ms", "it limits the start, and the timeout here limits each call."],
  ["sandboxEnabled", "the server will not run in a sandbox here."],
]);

const isEmpty = (value: unknown): boolean =>
  value === undefined ||
  value === null ||
  value === "" ||
  (typeof value === "object" && Object.keys(value).length === 0);
const withoutEmpty = (fields: JsonObject): JsonObject => filterValues(fields, (value) => !isEmpty(value));
const asNumber = (value: unknown): unknown =>
  typeof value === "string" && /^[\d.e+]+$/i.test(value) ? Number(value) : value;

function asText(value: unknown, field: string): string {
  if (typeof value === "object" || value === undefined) throw invalidFields({ [field]: "Must be text, in quotes." });
  return String(value);
}

function isPathWithSpaces(command: string): boolean {
  const [first = ""] = command.split(/\s/, 1);
  const hasArguments = isLauncher(first) || /\s(?:-(?! )|[/~.@])|\s[A-Za-z]:[/\\]|\.(?:exe|cmd|bat)\s/i.test(command);
  return /^[^"']*[/\\]/.test(first) && !hasArguments;
}

/** Reads one client's entry field by field. What nothing asked for is reported as left out. */
class EntryReader {
  private readonly unread: Map<string, unknown>;
  private readonly format: Format;
  private readonly valueFormat: Format;
  private readonly warn: Warn;

  constructor(raw: JsonObject, { format, hasPiValues }: FoundServer, warn: Warn) {
    // Some clients nest the transport, and Zed once nested the command.
    const { path, ...ofCommand } = isJsonObject(raw.command) ? raw.command : {};
    const nested = {
      ...(isJsonObject(raw.transport) && { transport: undefined, ...raw.transport }),
      ...(path !== undefined && { ...ofCommand, command: path }),
    };
    this.unread = new Map(Object.entries({ ...raw, ...nested }));
    this.format = format;
    this.valueFormat = hasPiValues ? "pi" : format;
    this.warn = warn;
  }

  /** The first of several spellings that has a value. */
  private take(...keys: string[]): unknown {
    const key = keys.find((key) => (this.unread.get(key) ?? "") !== "") ?? "";
    const value = this.unread.get(key);
    this.unread.delete(key);
    return value ?? undefined;
  }

  private list(...keys: string[]): unknown[] | undefined {
    const value = this.take(...keys);
    return value === undefined || Array.isArray(value) ? value : [value];
  }

  private pairs(...keys: string[]): [string, string][] {
    const [field = ""] = keys;
    const map = this.take(...keys) ?? {};
    if (isEmpty(map)) return [];
    if (!isJsonObject(map)) throw invalidFields({ [field]: "Must be an object of names and values." });
    warnOfRepeats(map, `${field}.`, this.warn);
    return Object.entries(map).flatMap(([name, value]) =>
      value === null ? [] : [[name.trim(), asText(value, `${field}.${name}`)]],
    );
  }

  /** Web pages put non-breaking spaces where a program expects plain ones. */
  private text(value: unknown, field: string): string {
    const text = asText(value, field);
    if (text.includes("\u00a0")) this.warn(`${field} held a non-breaking space, which became a plain one.`);
    return text.replaceAll("\u00a0", " ");
  }

  private value(value: string, field: string): string {
    return toPiValue(this.text(value, field), { format: this.valueFormat, field, warn: this.warn });
  }

  private values(field: string, ...spellings: string[]): Record<string, string> {
    return Object.fromEntries(
      this.pairs(field, ...spellings).map(([name, value]) => [name, this.value(value, `${field}.${name}`)]),
    );
  }

  private plain(value: unknown, field: string): string {
    return toPlainText(this.text(value, field), { format: this.format, field, warn: this.warn });
  }

  /** The program, and any arguments written together with it. */
  private commandWords(): unknown[] {
    const written = this.take("command");
    if (Array.isArray(written)) return written;
    const command = asText(written, "command").trim();
    if (!/\s|^["']/.test(command)) return [command];
    if (isPathWithSpaces(command)) {
      if (/\s/.test(command.split(/[/\\]/).at(-1) ?? ""))
        this.warn("command was read as one path. Move any arguments to args.");
      return [command];
    }
    const [, program, rest = ""] = /^([A-Za-z]:[/\\][^"]*?\.(?:exe|cmd|bat))\s(.*)$/i.exec(command) ?? [];
    const words = program ? [program, ...splitCommandLine(rest)] : splitCommandLine(command);
    if (/^\w+=/.test(words[0] ?? "")) throw invalidFields({ command: "Move the variables before the program to env." });
    if (words.length > 1) this.warn("command held arguments too, and was split.");
    return words;
  }

  private argument(written: unknown, command: string, flag: string): string {
    if (SHELL.test(command) && /^[-/](?:l?c|command)$/i.test(flag)) {
      const script = this.text(written, "args");
      const { variables } = dialectOf(this.format);
      if (variables !== "none" && (variables === "bare" ? /\$[{A-Za-z_]/ : /\$\{|\{(?:env|file):/).test(script))
        this.warn(
          "args holds a variable that the client filled in. Here it is left to the shell, where it may be empty.",
        );
      return script;
    }
    const arg = this.plain(written, "args");
    if (REMOTE_SHELL.test(command) && /^~(?:\/|$)/.test(arg) && !/^-[iFS]$/.test(flag))
      this.warn("args holds a path from ~, which here means this machine's home folder. Write the whole path.");
    return arg;
  }

  private local(): JsonObject {
    const [program = "", ...inCommand] = this.commandWords();
    const command = this.plain(program, "command");
    const written = this.take("args") ?? [];
    if (!Array.isArray(written)) this.warn("args was not a list, and was split as a command line.");
    const args = [...inCommand, ...(Array.isArray(written) ? written : splitCommandLine(asText(written, "args")))];
    const cwd = this.take("cwd");
    const passedOn = (this.list("env_vars") ?? []).map((item) =>
      asText(isJsonObject(item) ? item.name : item, "env_vars"),
    );
    return {
      command,
      args: args.map((arg, index) => this.argument(arg, command, String(args[index - 1]))),
      env: {
        ...Object.fromEntries(passedOn.map((name) => [name, `\${${name}}`])),
        ...this.values("env", "environment"),
      },
      cwd: cwd === undefined ? undefined : this.plain(cwd, "cwd"),
    };
  }

  private remote(written: unknown, isSse: boolean): JsonObject {
    let url = this.plain(written, "url").trim();
    if (/\$\{|\{env:/.test(url))
      throw invalidFields({ url: "Variables are not filled in inside a URL. Write the value in." });
    const headers = this.values("headers", "http_headers");
    const named = this.pairs("env_http_headers").map(([name, variable]) => [name, `\${${variable}}`]);
    const tokenVariable = this.take("bearer_token_env_var");
    if (tokenVariable) headers.Authorization = `Bearer \${${asText(tokenVariable, "bearer_token_env_var")}}`;
    if (/^(?:localhost|127\.0\.0\.1)[:/]/.test(url)) url = `http://${url}`;
    return {
      type: isSse ? "sse" : undefined,
      url,
      headers: { ...headers, ...Object.fromEntries(named) },
      oauth: this.oauth(),
    };
  }

  private oauth(): JsonObject {
    const settings = this.take("oauth", "auth");
    if (typeof settings === "string") this.warn("auth was left out. Send the credential in a header, or sign in.");
    for (const [key, value] of Object.entries(isJsonObject(settings) ? settings : {}))
      this.unread.set(`oauth.${key}`, value);
    const take = (...keys: string[]): unknown => this.take(...keys.map((key) => `oauth.${key}`));
    take("enabled");
    const clientId = take("clientId", "client_id", "CLIENT_ID");
    const secret = take("clientSecret", "client_secret", "CLIENT_SECRET");
    const scope = take("scope", "scopes") ?? this.take("scopes");
    const port = asNumber(take("callbackPort", "callback_port"));
    const { callbackHost } = dialectOf(this.format);
    return withoutEmpty({
      clientId: clientId && this.plain(clientId, "oauth.clientId"),
      clientSecret: secret && this.value(asText(secret, "oauth.clientSecret"), "oauth.clientSecret"),
      scope: Array.isArray(scope) ? scope.map((item) => asText(item, "oauth.scope")).join(" ") : scope,
      callbackPort: port,
      callbackUrl:
        take("callbackUrl", "redirectUri", "redirect_uri") ??
        (port && callbackHost && `http://${callbackHost}:${port}/callback`),
      clientName: take("clientName"),
      clientRegistration: take("clientRegistration"),
      grantType: take("grantType"),
      authServerMetadataUrl: take("authServerMetadataUrl"),
      ...(this.unread.has("openapi") && { authorizationUrl: take("authorizationUrl"), tokenUrl: take("tokenUrl") }),
    });
  }

  private transport(): JsonObject {
    const type = asText(this.take("type", "transportType", "transport") ?? "", "type")
      .trim()
      .toLowerCase();
    if (type === "openapi") return { ...this.remote(this.take("url"), false), type, openapi: this.take("openapi") };
    if (type && !TRANSPORT_TYPE.test(type))
      throw invalidFields({ type: "Only stdio, HTTP and SSE servers are supported." });
    const hasCommand = !isEmpty(this.unread.get("command"));
    if (hasCommand && (type === "stdio" || type === "local")) return this.local();
    const url = this.take("httpUrl", "url", "serverUrl");
    if (url === undefined && hasCommand) return this.local();
    if (url === undefined) {
      const isExtension = this.format === "zed" && this.unread.has("settings");
      throw invalidFields({
        "": isExtension
          ? "A Zed extension provides it, so the file has no command to import."
          : "It has no command and no URL.",
      });
    }
    if (hasCommand && !type) throw invalidFields({ "": "It has both a command and a URL. Remove one of them." });
    if (!type && typeof url === "string" && /\/sse\/?(?:\?|$)/.test(url)) {
      this.warn('The URL ends in /sse, but no type is given. If it does not connect, set the type to "sse".');
    }
    return this.remote(url, type === "sse");
  }

  private timeout(): unknown {
    const seconds = this.take("tool_timeout_sec");
    if (seconds !== undefined) return asNumber(seconds);
    const written = this.take("timeout");
    // OpenCode 2 has one for each purpose.
    const timeout = asNumber(isJsonObject(written) ? written.execution : written);
    if (timeout === undefined) return undefined;
    const leaveOut = (reason: string): undefined => void this.warn(`timeout was left out: ${reason}`);
    if (typeof timeout !== "number" || !(timeout > 0)) return leaveOut("it is not a number above 0.");
    const { timeoutUnit } = dialectOf(this.format);
    if (timeoutUnit === "seconds") return timeout;
    const isKnownMs = timeoutUnit === "milliseconds";
    if (timeout < SMALLEST_MS_TIMEOUT) return isKnownMs ? leaveOut("it is under a second.") : timeout;
    if (!isKnownMs) this.warn(`timeout ${timeout} was read as milliseconds, so ${timeout / 1000} seconds.`);
    return timeout / 1000;
  }

  private exposure(): JsonObject {
    const rules = (tools: unknown[], exposure: string): string[][] =>
      // Gemini CLI allows "tool(arguments)".
      tools.map((tool) => [asText(tool, "toolExposure").split("(", 1)[0]?.trim() ?? "", exposure]);
    const listsNames = Array.isArray(this.unread.get("tools"));
    // Codex and Gemini CLI take a star for itself, so there it allows nothing.
    const allowed =
      this.list("enabled_tools", "includeTools")?.filter((tool) => !String(tool).includes("*")) ??
      (listsNames ? this.list("tools") : undefined);
    const denied = this.list("disabled_tools", "excludeTools", "disabledTools") ?? [];
    const restricts = allowed !== undefined && !allowed.includes("*");
    if (allowed?.length === 0) this.warn("The list of allowed tools is empty, so every tool is hidden.");
    const written = this.take("exposure");
    return {
      exposure: restricts ? "hidden" : written,
      toolExposure: Object.fromEntries([
        ...this.pairs("toolExposure"),
        ...rules(restricts ? allowed : [], "codemode"),
        ...rules(denied, "hidden"),
      ]),
    };
  }

  private isSwitchedOff(): boolean {
    const [enabled, disabled] = ["enabled", "disabled"].map((key) => {
      const value = this.take(key);
      const text = value === undefined ? undefined : asText(value, key).toLowerCase();
      if (text && !/^(?:true|false|0|1)$/.test(text)) throw invalidFields({ [key]: "Must be true or false." });
      return text && /true|1/.test(text);
    });
    return enabled === false || disabled === true;
  }

  limits(): ServerEntry {
    return { enabled: !this.isSwitchedOff(), ...this.exposure() };
  }

  convert(): JsonObject {
    const transport = this.transport();
    const timeout = this.timeout();
    const entry = withoutEmpty({
      ...transport,
      enabled: this.isSwitchedOff() ? false : undefined,
      description: this.take("description"),
      timeout: timeout === DEFAULT_TIMEOUT_SECONDS ? undefined : timeout,
      protocol: this.unread.get("protocol") === MODERN_PROTOCOL ? this.take("protocol") : undefined,
      ...this.exposure(),
    });
    for (const [key, value] of this.unread) {
      if (isEmpty(value) || value === false || IGNORED.includes(key)) continue;
      this.warn(`${key} was left out: ${LOSSES.get(key) ?? "this kind of server has no such setting here."}`);
    }
    return entry;
  }
}

/** Whether an entry is on, and which tools it hides. That much can be read even where the rest cannot be converted. */
export function limitsOfEntry(raw: JsonObject, format: Format): ServerEntry {
  return new EntryReader(raw, { format }, () => {}).limits();
}

function warnOfRepeats(object: JsonObject, prefix: string, warn: Warn): void {
  const seen = new Set<string>();
  for (const [key] of pairsOf(object)) {
    if (seen.has(key)) warn(`${prefix}${key} is written more than once. The last value was used.`);
    seen.add(key);
  }
}

function problemsOf(entry: JsonObject): Record<string, string> {
  const problems = entryProblems(entry);
  return isEmpty(problems) ? typingSlips(entry) : problems;
}

/** A valid entry in Pi's format. Throws `invalid_input` with the reason when there can be none. */
export function convertEntry(found: FoundServer, warn: Warn): ServerEntry {
  const { raw, format } = found;
  if (!isJsonObject(raw)) throw invalidFields(entryProblems(raw));
  warnOfRepeats(raw, "", warn);
  // Pi's own entries are kept whole. One that would not work is mended like any other client's.
  if (format === "pi" && isEmpty(problemsOf(raw))) return raw;
  const entry = new EntryReader(raw, found, warn).convert();
  const problems = problemsOf(entry);
  if (!isEmpty(problems)) throw invalidFields(problems);
  return entry;
}
