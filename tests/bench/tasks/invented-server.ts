import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface InventedTool {
  name: string;
  description: string;
  /** JSON Schemas by name. A name that ends in `?` is optional. */
  parameters: Record<string, any>;
  /** A string is sent as it is, anything else as indented JSON. What it throws becomes a result with `isError`. */
  run(args: any): unknown;
}

export interface InventedServer {
  name: string;
  description: string;
  tools: InventedTool[];
}

export const tool = (
  name: string,
  description: string,
  parameters: InventedTool["parameters"],
  run: InventedTool["run"] = refuse,
): InventedTool => ({ name, description, parameters, run });
export const text = (description?: string) => ({ type: "string", description });
export const integer = (description?: string) => ({ type: "integer", description });
export const oneOf = (...values: string[]) => ({ type: "string", enum: values });
export const pageSize = (fallback: number, maximum: number) => ({
  type: "integer",
  minimum: 1,
  maximum,
  default: fallback,
});

function refuse(): never {
  throw new Error("This account may not do that.");
}

export function found<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`No such ${what}.`);
  return value;
}

/** Makes the same numbers and choices on every run. */
export function seeded(seed: number) {
  const below = (limit: number) => Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * limit);
  return { below, pick: <T>(values: readonly T[]) => values[below(values.length)] };
}

export const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, n) => make(n));

/** The date so many days after 1 January 2026. */
export const day = (offset: number) => new Date(Date.UTC(2026, 0, 1 + offset)).toISOString().slice(0, 10);

function definitionOf({ name, description, parameters }: InventedTool) {
  const properties = Object.fromEntries(
    Object.entries(parameters).map(([key, schema]) => [key.replace("?", ""), schema]),
  );
  const required = Object.keys(parameters).filter((key) => !key.endsWith("?"));
  return { name, description, inputSchema: { type: "object", properties, required } };
}

export function callInvented(tool: InventedTool | undefined, given: Record<string, any> = {}) {
  try {
    const { properties, required } = definitionOf(found(tool, "tool")).inputSchema;
    const args: Record<string, unknown> = {};
    for (const [key, schema] of Object.entries(properties)) {
      const value = (args[key] = given[key] ?? schema.default);
      if (value === undefined && required.includes(key)) throw new Error(`${key} is required.`);
      if (value > schema.maximum || value < schema.minimum) throw new Error(`${key} is out of range.`);
      if (value !== undefined && schema.enum?.includes(value) === false) throw new Error(`${key} is not valid.`);
    }
    const value = tool.run(args);
    return { content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value, null, 2) }] };
  } catch (error) {
    return { content: [{ type: "text", text: error.message }], isError: true };
  }
}

/** Serves each over Streamable HTTP, from one loopback listener. Like most servers, they declare no output schemas. */
export async function serveInvented(servers: InventedServer[]) {
  const listener = createServer(async (request, response) => {
    const server = servers.find(({ name }) => request.url === `/${name}`);
    if (!server || request.method !== "POST") return void response.writeHead(server ? 405 : 404).end();
    const { id, method, params } = (await json(request)) as any;
    if (id === undefined) return void response.writeHead(202).end();
    const answers = {
      initialize: () => ({
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: server.name, version: "1" },
      }),
      "tools/list": () => ({ tools: server.tools.map(definitionOf) }),
      "tools/call": () =>
        callInvented(
          server.tools.find(({ name }) => name === params.name),
          params.arguments,
        ),
    };
    const result = answers[method]?.() ?? {};
    response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  const base = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  return {
    mcpServers: Object.fromEntries(
      servers.map(({ name, description }) => [name, { url: `${base}/${name}`, description }]),
    ),
    close: () => listener.close().closeAllConnections(),
  };
}
