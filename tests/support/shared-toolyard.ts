import { join } from "node:path";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { connectClient } from "./mcp-client.ts";
import { startNode } from "./processes.ts";
import { createScratch, ROOT } from "./scratch.ts";
import { type RunningToolyard, startToolyard } from "./toolyard.ts";

export const UNRULY = join(ROOT, "tests/fixtures/unruly-server.js");
export const LOOPBACK_ONLY = join(ROOT, "tests/conformance/loopback-only.js");

/** The entry of a local tests/fixtures/unruly-server.js. */
export const unruly = (...flags: string[]) => ({ command: process.execPath, args: [UNRULY, ...flags] });

export interface ServerKind {
  transport: "stdio" | "http" | "sse";
  modern: boolean;
}

/** Every transport with every revision that it carries. */
export const SERVER_KINDS: ServerKind[] = [
  { transport: "stdio", modern: false },
  { transport: "stdio", modern: true },
  { transport: "http", modern: false },
  { transport: "http", modern: true },
  { transport: "sse", modern: false },
];

/** One Toolyard for a whole test file. What a test adds, starts or connects through this is gone when that test ends. */
export function sharedToolyard(env?: Record<string, string>) {
  const scratch = createScratch();
  let count = 0;
  beforeAll(async () => {
    yard.toolyard = await startToolyard(scratch, { env });
    yard.key = await yard.toolyard.createKey();
  });
  afterAll(() => yard.toolyard.stop().then(scratch.remove));

  const yard = {
    scratch,
    toolyard: undefined as unknown as RunningToolyard,
    key: "",

    /** Starts a fixture that speaks HTTP. */
    async remote(flags: string[], program = UNRULY) {
      const running = startNode(scratch, [program, "--transport", "http", ...flags]);
      const stop = async () => void (running.child.kill("SIGKILL"), await running.ended);
      onTestFinished(stop);
      return { url: (await running.printed(/http\S+(?=\n)/))[0], stop };
    },

    async entry({ transport, modern }: ServerKind, ...flags: string[]) {
      if (modern) flags.push("--modern");
      if (transport === "stdio") return unruly(...flags);
      return { type: transport, url: (await yard.remote(["--transport", transport, ...flags])).url };
    },

    async add(entry: object, options?: object) {
      const name = `s${++count}`;
      const path = `/scopes/me/servers/${name}`;
      const { api } = yard.toolyard;
      await yard.toolyard.addServer(name, entry, options);
      onTestFinished(async () => void (await yard.toolyard.api.request("DELETE", path)));
      /** Through the panel's API. */
      const call = async (tool: string, args: object = {}) => {
        const { body } = await api.request("POST", "/scopes/me/calls", { name: `${name}__${tool}`, arguments: args });
        return { text: body.result?.content[0]?.text as string, error: body.error };
      };
      const json = async (tool: string, args?: object) => {
        const { text, error } = await call(tool, args);
        if (error) throw new Error(error.message);
        return JSON.parse(text);
      };
      return {
        name,
        path,
        call,
        json,
        report: () => api.get(path),
        connect: (client?: Parameters<typeof connectClient>[2], key?: string) =>
          yard.connect(client, `/mcp/servers/${name}`, key),
      };
    },

    async connect(options?: Parameters<typeof connectClient>[2], path = "/mcp", key?: string) {
      const client = await connectClient(yard.toolyard.url + path, key ?? yard.key, options);
      onTestFinished(client.close);
      return client;
    },

    /** A bare POST to the gateway. */
    post(body: object | string, headers: Record<string, string> = {}, path = "/mcp"): Promise<Response> {
      return fetch(yard.toolyard.url + path, {
        method: "POST",
        headers: {
          authorization: `Bearer ${yard.key}`,
          "content-type": "application/json",
          accept: "application/json, text/event-stream",
          ...headers,
        },
        body: typeof body === "string" ? body : JSON.stringify({ jsonrpc: "2.0", ...body }),
      });
    },
  };
  return yard;
}
