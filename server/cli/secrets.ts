import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { ToolyardError } from "../domain/errors.ts";
import { piecesOf } from "../domain/value-template.ts";
import { ask } from "./backend.ts";
import { note, print, readInput, scopeParam } from "./terminal.ts";

const SHARED_FLAG = ["--project <slug>", "a secret that the project's members share, and cannot read"] as const;

export function addSecretCommands(program: Command): void {
  const secret = program.command("secret").description("keep the secrets that ${NAME} refers to");
  secret
    .command("set")
    .description("store a secret, read from standard input")
    .argument("<name>")
    .option(...SHARED_FLAG)
    .action(async (name, flags) => {
      const value = process.stdin.isTTY ? await askUnseen(name) : (await readInput("-")).replace(/\r?\n$/, "");
      if (value === "")
        throw new ToolyardError("invalid_input", `Standard input held no value, so ${name} was not stored.`);
      if (value.includes("\uFFFD"))
        throw new ToolyardError("invalid_input", `The value is not UTF-8 text, so ${name} was not stored.`);
      const request = { param: { ...scopeParam(flags), name: encodeURIComponent(name) }, json: { value } };
      await ask((api) => api.scopes[":scope"].secrets[":name"].$put(request));
      note(`Stored ${name}.`);
    });

  secret
    .command("get")
    .description("print one of your own secrets")
    .argument("<name>")
    .action(async (name) => print(await ownSecret(name)));

  // For the files that Toolyard writes on Windows, where Pi may have no shell that can join texts.
  secret
    .command("fill", { hidden: true })
    .argument("<template>")
    .action(async (template) => {
      const pieces = piecesOf(template);
      if (!pieces) throw new ToolyardError("invalid_input", "That is not a template that Toolyard wrote.");
      let filled = "";
      for (const piece of pieces) {
        if ("text" in piece) filled += piece.text;
        else if (piece.isStored) filled += await ownSecret(piece.name);
        else if (process.env[piece.name]) filled += process.env[piece.name];
        else throw new ToolyardError("not_found", `The variable ${piece.name} is not set.`);
      }
      print(filled);
    });

  secret
    .command("list")
    .description("list the names of your secrets")
    .option(...SHARED_FLAG)
    .action(async (flags) => {
      for (const name of (await ask((api) => api.scopes[":scope"].secrets.$get({ param: scopeParam(flags) }))).names)
        print(name);
    });

  secret
    .command("remove")
    .description("delete a secret")
    .argument("<name>")
    .option(...SHARED_FLAG)
    .action(async (name, flags) => {
      const param = { ...scopeParam(flags), name: encodeURIComponent(name) };
      await ask((api) => api.scopes[":scope"].secrets[":name"].$delete({ param }));
      note(`Deleted ${name}.`);
    });
}

async function ownSecret(name: string): Promise<string> {
  const param = { name: encodeURIComponent(name) };
  return (await ask((api) => api.secrets[":name"].$get({ param }))).value;
}

/** With no output stream, readline echoes nothing. Ctrl+C and Ctrl+D give no value. */
async function askUnseen(name: string): Promise<string> {
  const lines = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`Value of ${name}: `);
  let furtherLines = "";
  lines.on("line", (line) => (furtherLines += line));
  const value = await lines.question("").catch(() => "");
  lines.close();
  process.stderr.write("\n");
  // The first line of a pasted key file must not pass for the key.
  if (value !== "" && furtherLines + lines.line !== "")
    throw new ToolyardError(
      "invalid_input",
      `That was several lines, so ${name} was not stored. Save them in a file, and run: toolyard secret set ${name} < FILE`,
    );
  return value;
}
