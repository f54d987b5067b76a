import { join } from "node:path";
import { ROOT } from "./scratch.ts";

const nodeServer = (path: string, ...args: string[]) => ({
  command: process.execPath,
  args: [join(ROOT, path), ...args],
});

/** The official filesystem server: 14 tools. */
export const filesystemServer = (folder: string) =>
  nodeServer("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", folder);

export const everythingServer = (transport = "stdio") =>
  nodeServer("node_modules/@modelcontextprotocol/server-everything/dist/index.js", transport);

/** `echo`, `sleep`, `big` and `about`, then filler up to the count. */
export const echoServer = (toolCount = 4) => nodeServer("tests/fixtures/echo-server.js", String(toolCount));
