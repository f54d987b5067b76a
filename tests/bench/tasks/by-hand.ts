// The process behind one run that is driven by hand: node by-hand.ts FOLDER TASK SIDE. Commands reach it through a socket in its folder.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { writeFile } from "../../support/scratch.ts";
import { outcomeFile, type Side } from "./outcomes.ts";
import { type Reply, runTask, textOf } from "./run-task.ts";

const IDLE_MS = 15 * 60_000;

const [folder, task, side] = process.argv.slice(2);
const abandoned = new AbortController();
const idle = setTimeout(() => abandoned.abort(), IDLE_MS);
process.on("SIGTERM", () => abandoned.abort());

/** What the model gets next, and the turn that waits for its reply. */
let next = Promise.withResolvers<string>();
let turn: { tools: any[]; reply(reply: Reply): void } | undefined;
let shown = { messages: 0, tools: "" };

/** What this request holds that the last did not. */
function news({ messages, tools = [] }: any) {
  const titles = { system: "SYSTEM PROMPT", developer: "SYSTEM PROMPT", user: "USER", tool: "TOOL RESULT" };
  const parts = messages
    .slice(shown.messages)
    .flatMap((message) => (titles[message.role] ? `=== ${titles[message.role]} ===\n${textOf(message)}` : []));
  const declared = tools
    .map(
      ({ function: { name, description, parameters } }) =>
        `--- ${name}\n${description}\nParameters: ${JSON.stringify(parameters)}`,
    )
    .join("\n\n");
  if (declared !== shown.tools) parts.splice(1, 0, `=== TOOLS ===\n${declared}`);
  shown = { messages: messages.length, tools: declared };
  return parts.join("\n\n");
}

function replyOf({ tool, input }: { tool?: string; input: string }, tools: any[]): Reply {
  if (tool === undefined) return { content: input };
  const declared = tools.find((each) => each.function.name === tool)?.function;
  if (!declared)
    throw new Error(`No tool is called ${tool}. There are: ${tools.map((each) => each.function.name).join(", ")}`);
  const args = declared.parameters.properties?.code ? { code: input.trimEnd() } : JSON.parse(input);
  return {
    tool_calls: [
      { id: `call_${shown.messages}`, type: "function", function: { name: tool, arguments: JSON.stringify(args) } },
    ],
  };
}

const commands = createServer(async (request, response) => {
  idle.refresh();
  try {
    const command = (await json(request)) as any;
    if (command.verb === "abandon") {
      next = Promise.withResolvers();
      abandoned.abort();
    } else if (command.verb === "reply") {
      if (!turn) throw new Error("The last call is still running.");
      turn.reply(replyOf(command, turn.tools));
      [turn, next] = [undefined, Promise.withResolvers()];
    }
    response.end(await next.promise);
  } catch (error) {
    response.writeHead(400).end(error.message);
  }
}).listen(join(folder, "socket"));
await once(commands, "listening");
process.send("listening");

try {
  const model = (request: any) =>
    new Promise<Reply>((reply) => {
      turn = { tools: request.tools, reply };
      next.resolve(news(request));
    });
  writeFile(outcomeFile(folder), await runTask(task, side as Side, model, abandoned.signal));
  next.resolve("The run is over, and recorded.");
} catch (error) {
  next.resolve(abandoned.signal.aborted ? "The run was abandoned." : `The run failed: ${error.message}`);
}
clearTimeout(idle);
commands.close();
