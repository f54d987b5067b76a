// Every open agent runs `toolyard stdio`, so it has an entry that loads none of the other commands.
import { parseArgs } from "node:util";
import { attempt, ToolyardError } from "../domain/errors.ts";
import { serveStdio } from "./stdio.ts";

const options = { project: { type: "string" }, server: { type: "string" } } as const;
const parsed = attempt(() => parseArgs({ args: process.argv.slice(3), options }).values);
// The whole program has the help, and the words for a slip.
if (!parsed) await import("./toolyard.ts");
else
  await serveStdio(parsed).catch((error: unknown) => {
    console.error(error instanceof ToolyardError ? error.message : error);
    process.exitCode = 1;
  });
