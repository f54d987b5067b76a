import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { plural } from "../../domain/text.ts";
import { looseName } from "../../domain/tool-names.ts";
import { isJsonObject } from "../../domain/tools.ts";
import type { ApiAnswers } from "./api-answer.ts";
import { findServer, findTools } from "./find-named.ts";
import type { LookupName } from "./guest/messages.ts";
import type { ScriptEnvironment } from "./script.ts";
import { sampleOf } from "./tool-declarations.ts";

/** Lookups run on the server's own thread, so their number and size are bounded. */
const MAX_LOOKUPS = 1_000;
const ARGUMENTS_MAX_CHARS = 10_000;
const DEFAULT_SEARCH_LIMIT = 8;
const MAX_SEARCH_LIMIT = 500;
const SAMPLES_PER_TURN = 250;

type Lookup = (args: unknown[], environment: ScriptEnvironment, answers: ApiAnswers) => Promise<unknown>;

function expectString(value: unknown, message: string): string {
  if (typeof value !== "string") throw new ToolyardError("invalid_arguments", message);
  return value;
}

const LOOKUPS: Record<LookupName, Lookup> = {
  api: (args, _, answers) => answers.answer(args),
  "models.getModelsOfType": (args, environment) => environment.models().lookUp("getModelsOfType", args),
  "models.getAvailableOfType": (args, environment) => environment.models().lookUp("getAvailableOfType", args),
  "models.getModelOfType": (args, environment) => environment.models().lookUp("getModelOfType", args),

  async searchTools([first, second], environment) {
    // Models also write it like api({ query }).
    const options = isJsonObject(first) ? first : { ...(isJsonObject(second) && second), query: first };
    const query = expectString(options.query, "searchTools() needs a query string.");
    const limit = options.limit ?? DEFAULT_SEARCH_LIMIT;
    if (typeof limit !== "number" || !Number.isInteger(limit) || limit < 1) {
      throw new ToolyardError("invalid_arguments", "The limit of searchTools() must be a whole number above 0.");
    }
    const namespace = expectString(options.namespace ?? "", "The namespace of searchTools() must be a string.");
    const server = namespace ? await findServer(namespace, environment) : undefined;
    if (namespace && !server) return [];
    const hits = await environment.search(query, { limit: Math.min(limit, MAX_SEARCH_LIMIT), server: server?.name });
    return hits.map((tool) => sampleOf(tool, environment));
  },

  async describeTool([name], environment) {
    const [tool, rival] = await findTools(expectString(name, "describeTool() needs a tool's name."), environment);
    return tool && !rival ? sampleOf(tool, environment).description : undefined;
  },

  async describeNamespace([name], environment) {
    const server = await findServer(expectString(name, "describeNamespace() needs a namespace's name."), environment);
    if (!server) return undefined;
    const { namespace, description, instructions, tools, listed } = server;
    const problem = listed ? undefined : environment.serverProblem(server.name);
    return { name: namespace, description, instructions, tools: tools.map(({ scriptName }) => scriptName), problem };
  },
};

/** Answers what one script asks about its tools. */
export class ScriptLookups {
  readonly #environment: ScriptEnvironment;
  readonly #answers: ApiAnswers;
  #count = 0;
  #turn: Promise<unknown> | undefined;
  #ended = false;

  constructor(environment: ScriptEnvironment, answers: ApiAnswers) {
    this.#answers = answers;
    this.#environment = environment;
  }

  async lookUp(name: LookupName, args: unknown[], line: number | undefined): Promise<unknown> {
    if (++this.#count > MAX_LOOKUPS)
      throw new ToolyardError("limit_exceeded", `A script may make ${plural(MAX_LOOKUPS, "lookup")}.`);
    if (JSON.stringify(args).length > ARGUMENTS_MAX_CHARS) {
      throw new ToolyardError(
        "limit_exceeded",
        `The arguments of ${name}() may have ${plural(ARGUMENTS_MAX_CHARS, "character")}.`,
      );
    }
    // One lookup a turn of the event loop, so that a burst of them lets other work through.
    await (this.#turn = this.#turn?.then(() => nextTurn()) ?? Promise.resolve());
    if (this.#ended) return undefined;
    const startedAt = performance.now();
    let result: unknown;
    try {
      return (result = await LOOKUPS[name](args, this.#environment, this.#answers));
    } catch (error) {
      result = { error: messageOf(error) };
      throw error;
    } finally {
      if (!this.#ended)
        this.#environment.onLookup({ name, args, result, line, startedAt, durationMs: performance.now() - startedAt });
    }
  }

  end(): void {
    this.#ended = true;
  }

  async allTools(): Promise<unknown[]> {
    const all: unknown[] = [];
    for (const tool of this.#environment.catalog().tools) {
      if (all.push(sampleOf(tool, this.#environment)) % SAMPLES_PER_TURN === 0) await nextTurn();
    }
    return all;
  }

  /** For `name in tools`. */
  hasTool(path: string): boolean {
    return this.#environment.catalog().find(path) !== undefined;
  }

  /** For `Object.keys(tools)`, and the same of a namespace in it. */
  toolNames(path: string): string[] {
    const catalog = this.#environment.catalog();
    if (!path) return catalog.tools.map(({ scriptName }) => scriptName);
    if (looseName(path) === "mcp") return catalog.servers.flatMap(({ name }) => name || []);
    return [...new Set(catalog.findServer(path)?.tools.map(({ definition }) => definition.name))];
  }
}
