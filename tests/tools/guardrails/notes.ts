import { existsSync, mkdtempSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { ROOT, type Scratch, writeFile } from "../../support/scratch.ts";

export const tool = (name: string, annotations?: object, description = `The ${name} tool.`) => ({
  name,
  description,
  inputSchema: { type: "object", properties: { text: { type: "string" }, count: { type: "integer" } } },
  annotations,
});

export const READ = tool("read_note", { readOnlyHint: true, openWorldHint: false });
export const ADD = tool("add_note", { readOnlyHint: false, destructiveHint: false });
/** It has no annotations. */
export const WIPE = tool("wipe");

/** A notes-server.js, the way to change what it offers, and the calls that reached it. */
export function notesServer({ root }: Scratch) {
  const file = join(mkdtempSync(join(root, "notes-")), "offered.json");
  const offer = (tools: object[], instructions = "Keep notes short.") => {
    writeFile(`${file}.new`, { tools, instructions });
    renameSync(`${file}.new`, file);
  };
  offer([READ, ADD, WIPE]);
  const lines = () => (existsSync(`${file}.calls`) ? readFileSync(`${file}.calls`, "utf8").trim().split("\n") : []);
  return {
    entry: { command: process.execPath, args: [join(ROOT, "tests/tools/guardrails/notes-server.js"), file] },
    offer,
    calls: () => lines().map((line) => JSON.parse(line)),
  };
}
