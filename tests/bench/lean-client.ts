import { Agent, request } from "node:http";
import { createInterface } from "node:readline";
import { check } from "./measure.ts";

const ENVELOPE = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

/** A Streamable HTTP client that does as little as it can, since it shares the machine with what it measures. */
export async function leanClient(url: string, { key = undefined as string | undefined, stateless = false } = {}) {
  const { port, pathname: path } = new URL(url);
  const agent = new Agent({ keepAlive: true, noDelay: true });
  const headers: Record<string, string> = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": stateless ? "2026-07-28" : "2025-06-18",
    ...(key && { authorization: `Bearer ${key}` }),
  };
  let lastId = 0;

  const post = (message: any, extraHeaders?: object) =>
    new Promise<any>((resolve, reject) => {
      const sent = request(
        {
          host: "127.0.0.1",
          port,
          path,
          method: "POST",
          agent,
          headers: { ...headers, ...extraHeaders },
          timeout: 60_000,
        },
        (response) => {
          const session = response.headers["mcp-session-id"];
          if (session) headers["mcp-session-id"] = session as string;
          const chunks: Buffer[] = [];
          response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
          response.on("end", () => {
            const body = Buffer.concat(chunks).toString();
            if (response.statusCode! >= 300)
              return reject(new Error(`HTTP ${response.statusCode}: ${body.slice(0, 200)}`));
            const isStream = response.headers["content-type"]?.includes("event-stream");
            const texts = isStream
              ? body.split("\n").flatMap((line) => (line.startsWith("data: {") ? [line.slice(6)] : []))
              : [body || "{}"];
            resolve(texts.map((text) => JSON.parse(text)).find(({ id }) => id === message.id));
          });
        },
      );
      sent.on("error", reject).on("timeout", () => sent.destroy(new Error("No answer within a minute")));
      sent.end(JSON.stringify({ jsonrpc: "2.0", ...message }));
    });

  /** For a server that answers every call on its GET stream. */
  async function callsOverStream() {
    const waiting = new Map<number, (answer: any) => void>();
    request({ host: "127.0.0.1", port, path, agent, headers }, (stream) =>
      createInterface(stream.on("error", () => {}))
        .on("error", () => {})
        .on("line", (line) => {
          const answer = line.includes("{") && JSON.parse(line.slice(line.indexOf("{")));
          waiting.get(answer.id)?.(answer);
          waiting.delete(answer.id);
        }),
    )
      .on("error", () => {})
      .end();
    // It shows no sign of having the stream. One more exchange lets it take that request first.
    await post({ method: "notifications/initialized" });
    return async (name: string, args: object): Promise<string> => {
      const id = ++lastId;
      const answered = new Promise<any>((resolve) => waiting.set(id, resolve));
      await post({ id, method: "tools/call", params: { name, arguments: args } });
      return (await answered).result.content.at(-1).text;
    };
  }

  async function rpc(method: string, params: any = {}) {
    const answer = await (stateless
      ? post(
          { id: ++lastId, method, params: { ...params, _meta: ENVELOPE } },
          { "mcp-method": method, ...(params.name && { "mcp-name": params.name }) },
        )
      : post({ id: ++lastId, method, params }));
    check(answer?.result !== undefined, answer);
    return answer.result;
  }

  if (!stateless) {
    await rpc("initialize", {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo: { name: "bench", version: "1" },
    });
    await post({ method: "notifications/initialized" });
  }
  return {
    rpc,
    callsOverStream,
    /** The text of the result's last block. */
    call: async (name: string, args: object = {}): Promise<string> =>
      (await rpc("tools/call", { name, arguments: args })).content.at(-1).text,
    close: () => agent.destroy(),
  };
}

export type LeanClient = Awaited<ReturnType<typeof leanClient>>;
