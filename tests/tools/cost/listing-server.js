// A stdio MCP server that only lists what a JSON file holds: node listing-server.js <file with { tools, instructions? }>
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { tools, instructions } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const about = { capabilities: { tools: {} }, serverInfo: { name: "listing", version: "1" }, instructions };

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = { initialize: { ...about, protocolVersion: params?.protocolVersion }, "tools/list": { tools } }[
    method
  ];
  const body = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
}
