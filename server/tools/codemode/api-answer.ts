import type { CatalogServer, CatalogTool } from "../catalog/catalog.ts";
import { oneLine } from "../../domain/declarations.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { plural, shorten } from "../../domain/text.ts";
import { isJsonObject } from "../../domain/tools.ts";
import { findServer, findTools } from "./find-named.ts";
import type { ScriptEnvironment } from "./script.ts";
import { type Detail, declareForScript, declareSavedScript } from "./tool-declarations.ts";

const MAX_ARGUMENTS = 50;
/** Whole descriptions often say what a tool returns, which saves a script spent on finding out. */
const NAMESPACE_MAX_CHARS = 8_000;
const SERVER_NOTE_CHARS = 400;
const ECHO_MAX_CHARS = 100;
const NAME_MATCHES = 5;
const DEFAULT_HITS = 6;
const MAX_HITS = 50;
const FULL_HITS = 3;

const HOW_TO_CALL = [
  "// const r = await tools.<name>({ ... }) gives a CallToolResult<T>: { content, structuredContent?: T, isError? }.",
  "// The text is r.content[0].text. When the tool fails, r.isError is true and the text says why.",
  "// Chain calls in one script, independent ones with Promise.all. If a text's layout is not shown here, return it unparsed.",
].join("\n");

const HOW_TO_READ_MORE = '// Some descriptions are shortened or left out. api("<tool name>") has the whole of one.';

/** What `api(...)` answers, in compact TypeScript. */
export async function answerApi(args: unknown[], environment: ScriptEnvironment): Promise<string> {
  const topics = args.flat().filter((topic) => topic !== null && topic !== "");
  if (topics.length > MAX_ARGUMENTS)
    throw new ToolyardError("limit_exceeded", `api() takes up to ${MAX_ARGUMENTS} arguments.`);
  const answer = new ApiAnswer(environment);
  if (topics.length === 0) await answer.addOverview();
  for (const topic of topics) await answer.add(topic);
  return answer.toString();
}

function echo(text: string): string {
  return JSON.stringify(oneLine(shorten(text, ECHO_MAX_CHARS)));
}

class ApiAnswer {
  readonly #environment: ScriptEnvironment;
  readonly #lines: string[] = [];
  readonly #declared = new Map<CatalogTool, Detail>();
  readonly #introduced = new Set<string>();

  constructor(environment: ScriptEnvironment) {
    this.#environment = environment;
  }

  toString(): string {
    const details = [...this.#declared.values()];
    if (details.length === 0) return this.#lines.join("\n");
    const cut = details.some((detail) => detail !== "full");
    return [HOW_TO_CALL, ...this.#lines, ...(cut ? [HOW_TO_READ_MORE] : [])].join("\n");
  }

  /** Every tool if they all fit, otherwise the namespaces. */
  async addOverview(): Promise<void> {
    await this.#environment.waitForServers();
    const { servers, tools } = this.#environment.catalog();
    const detail = this.#fittingDetail(tools, ["full", "brief"]);
    for (const server of servers) {
      if (detail || !server.name) this.#addServer(server, detail);
      else this.#lines.push(this.#heading(server));
    }
    if (tools.length === 0) this.#lines.push("// There are no tools to call.");
    if (!detail) this.#lines.push('// Next: api("<namespace>") or api({ query: "what you want to do" }).');
  }

  async add(topic: unknown): Promise<void> {
    if (!isJsonObject(topic)) return this.#addNamed(String(topic));
    const { query, namespace, limit } = topic;
    const server = typeof namespace === "string" ? await findServer(namespace, this.#environment) : undefined;
    if (typeof namespace === "string" && !server) this.#lines.push(`// No namespace is named ${echo(namespace)}.`);
    const searchable = typeof query === "string" && query.trim() !== "";
    if (server && (!searchable || this.#fittingDetail(server.tools, ["full", "brief"]))) this.#addServer(server);
    else if (searchable)
      await this.#addSearch(query, typeof limit === "number" && limit > 0 ? limit : DEFAULT_HITS, server);
    else if (typeof namespace === "string") this.#addNamespaceNames();
    else this.#lines.push("// api() takes names of namespaces or tools, or { query, namespace?, limit? }.");
  }

  async #addNamed(name: string): Promise<void> {
    const server = await findServer(name, this.#environment);
    if (server) return this.#addServer(server);
    const tools = await findTools(name, this.#environment);
    if (tools.length === 0) return this.#addSearch(name, DEFAULT_HITS);
    for (const tool of tools.slice(0, NAME_MATCHES)) this.#declare(tool, "full");
    if (tools.length > NAME_MATCHES)
      this.#lines.push(`// ${tools.length - NAME_MATCHES} more tools have this name. Put the namespace in front.`);
  }

  #addServer(server: CatalogServer, detail = this.#fittingDetail(server.tools, ["full", "brief", "bare"])): void {
    this.#introduce(server);
    if (detail) return server.tools.forEach((tool) => this.#declare(tool, detail));
    const prefix = server.name ? `${server.namespace}__` : "";
    const names = server.tools.map(({ scriptName }) =>
      scriptName.startsWith(prefix) ? scriptName.slice(prefix.length) : scriptName,
    );
    this.#lines.push(
      `// Too many to declare. For signatures: api("${prefix}${names[0]}", ...) or api({ query: "what you want to do", namespace: "${server.namespace}" }).`,
      `// ${shorten(names.join(", "), NAMESPACE_MAX_CHARS)}`,
    );
  }

  async #addSearch(query: string, limit: number, within?: CatalogServer): Promise<void> {
    const hits = await this.#environment.search(query, {
      limit: Math.min(Math.ceil(limit), MAX_HITS),
      server: within?.name,
    });
    if (hits.length === 0) {
      this.#lines.push(`// No tool matches ${echo(query)}.`);
      return this.#addNamespaceNames();
    }
    // A tool is declared once, so after its namespace only the names can show the ranking.
    const ranking = hits.some((tool) => this.#declared.has(tool)) ? hits.map(({ scriptName }) => scriptName) : [];
    this.#lines.push(`// Best matches for ${echo(query)}: ${ranking.join(", ")}`.trimEnd());
    for (const [rank, tool] of hits.entries()) this.#declare(tool, rank < FULL_HITS ? "full" : "brief");
    // The tool that lists what the best match needs is often its neighbour.
    const server = this.#serverOf(hits[0]!);
    const others = server?.tools.filter((tool) => !this.#declared.has(tool)) ?? [];
    if (others.length > 0 && this.#fittingDetail(others, ["bare"], NAMESPACE_MAX_CHARS / 2)) {
      this.#lines.push(`// The other tools of ${server?.namespace || "Toolyard"}:`);
      for (const tool of others) this.#declare(tool, "bare");
    }
  }

  #addNamespaceNames(): void {
    const servers = this.#environment.catalog().servers.filter(({ name }) => name);
    const names = servers.map(({ namespace, listed }) => (listed ? namespace : `${namespace} (not connected)`));
    this.#lines.push(`// Namespaces: ${shorten(names.join(", "), NAMESPACE_MAX_CHARS) || "none"}.`);
  }

  #declare(tool: CatalogTool, detail: Detail): void {
    const shown = this.#declared.get(tool);
    if (shown === detail || shown === "full" || (shown && detail === "bare")) return;
    this.#declared.set(tool, detail);
    const server = this.#serverOf(tool);
    if (server) this.#introduce(server);
    this.#lines.push(this.#declaration(tool, detail));
  }

  #declaration(tool: CatalogTool, detail: Detail): string {
    if (tool.isScript) return declareSavedScript(tool, detail);
    return declareForScript(tool, detail, this.#environment.learnedResultType(tool));
  }

  #fittingDetail(tools: readonly CatalogTool[], details: Detail[], maxChars = NAMESPACE_MAX_CHARS): Detail | undefined {
    return details.find((detail) => {
      let chars = 0;
      return tools.every((tool) => (chars += this.#declaration(tool, detail).length) <= maxChars);
    });
  }

  #serverOf(tool: CatalogTool): CatalogServer | undefined {
    return this.#environment.catalog().servers.find(({ name }) => name === tool.server);
  }

  #introduce(server: CatalogServer): void {
    if (!server.name || this.#introduced.has(server.name)) return;
    this.#introduced.add(server.name);
    this.#lines.push(this.#heading(server));
    if (server.instructions) this.#lines.push(`// ${oneLine(shorten(server.instructions, SERVER_NOTE_CHARS))}`);
  }

  #heading({ name, namespace, description, listed, tools }: CatalogServer): string {
    const state = listed
      ? plural(tools.length, "tool")
      : `not connected: ${this.#environment.serverProblem(name) ?? "still connecting"}`;
    const about = description ? `: ${shorten(description, SERVER_NOTE_CHARS)}` : "";
    return oneLine(`// ${namespace} (${shorten(state, SERVER_NOTE_CHARS)})${about}`);
  }
}
