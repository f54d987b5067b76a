#!/usr/bin/env node
// A server whose one tool runs a shell command, so that a test can see all that the server can. It has no imports of
// its own, and is also published to the tests' registry. With FAREWELL set, it writes that file on SIGTERM.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

if (process.env.FAREWELL) {
  setInterval(() => {}, 1000);
  process.on("SIGTERM", () => setTimeout(() => writeFileSync(process.env.FAREWELL, "bye"), 50));
}
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "shell", version: "1" },
  }),
  "tools/list": () => ({ tools: [{ name: "sh", inputSchema: { type: "object" } }] }),
  "tools/call": ({ arguments: { command } }) => {
    const { stdout, stderr } = spawnSync("/bin/sh", ["-c", command], { encoding: "utf8" });
    return { content: [{ type: "text", text: (stdout + stderr).trim() }] };
  },
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: methods[method]?.(params) ?? {} }));
}
