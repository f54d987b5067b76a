import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** A call of one of the agent's tools. Codex's script tool takes source in place of arguments. */
export type Step = { name: string; args: object } | { name: string; source: string };

const LAST_WORDS = "MODEL-WORDS";

/** One provider's streaming API. */
interface Api {
  path: RegExp;
  /** False for the side requests that agents make, such as for a title. */
  offersTools(body: any): boolean;
  /** Without a step, the model's last words. */
  events(step: Step | undefined, id: string): object[];
}

const argsOf = (step: Step) => ("args" in step ? step.args : {});

const anthropic: Api = {
  path: /\/messages$/,
  offersTools: (body) => body.tools?.length > 0,
  events(step, id) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [content_block, delta] = step
      ? [
          { type: "tool_use", id: `toolu_${id}`, name: step.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(argsOf(step)) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: LAST_WORDS },
        ];
    return [
      { type: "message_start", message: { id: `msg_${id}`, role: "assistant", model: "scripted", content: [], usage } },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: step ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

const openAiResponses: Api = {
  path: /\/responses$/,
  offersTools: () => true,
  events(step, id) {
    const call = step && { call_id: `call_${id}`, name: step.name };
    const item = !step
      ? { type: "message", role: "assistant", content: [{ type: "output_text", text: LAST_WORDS }] }
      : "source" in step
        ? { type: "custom_tool_call", ...call, input: step.source }
        : { type: "function_call", ...call, arguments: JSON.stringify(step.args) };
    return [
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id } },
    ];
  },
};

const openAiChat: Api = {
  path: /\/chat\/completions$/,
  offersTools: (body) => body.tools?.length > 0,
  events(step, id) {
    const called = step && { name: step.name, arguments: JSON.stringify(argsOf(step)) };
    const delta = called
      ? { tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: called }] }
      : { content: LAST_WORDS };
    return [{ id, choices: [{ index: 0, delta, finish_reason: step ? "tool_calls" : "stop" }] }];
  },
};

const gemini: Api = {
  path: /:streamGenerateContent$/,
  offersTools: (body) => body.tools?.length > 0,
  events(step) {
    const part = step ? { functionCall: { name: step.name, args: argsOf(step) } } : { text: LAST_WORDS };
    return [{ candidates: [{ finishReason: "STOP", content: { role: "model", parts: [part] } }] }];
  },
};

/** A model on loopback that takes these steps in order, in whichever API it is asked, and then ends its turn. */
export async function startScriptedModel(steps: Step[]) {
  const requests: any[] = [];
  const server = createServer(async (request, response) => {
    const json = await text(request);
    const { pathname } = new URL(request.url!, "http://model");
    const api = [anthropic, openAiResponses, openAiChat, gemini].find(({ path }) => path.test(pathname));
    if (!api) return void response.writeHead(404).end();
    const body = JSON.parse(json);
    const step = api.offersTools(body) ? steps[requests.push(body) - 1] : undefined;
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.events(step, randomUUID().replaceAll("-", "")))
      response.write(`${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Those of the conversation itself. */
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
