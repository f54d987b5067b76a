// Every open agent runs `toolyard stdio`, so it has an entry that loads none of the other commands.
import { parseArgs } from "node:util";
import { ToolyardError } from "../domain/errors.ts";
import type { StdioFlags } from "./stdio-bridge.ts";
import { serveStdio } from "./stdio.ts";

function flags(): StdioFlags | undefined {
  const options = { project: { type: "string" }, server: { type: "string" } } as const;
  try {
    return parseArgs({ args: process.argv.slice(3), options }).values;
  } catch {
    return undefined;
  }
}

const parsed = flags();
// The whole program has the help, and the words for a slip.
if (!parsed) await import("./toolyard.ts");
else
  await serveStdio(parsed).catch((error: unknown) => {
    console.error(error instanceof ToolyardError ? error.message : error);
    process.exitCode = 1;
  });
