// A server whose definitions come from a JSON file, and change when the file does: node notes-server.js FILE
// Each call appends a line to FILE.calls, so that a test can tell what really ran.
import { appendFileSync, readFileSync, watch } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";

const file = process.argv[2];
const offered = () => JSON.parse(readFileSync(file, "utf8"));
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true }, resources: {}, prompts: {} },
    serverInfo: { name: "notes", version: "1" },
    instructions: offered().instructions,
  }),
  "tools/list": () => ({ tools: offered().tools }),
  "tools/call": ({ name, arguments: args }) => {
    appendFileSync(`${file}.calls`, `${JSON.stringify([name, args])}\n`);
    return { content: [{ type: "text", text: `${name} got ${JSON.stringify(args)}` }] };
  },
  "resources/list": () => ({ resources: [{ uri: "note://first", name: "first" }] }),
  "resources/read": ({ uri }) => ({ contents: [{ uri, text: "The first note" }] }),
  "prompts/list": () => ({ prompts: [{ name: "summarise" }] }),
};

watch(dirname(file), (_, name) => name === "offered.json" && send({ method: "notifications/tools/list_changed" }));
createInterface({ input: process.stdin })
  .on("close", () => process.exit(0))
  .on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined || method === undefined) return;
    send(methods[method] ? { id, result: methods[method](params) } : { id, error: { code: -32601, message: "No" } });
  });
