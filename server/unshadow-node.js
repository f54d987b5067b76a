// `npm ci` runs this, so that a checkout's scripts use the machine's own Node where that is new enough.
import { rmSync, writeFileSync } from "node:fs";
import { shadowedNode } from "./cli/node-choice.js";

if (shadowedNode(process)) {
  // cmd.exe is reading that file just now, and would fail if it went.
  if (process.platform === "win32") writeFileSync("node_modules/.bin/node.cmd", '@"%npm_node_execpath%" %*');
  else rmSync("node_modules/.bin/node", { force: true });
}
