import type { CatalogServer, CatalogTool } from "../catalog/catalog.ts";
import { oneLine, outlineTool } from "../../domain/declarations.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { plural, shorten } from "../../domain/text.ts";
import { isJsonObject } from "../../domain/tools.ts";
import { findServer, findTools } from "./find-named.ts";
import type { ScriptEnvironment } from "./script.ts";
import { briefForScript, type Detail } from "./tool-declarations.ts";

const MAX_ARGUMENTS = 50;
/** Whole descriptions often say what a tool returns, which saves a script spent on finding out. */
const NAMESPACE_MAX_CHARS = 8_000;
const SERVER_NOTE_CHARS = 400;
const ECHO_MAX_CHARS = 100;
const NAME_MATCHES = 5;
const DEFAULT_HITS = 4;
const MAX_HITS = 50;
/** Of the best score. Below it are mostly the other verbs of the same noun, and their names say enough. */
const HIT_MIN_SHARE = 0.6;
const ELSEWHERE_HITS = 2;
/** The best match is shortened only past this. */
const BEST_HIT_MAX_CHARS = 3_000;
/** The room for a search's matches. Among few tools the best match is seldom wrong, so the others get less. */
const HITS_CHARS = { few: 650, many: 1_200 };
const FEW_TOOLS = 10;
/** For the tools of a server that are only named. */
const OTHERS_MAX_CHARS = 700;

const HEADER =
  "// To only read, don't sample first: do the whole task, guessing fields or layout. Real shapes come back with the output.";
const HOW_TO_READ_MORE = '// api("<tool name>") has the whole of a shortened description.';

/** Answers the `api(...)` calls of one script. */
export class ApiAnswers {
  /** The tools whose signatures were given, each with the result type that came with it. */
  readonly declared = new Map<CatalogTool, string | undefined>();
  /** The servers whose tools were all named. */
  readonly covered = new Set<string>();
  readonly #environment: ScriptEnvironment;

  constructor(environment: ScriptEnvironment) {
    this.#environment = environment;
  }

  async answer(args: unknown[]): Promise<string> {
    const topics = args.flat().filter((topic) => topic !== null && topic !== "");
    if (topics.length > MAX_ARGUMENTS)
      throw new ToolyardError("limit_exceeded", `api() takes up to ${MAX_ARGUMENTS} arguments.`);
    const answer = new ApiAnswer(this.#environment, this.covered);
    await (topics.length === 0 ? answer.addOverview() : answer.addAll(topics));
    const isFirst = this.declared.size === 0;
    for (const tool of answer.declared.keys()) {
      const type = this.#environment.learnedResultType(tool);
      this.declared.set(tool, type);
      this.#environment.shownToModel?.set(tool.scriptName, type);
    }
    return [...(isFirst && this.declared.size > 0 ? [HEADER] : []), ...answer.lines].join("\n");
  }
}

function echo(text: string): string {
  return JSON.stringify(oneLine(shorten(text, ECHO_MAX_CHARS)));
}

function ownName({ scriptName }: CatalogTool, { namespace }: CatalogServer): string {
  return namespace && scriptName.startsWith(`${namespace}__`) ? scriptName.slice(namespace.length + 2) : scriptName;
}

class ApiAnswer {
  readonly lines: string[] = [];
  readonly declared = new Map<CatalogTool, Detail>();
  readonly #environment: ScriptEnvironment;
  readonly #covered: Set<string>;
  readonly #introduced = new Set<string>();
  /** The servers whose other tools are named at the end. */
  readonly #searched = new Set<CatalogServer>();
  /** Matches that there was no room for. They are named first. */
  readonly #runnersUp = new Set<CatalogTool>();

  constructor(environment: ScriptEnvironment, covered: Set<string>) {
    this.#environment = environment;
    this.#covered = covered;
  }

  /** Every tool if they all fit, otherwise the namespaces. */
  async addOverview(): Promise<void> {
    await this.#environment.waitForServers();
    const { servers, tools } = this.#environment.catalog();
    const detail = this.#fittingDetail(tools, ["full", "brief"]);
    for (const server of servers) {
      if (detail || !server.name) this.#addServer(server, detail);
      else this.lines.push(this.#heading(server));
    }
    if (tools.length === 0) this.lines.push("// There are no tools to call.");
    if (!detail) this.lines.push('// Next: api("<namespace>", "what you need").');
  }

  /** A query that follows a server's name searches that server. A server that no query follows is shown whole. */
  async addAll(topics: unknown[]): Promise<void> {
    let within: CatalogServer | undefined;
    const unsearched = new Set<CatalogServer>();
    for (const topic of topics) {
      const { query, namespace, limit } = isJsonObject(topic) ? topic : await this.#read(String(topic), within);
      if (typeof namespace === "string") {
        within = await findServer(namespace, this.#environment);
        if (within) unsearched.add(within);
        else this.lines.push(`// No namespace is named ${echo(namespace)}.`);
      }
      if (typeof query === "string" && query.trim() !== "") {
        if (within) unsearched.delete(within);
        await this.#addSearch(query, within, typeof limit === "number" && limit > 0 ? limit : undefined);
      } else if (typeof namespace === "string" && !within) this.#addNamespaceNames();
      else if (isJsonObject(topic) && typeof namespace !== "string")
        this.lines.push("// api() takes names of namespaces or tools, or { query, namespace?, limit? }.");
    }
    for (const server of unsearched) this.#addServer(server);
    for (const server of this.#searched) this.#addOthers(server);
  }

  /** What a string asks for. Tools that it names are declared at once. */
  async #read(text: string, within: CatalogServer | undefined): Promise<Record<string, unknown>> {
    if (await findServer(text, this.#environment)) return { namespace: text };
    // After a server, only a name with its own server in front can mean a tool elsewhere.
    const isQualified = !/\s/.test(text) && this.#environment.catalog().serversNamedBy(text).length > 0;
    const tools = !within || isQualified ? await findTools(text, this.#environment) : [];
    if (tools.length === 0 || (within && tools.every(({ server }) => server === within.name))) return { query: text };
    for (const tool of tools.slice(0, NAME_MATCHES)) this.#declare(tool, "full");
    if (tools.length > NAME_MATCHES)
      this.lines.push(`// ${tools.length - NAME_MATCHES} more tools have this name. Put the namespace in front.`);
    return {};
  }

  #addServer(server: CatalogServer, detail = this.#fittingDetail(server.tools, ["full", "brief", "bare"])): void {
    if (server.name) this.lines.push(this.#heading(server));
    this.#introduce(server);
    this.#covered.add(server.name);
    if (!detail) {
      this.lines.push(
        `// Too many to declare. For signatures: api("${server.name}", "what you need").`,
        `// ${shorten(server.tools.map((tool) => ownName(tool, server)).join(", "), NAMESPACE_MAX_CHARS)}`,
      );
      return;
    }
    for (const tool of server.tools) this.#declare(tool, detail);
    if (detail !== "full" && !this.lines.includes(HOW_TO_READ_MORE)) this.lines.push(HOW_TO_READ_MORE);
  }

  /** With a `limit`, that many matches are declared. Otherwise as many as there is room for. */
  async #addSearch(query: string, within: CatalogServer | undefined, limit?: number): Promise<void> {
    const search = (server?: string, count = DEFAULT_HITS): Promise<CatalogTool[]> =>
      this.#environment.search(query, {
        limit: Math.min(Math.ceil(limit ?? count), MAX_HITS),
        server,
        minShare: limit ? 0 : HIT_MIN_SHARE,
      });
    if (within) this.#searched.add(within);
    const named = /\s/.test(query) ? undefined : this.#environment.catalog().find(query);
    let hits = named && named.server === within?.name ? [named] : await search(within?.name);
    if (within && hits.length === 0) {
      hits = await search(undefined, ELSEWHERE_HITS);
      const state = within.listed ? `// Nothing in ${within.namespace} matches ${echo(query)}.` : this.#heading(within);
      this.lines.push(hits.length > 0 ? `${state} Elsewhere:` : state);
    } else if (hits.length === 0) {
      this.lines.push(`// No tool matches ${echo(query)}.`);
      this.#addNamespaceNames();
    }
    const [best, ...others] = hits;
    if (!best) return;
    // The tool that lists what the best match needs is often its neighbour.
    const server = within ?? this.#serverOf(best);
    if (server) this.#searched.add(server);
    let room = within && within.tools.length <= FEW_TOOLS ? HITS_CHARS.few : HITS_CHARS.many;
    const bestDetail = this.#fittingDetail([best], ["full", "brief"], BEST_HIT_MAX_CHARS) ?? "brief";
    room -= this.#declare(best, named === best ? "full" : bestDetail);
    for (const tool of others) {
      const detail = this.#fittingDetail([tool], ["full", "brief"], room) ?? (limit ? "brief" : undefined);
      if (detail) room -= this.#declare(tool, detail);
      else if (tool.server === server?.name) this.#runnersUp.add(tool);
      else this.lines.push(`// Also ${outlineTool(`tools.${tool.scriptName}`, tool.definition)}`);
    }
  }

  /** By name, with their parameters' names if there is room. */
  #addOthers(server: CatalogServer): void {
    const others = [...new Set([...this.#runnersUp, ...server.tools])].filter(
      (tool) => tool.server === server.name && !this.declared.has(tool) && !tool.isScript,
    );
    const wasCovered = this.#covered.has(server.name);
    this.#covered.add(server.name);
    if (others.length === 0 || wasCovered) return;
    const outlines = others.map((tool) => outlineTool(ownName(tool, server), tool.definition)).join(", ");
    const names = others.map((tool) => ownName(tool, server)).join(", ");
    const list = outlines.length <= OTHERS_MAX_CHARS ? outlines : shorten(names, OTHERS_MAX_CHARS);
    this.lines.push(`// Also in ${server.name || "Toolyard"}: ${list}`);
  }

  #addNamespaceNames(): void {
    const servers = this.#environment.catalog().servers.filter(({ name }) => name);
    const names = servers.map(({ namespace, listed }) => (listed ? namespace : `${namespace} (not connected)`));
    this.lines.push(`// Namespaces: ${shorten(names.join(", "), NAMESPACE_MAX_CHARS) || "none"}.`);
  }

  /** Returns the characters that it took. */
  #declare(tool: CatalogTool, detail: Detail): number {
    const shown = this.declared.get(tool);
    if (shown === detail || shown === "full" || (shown && detail === "bare")) return 0;
    this.declared.set(tool, detail);
    const server = this.#serverOf(tool);
    if (server) this.#introduce(server);
    const declaration = this.#declaration(tool, detail);
    this.lines.push(declaration);
    return declaration.length;
  }

  #declaration(tool: CatalogTool, detail: Detail): string {
    return briefForScript(tool, detail, this.#environment.learnedResultType(tool));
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

  #introduce({ name, instructions }: CatalogServer): void {
    if (!instructions || this.#introduced.has(name)) return;
    this.#introduced.add(name);
    this.lines.push(`// About ${name}: ${oneLine(shorten(instructions, SERVER_NOTE_CHARS))}`);
  }

  #heading({ name, namespace, description, listed, tools }: CatalogServer): string {
    const state = listed
      ? plural(tools.length, "tool")
      : `not connected: ${this.#environment.serverProblem(name) ?? "still connecting"}`;
    const about = description ? `: ${shorten(description, SERVER_NOTE_CHARS)}` : "";
    return oneLine(`// ${namespace} (${shorten(state, SERVER_NOTE_CHARS)})${about}`);
  }
}
