import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { runNode, type RunOptions } from "./processes.ts";
import { ROOT, type Scratch, writeFile } from "./scratch.ts";

export const PI_BIN = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");

export interface ToolCall {
  tool: string;
  args: object;
}

/** What the scripted model does on one request: answers in words, calls tools, or decides from the request. */
export type Turn = string | ToolCall | ToolCall[] | ((request: any) => Turn | Promise<Turn>);

export function runPi(scratch: Scratch, args: string[], options?: RunOptions) {
  return runNode(scratch, [PI_BIN, ...args], options);
}

export async function piMcpList(scratch: Scratch, options?: RunOptions) {
  const { code, stdout, stderr } = await runPi(scratch, ["mcp", "list", "--json"], options);
  if (!stdout) throw new Error(`pi mcp list printed nothing: ${stderr}`);
  return { code, ...JSON.parse(stdout) };
}

/** Runs the real Pi against an OpenAI-style endpoint on loopback that plays the turns in order. */
export async function converseWithPi(
  scratch: Scratch,
  turns: Turn[],
  { prompt = "say only hello", args = [], ...options }: RunOptions & { prompt?: string; args?: string[] } = {},
) {
  const requests: any[] = [];
  const model = createServer(async (request, response) => {
    const body = await json(request);
    const step = requests.push(body);
    let turn = turns[step - 1] ?? "hello";
    while (typeof turn === "function") turn = await turn(body);
    const calls =
      typeof turn === "string"
        ? undefined
        : [turn].flat().map(({ tool, args }, index) => ({
            index,
            id: `call_${step}_${index}`,
            type: "function",
            function: { name: tool, arguments: JSON.stringify(args) },
          }));
    const choice = {
      index: 0,
      delta: { role: "assistant", ...(calls ? { tool_calls: calls } : { content: turn }) },
      finish_reason: calls ? "tool_calls" : "stop",
    };
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(`data: ${JSON.stringify({ id: `turn-${step}`, choices: [choice] })}\n\ndata: [DONE]\n\n`);
  }).listen(0, "127.0.0.1");
  await once(model, "listening");
  const baseUrl = `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`;
  const scripted = { baseUrl, api: "openai-completions", apiKey: "none", models: [{ id: "model" }] };
  writeFile(join(options.env?.PI_CODING_AGENT_DIR ?? scratch.agentDir, "models.json"), { providers: { scripted } });
  try {
    const { code, stdout, stderr } = await runPi(
      scratch,
      ["--model", "scripted/model", ...args, "-p", prompt],
      options,
    );
    if (code !== 0) throw new Error(`Pi exited with ${code}: ${stderr}`);
    return {
      stdout,
      requests,
      /** The names of the tools declared in each request. */
      declared: requests.map(({ tools = [] }) => tools.map((tool: any) => tool.function.name) as string[]),
      /** The text of every tool result that the model was given, in order. */
      toolResults: requests
        .at(-1)
        .messages.flatMap(({ role, content }: any) => (role === "tool" ? [content] : [])) as string[],
    };
  } finally {
    model.close();
    model.closeAllConnections();
  }
}
