import type { Command } from "commander";
import { answerOf } from "../domain/api-answer.ts";
import { isApiDocument, isApiDocumentUrl } from "../domain/rest-api.ts";
import { plural } from "../domain/text.ts";
import { ask, withBackend } from "./backend.ts";
import { apiEntry } from "./mcp-openapi.ts";
import { note, print, printJson, PROJECT_FLAG, readInput, scopeParam } from "./terminal.ts";

export function addImportCommands(program: Command): void {
  program
    .command("import")
    .description("add the servers of another client's config, or a REST API; nothing in it is run")
    .argument("<file>", "the config, or - for standard input")
    .option("--dry-run", "print them in Pi's format, and save nothing")
    .option("--replace", "replace servers of the same name")
    .option("--from <client>", "whose format it is, where the text does not say; toolyard agents lists the names")
    .option(...PROJECT_FLAG)
    .action(async (file, { dryRun, replace, from: client, ...flags }) => {
      const from = client === undefined ? undefined : (await import("../agents/agents.ts")).agentNamed(client).id;
      const text = await readInput(file);
      if (isApiDocument(text) || isApiDocumentUrl(text))
        return withBackend(async ({ api }) => {
          const param = scopeParam(flags);
          const { name, entry } = await apiEntry(api, param, { from: isApiDocument(text) ? file : text.trim(), text });
          if (dryRun) return printJson({ mcpServers: { [name]: entry } });
          const json = { name, entry, replace };
          await answerOf(api.scopes[":scope"].servers.$post({ param, json }));
          print(`Added 1 server (OpenAPI): ${name}.`);
        });
      if (dryRun) {
        const { servers, skipped, warnings } = (await import("../agents/formats/import-config.ts")).importConfig(text, {
          from,
        });
        printJson({ mcpServers: Object.fromEntries(servers.map(({ name, entry }) => [name, entry])) });
        return warn(
          [...warnings, ...servers.flatMap(({ name, warnings }) => warnings.map((warning) => `${name}: ${warning}`))],
          skipped,
          servers.length,
        );
      }
      const { format, added, remarks, skipped, warnings } = await ask((api) =>
        api.scopes[":scope"].import.$post({ param: scopeParam(flags), json: { text, from, replace } }),
      );
      print(`Added ${plural(added.length, "server")} (${format})${added.length > 0 ? `: ${added.join(", ")}` : ""}.`);
      warn([...remarks, ...warnings], skipped, added.length);
    });

  program
    .command("export")
    .description("print your servers as mcpServers JSON, without secrets")
    .option(...PROJECT_FLAG)
    .action(async (flags) => {
      const { text, warnings } = await ask((api) => api.scopes[":scope"].export.$get({ param: scopeParam(flags) }));
      print(text.trimEnd());
      for (const warning of warnings) note(warning);
    });
}

function warn(warnings: readonly string[], skipped: readonly { name: string; reason: string }[], taken: number): void {
  for (const warning of warnings) note(warning);
  for (const { name, reason } of skipped) note(`Skipped ${name}: ${reason}`);
  if (taken === 0) process.exitCode = 1;
}
