import { hash } from "node:crypto";
import type { JSONRPCMessage, JSONRPCRequest, Transport } from "@modelcontextprotocol/client";
import { ToolyardError } from "../../domain/errors.ts";
import { InFlight } from "../../domain/in-flight.ts";
import { giveWay } from "../../domain/large-json.ts";
import { remembered } from "../../domain/objects.ts";
import { servedAt } from "../../domain/rest-api.ts";
import { type JsonObject, objectOf, type ToolDefinition } from "../../domain/tools.ts";
import type { InProcessTransport } from "../listing.ts";
import { resultOf } from "./answer.ts";
import { type Operation, SENT_AS, toolsOn } from "./api.ts";
import { type ApiAccess, ApiClient } from "./api-client.ts";
import type { Edition, KeptDocument } from "./api-documents.ts";
import { lookalikesOf, type Route } from "./lookalikes.ts";
import { requestFor } from "./request.ts";

/** Answers as an MCP server would, by calling a REST API. All that Toolyard does for a server then holds for it. */
export class ApiTransport implements InProcessTransport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  warnings: string[] = [];
  readonly #document: KeptDocument;
  readonly #client: ApiClient;
  readonly #running = new InFlight<unknown, AbortController>();
  #edition: Edition | undefined;
  #operations = new Map<string, Operation>();
  /** Those of the listing that is in force, so that a call does what its definition says. */
  #callable = this.#operations;
  readonly #lookalikes = new WeakMap<Operation, Route[]>();
  /** By digest, while the tools are listed. */
  readonly #types = new Map<string, unknown>();
  #isOutdated = false;
  #stopWatching: (() => void) | undefined;

  constructor(document: KeptDocument, access: ApiAccess) {
    this.#document = document;
    this.#client = new ApiClient(access);
  }

  async start(): Promise<void> {
    this.#stopWatching = this.#document.onChange(() => {
      this.#isOutdated = true;
      this.onmessage?.({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
    });
  }

  async catchUp(): Promise<string> {
    if (this.#isOutdated) this.#edition = undefined;
    this.#isOutdated = false;
    return (await this.#current()).edition;
  }

  adopt(): void {
    this.#callable = this.#operations;
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!("method" in message)) return;
    if ("id" in message)
      return this.onmessage?.({ jsonrpc: "2.0", id: message.id, result: await this.#answer(message) });
    if (message.method === "notifications/cancelled") this.#running.get(message.params?.requestId)?.abort();
  }

  async close(): Promise<void> {
    this.#stopWatching?.();
    for (const running of this.#running.values()) running.abort();
    this.onclose?.();
  }

  async #current(): Promise<Edition> {
    if (this.#edition) return this.#edition;
    const edition = (this.#edition = await this.#document.open());
    const served = servedAt(this.#client.base.href, edition.plan.operations);
    this.#operations = new Map(served.map((operation) => [operation.tool, operation]));
    return edition;
  }

  async #answer({ id, method, params = {} }: JSONRPCRequest): Promise<JsonObject> {
    if (method === "tools/call") return this.#call(id, String(params.name), objectOf(params.arguments));
    if (method === "tools/list") return this.#page(Number(params.cursor ?? 0));
    if (method !== "initialize") return {};
    const { title, version, description } = (await this.#current()).plan;
    return {
      protocolVersion: params.protocolVersion,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: title, version },
      instructions: description || title,
    };
  }

  async #page(index: number): Promise<JsonObject> {
    await giveWay();
    const { pages, warnings } = await (await this.#current()).whole();
    this.warnings = warnings;
    const tools = toolsOn(pages[index]).filter(({ name }) => this.#operations.has(name));
    for (const tool of tools) {
      this.#dropFilled(tool);
      this.#shareTypes(tool);
    }
    if (index + 1 >= pages.length) this.#types.clear();
    return { tools, ...(index + 1 < pages.length && { nextCursor: String(index + 1) }) };
  }

  /** Most tools of a large API use the same types, and a copy for each would take most of the list's memory. */
  #shareTypes({ inputSchema, outputSchema }: ToolDefinition): void {
    for (const types of [objectOf(inputSchema.$defs), objectOf(outputSchema?.$defs)])
      for (const [name, type] of Object.entries(types))
        types[name] = remembered(this.#types, hash("sha256", JSON.stringify(type)), () => type);
  }

  /** Many documents describe their key as an ordinary parameter. */
  #dropFilled({ name: tool, inputSchema: schema, _meta }: ToolDefinition): void {
    for (const { argument, ...place } of this.#operations.get(tool)?.parameters ?? []) {
      if (!this.#client.fills(place.in, place.name)) continue;
      for (const list of [schema.properties, _meta?.[SENT_AS]]) Reflect.deleteProperty(objectOf(list), argument);
      if (Array.isArray(schema.required)) schema.required = schema.required.filter((name) => name !== argument);
    }
  }

  async #call(id: unknown, name: string, args: JsonObject): Promise<JsonObject> {
    const operation = this.#callable.get(name);
    if (!operation) throw new ToolyardError("not_found", `The API's document no longer has the operation ${name}.`);
    const lookalikes = remembered(this.#lookalikes, operation, () => lookalikesOf(operation, this.#callable.values()));
    const request = requestFor(operation, this.#client.base, args, lookalikes);
    const running = new AbortController();
    this.#running.set(id, running);
    try {
      const received = await this.#client.send(request, running.signal);
      return await resultOf(operation, received, (text) => this.#client.withoutKeys(text));
    } finally {
      this.#running.take(id);
    }
  }
}
