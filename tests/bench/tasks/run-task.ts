import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { connectClient } from "../../support/mcp-client.ts";
import { PI_BIN } from "../../support/pi.ts";
import { startNode } from "../../support/processes.ts";
import { createScratch, type Scratch, writeFile } from "../../support/scratch.ts";
import { startToolyard } from "../../support/toolyard.ts";
import { serveInvented } from "./invented-server.ts";
import { findTask, type Outcome, type Side } from "./outcomes.ts";
import { isRight, sourceOf, type Task } from "./task.ts";

const MAX_TURNS = 12;

export interface Reply {
  content?: string | null;
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
}

/** Takes the body of a chat completion request, as Pi sent it. */
export type Model = (request: any) => Promise<Reply>;

/** A person types after the servers have connected. Without this wait, Pi would pay for a note on each that has not. */
const WAIT_FOR_TOOLS = (count: number) => `export default (pi) => pi.on("input", async () => {
  for (let tries = 0; pi.getAllTools().filter(({ name }) => name.startsWith("mcp__")).length < ${count}; tries++) {
    if (tries === 2400) console.error("The servers did not connect."), process.exit(1);
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
});`;

/** One new conversation of the real Pi, on a machine of its own. Everything that it starts has ended when it settles. */
export async function runTask(name: string, side: Side, model: Model, signal?: AbortSignal): Promise<Outcome> {
  const { task, servers, set } = findTask(name);
  await using stack = new AsyncDisposableStack();
  const invented = stack.adopt(await serveInvented(servers), ({ close }) => close());
  const scratch = stack.adopt(createScratch({ mcpServers: invented.mcpServers }), ({ remove }) => remove());
  const setUp =
    side === "native"
      ? { mcpServers: invented.mcpServers, tools: servers.flatMap(({ tools }) => tools).length }
      : { mcpServers: await startGateway(stack, scratch, side === "seen" ? task.history : []), tools: 1 };

  const [bare] = (await converse(scratch, { mcpServers: {}, tools: 0 }, task, async () => ({ content: "." }), signal))
    .requests;
  const { requests, answer } = await converse(scratch, setUp, task, model, signal);
  const perRequest = requests.map((request) => tokensOf(request) - tokensOf(bare));
  return {
    ...{ task: name, set, side, answer, right: isRight(task, answer), turns: requests.length - 1 },
    ...{ tokens: perRequest.reduce((sum, tokens) => sum + tokens), perRequest, transcript: requests.at(-1) },
  };
}

async function startGateway(stack: AsyncDisposableStack, scratch: Scratch, history: Task["history"]) {
  const toolyard = stack.adopt(await startToolyard(scratch), async ({ stop }) => void (await stop()));
  const [url, key] = [`${toolyard.url}/mcp`, await toolyard.createKey({ folder: scratch.shop })];
  for (const script of history) {
    const client = await connectClient(url, key);
    const { isError, text } = await client.script(sourceOf(script)).finally(client.close);
    if (isError) throw new Error(`The earlier work failed: ${text}`);
  }
  return { toolyard: { url, headers: { Authorization: `Bearer ${key}` }, exposure: "direct" } };
}

async function converse(scratch: Scratch, { mcpServers, tools }, task: Task, model: Model, signal?: AbortSignal) {
  const requests: any[] = [];
  let answer = "";
  let failure: unknown;
  await using relay = createServer(async (request, response) => {
    try {
      const body = await json(request);
      const reply = requests.push(body) > MAX_TURNS + 1 ? { content: "" } : await model(body);
      const calls = reply.tool_calls?.length ? reply.tool_calls.map((call, index) => ({ ...call, index })) : undefined;
      answer = reply.content ?? "";
      const choice = {
        index: 0,
        delta: { role: "assistant", content: reply.content, tool_calls: calls },
        finish_reason: calls ? "tool_calls" : "stop",
      };
      response
        .writeHead(200, { "content-type": "text/event-stream" })
        .end(`data: ${JSON.stringify({ id: "turn", choices: [choice] })}\n\ndata: [DONE]\n\n`);
    } catch (error) {
      failure = error;
      // Pi would retry a 5xx.
      response.writeHead(400).end("{}");
    }
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");

  // Not the folder that Toolyard is linked to.
  const agentDir = join(scratch.root, "agent");
  const baseUrl = `http://127.0.0.1:${(relay.address() as AddressInfo).port}/v1`;
  writeFile(join(agentDir, "settings.json"), {
    enableAnalytics: false,
    httpIdleTimeoutMs: 0,
    retry: { enabled: false, provider: { timeoutMs: 3_600_000 } },
  });
  writeFile(join(agentDir, "mcp.json"), { mcpServers });
  writeFile(join(agentDir, "extensions/wait.js"), WAIT_FOR_TOOLS(tools));
  writeFile(join(agentDir, "models.json"), {
    providers: { bench: { baseUrl, api: "openai-completions", apiKey: "none", models: [{ id: "model" }] } },
  });
  // No task needs a shell, and a model under test should not get one.
  const args = [PI_BIN, "--model", "bench/model", "--exclude-tools", "bash,edit,write", "-p", task.prompt];
  signal?.throwIfAborted();
  const { child, ended } = startNode(scratch, args, { env: { PI_CODING_AGENT_DIR: agentDir } });
  signal?.addEventListener("abort", () => child.kill());
  child.stdin.end();
  const { code, stderr } = await ended;
  relay.closeAllConnections();
  signal?.throwIfAborted();
  if (failure || code !== 0) throw failure ?? new Error(`Pi exited with ${code}: ${stderr}`);
  return { requests, answer };
}

export function textOf({ content }: any): string {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");
}

/** The model's own prose is left out: it differs by model, and by hand there is none. */
function tokensOf({ messages, tools = [] }: any): number {
  const texts = messages.flatMap((message) =>
    message.role === "assistant"
      ? (message.tool_calls ?? []).map((call) => call.function.name + call.function.arguments)
      : textOf(message),
  );
  return [JSON.stringify(tools), ...texts].reduce((sum, text) => sum + countTokens(text), 0);
}

/** Any model behind an OpenAI-compatible URL, such as `http://localhost:11434/v1`. */
export function modelAt(url: string, model: string, key?: string): Model {
  return async ({ messages, tools }) => {
    const response = await fetch(`${url.replace(/\/$/, "")}/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ model, messages, tools }),
    });
    if (!response.ok) throw new Error(`The model answered ${response.status}: ${await response.text()}`);
    return ((await response.json()) as any).choices[0].message;
  };
}
