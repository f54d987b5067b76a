#!/usr/bin/env node
// Plain JavaScript, because it may start on Node 20. Toolyard needs Node 24, and npm installs one beside it.
import module from "node:module";

const mayBeWrongNode = Number.parseInt(process.versions.node) < 24 || "npm_node_execpath" in process.env;
if (!mayBeWrongNode || !(await (await import("./node-choice.js")).handOver(process.argv.slice(1)))) {
  module.enableCompileCache();
  await import(process.argv[2] === "stdio" ? "../../dist/stdio-main.js" : "../../dist/toolyard.js");
}
