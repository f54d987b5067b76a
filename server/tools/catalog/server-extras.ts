import { verdictOn } from "../../domain/approvals.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { readExposure } from "../../domain/exposure.ts";
import {
  type ContentBlock,
  isJsonObject,
  type JsonObject,
  listOf,
  type ResourceContents,
  textOf,
  type ToolResult,
} from "../../domain/tools.ts";
import type { OpenTrace } from "../../traces/open-trace.ts";
import type { CallOrigin } from "./call-origin.ts";
import type { CatalogTool } from "./catalog.ts";
import type { Catalogs } from "./catalogs.ts";
import type { Operation } from "./operation.ts";
import { type ScopeView, sharesExtras, type ViewedServer } from "./scope-view.ts";
import type { ToolCalls } from "./tool-calls.ts";

type Shape = Pick<Operation<JsonObject>, "asResult" | "fromResult">;

const objectsIn = (list: unknown): JsonObject[] => listOf(list).filter(isJsonObject);

export function resourceBlocks({ contents }: JsonObject): ContentBlock[] {
  return (objectsIn(contents) as unknown as ResourceContents[]).map((resource) =>
    typeof resource.text === "string" ? { type: "text", text: resource.text } : { type: "resource", resource },
  );
}

/** How each request's answer looks to a hook, and how a rewritten one becomes an answer again. */
const SHAPES = {
  "resources/read": {
    asResult: (answer) => ({ content: resourceBlocks(answer) }),
    fromResult({ content }, answer) {
      const read = objectsIn(answer.contents);
      const contents = content.map((block, index) => {
        if (block.type === "resource") return block.resource;
        const { text, blob, ...about } = read[index] ?? { uri: read[0]?.uri ?? "" };
        return "data" in block
          ? { ...about, mimeType: block.mimeType, blob: block.data }
          : { ...about, text: textOf({ content: [block] }) };
      });
      return { ...answer, contents };
    },
  },
  "prompts/get": {
    asResult: ({ messages }) => ({ content: objectsIn(messages).map(({ content }) => content as ContentBlock) }),
    fromResult({ content }, answer) {
      const sent = objectsIn(answer.messages);
      return { ...answer, messages: content.map((block, at) => ({ role: "user", ...sent[at], content: block })) };
    },
  },
  "completion/complete": {
    asResult({ completion }) {
      const values = isJsonObject(completion) && Array.isArray(completion.values) ? completion.values : [];
      return { content: values.map((value) => ({ type: "text", text: String(value) })) };
    },
    fromResult: ({ content }, answer) => ({
      ...answer,
      completion: { values: content.map((block) => textOf({ content: [block] })) },
    }),
  },
  "resources/subscribe": {
    asResult: (): ToolResult => ({ content: [] }),
    fromResult: (_, answer) => answer,
  },
} satisfies Record<string, Shape>;

type ExtraMethod = keyof typeof SHAPES;

/** Like tools/list, a list needs no approval. It is empty where a rule denies the use of what it lists. */
const LISTS = new Map<string, { field: string; usedBy: ExtraMethod }>([
  ["resources/list", { field: "resources", usedBy: "resources/read" }],
  ["resources/templates/list", { field: "resourceTemplates", usedBy: "resources/read" }],
  ["prompts/list", { field: "prompts", usedBy: "prompts/get" }],
]);

/** To rules, hooks and traces, a request is a read-only tool of its server that is named after the method. */
function asTool(server: ViewedServer | undefined, method: ExtraMethod): CatalogTool | undefined {
  if (!server || !sharesExtras(server)) return undefined;
  const { name, entry, narrowing, ruleSets = [] } = server.reached;
  const definition = { name: method, inputSchema: { type: "object" }, annotations: { readOnlyHint: true } };
  const spelling = `${method} of "${name}"`;
  return {
    server: name,
    definition,
    scriptName: spelling,
    gatewayName: spelling,
    exposure: readExposure(narrowing?.exposure ?? entry.exposure),
    verdict: verdictOn(ruleSets, definition),
  };
}

function isOpen(server: ViewedServer | undefined, method: ExtraMethod): boolean {
  const tool = asTool(server, method);
  return tool !== undefined && tool.verdict?.action !== "deny";
}

/** The one way to a server's resources, prompts and completions, whichever URL, tool or page asks. */
export class ServerExtras {
  readonly #catalogs: Catalogs;
  readonly #calls: ToolCalls;

  constructor(catalogs: Catalogs, calls: ToolCalls) {
    this.#catalogs = catalogs;
    this.#calls = calls;
  }

  /** `trace` is that of the tool which asks, and which records the answer. */
  async request(
    origin: CallOrigin,
    server: ViewedServer,
    method: string,
    params: JsonObject,
    trace?: OpenTrace,
  ): Promise<JsonObject> {
    const list = LISTS.get(method);
    const { session } = origin.caller;
    if (list) {
      if (!isOpen(server, list.usedBy)) return { [list.field]: [] };
      // Clients list every server's prompts as they start, which is no reason to give them a process of each.
      const connection = method === "prompts/list" ? server.connection : server.connection.usedBy(session);
      return connection.request(method, params, origin.context);
    }
    return this.#perform(origin, server, method as ExtraMethod, params, trace, (now, args, { context }) =>
      now.connection.usedBy(session).request(method, args, context),
    );
  }

  /** Resolves to the function that stops watching. No update is told while the server is hidden or a rule denies it. */
  async watch(origin: CallOrigin, server: ViewedServer, uri: string, onUpdate: () => void): Promise<() => void> {
    const method = "resources/subscribe";
    const tell = (): void => {
      if (isOpen(this.#catalogs.view(origin.caller).server(server.reached.name), method)) onUpdate();
    };
    let stop = (): void => {};
    try {
      await this.#perform(origin, server, method, { uri }, undefined, async (now, args) => {
        stop = await now.connection.usedBy(origin.caller.session).watchResource(String(args.uri), tell);
        return {};
      });
    } catch (error) {
      stop();
      throw error;
    }
    return stop;
  }

  #perform(
    origin: CallOrigin,
    server: ViewedServer,
    method: ExtraMethod,
    params: JsonObject,
    trace: OpenTrace | undefined,
    send: (server: ViewedServer, args: JsonObject, origin: CallOrigin) => Promise<JsonObject>,
  ): Promise<JsonObject> {
    const { name } = server.reached;
    const toolIn = (view: ScopeView): CatalogTool | undefined => asTool(view.server(name), method);
    const tool = toolIn(this.#catalogs.view(origin.caller));
    if (!tool) throw new ToolyardError("not_found", `Server "${name}" is unknown, turned off or hidden.`);
    return this.#calls.perform(origin, params, {
      ...SHAPES[method],
      ...(trace && { trace, recorded: { answer: () => undefined } }),
      tool,
      toolIn,
      send: (args, admitted, view) => send(view.server(name) as ViewedServer, args, admitted),
    });
  }
}
