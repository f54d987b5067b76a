import { type Command, Option } from "commander";
import { answerOf } from "../domain/api-answer.ts";
import { summaryOf } from "../domain/declarations.ts";
import { ToolyardError } from "../domain/errors.ts";
import { shorten } from "../domain/text.ts";
import { withBackend } from "./backend.ts";
import { projectHere } from "./project-here.ts";
import {
  JSON_FLAG,
  LIMIT_FLAG,
  note,
  print,
  printJson,
  printTable,
  PROJECT_FLAG,
  readInput,
  scopeParam,
  wholeNumber,
} from "./terminal.ts";
import { getTrace, printBlocks } from "./traces.ts";

export function addScriptCommands(program: Command): void {
  program
    .command("run")
    .description("run a codemode script; fails when the script does")
    .argument("[file]", "the script, or - for standard input")
    .option(
      "--replay <trace>",
      "answer its calls from that trace, reaching no server; without a file, run that trace's script",
      wholeNumber,
    )
    .addOption(
      new Option("--rerun <trace>", "run that trace's script again, live").argParser(wholeNumber).conflicts("replay"),
    )
    .option(...PROJECT_FLAG)
    .option(...JSON_FLAG)
    .action(async (file, flags) => {
      const traceId = flags.replay ?? flags.rerun;
      if (file === undefined && traceId === undefined)
        throw new ToolyardError("invalid_input", "Give a script's file, or - to read it from standard input.");
      const code = file === undefined ? undefined : await readInput(file);
      await withBackend(async ({ api }) => {
        const project =
          flags.project ??
          (traceId === undefined ? await projectHere(api) : ((await getTrace(api, traceId)).scope ?? undefined));
        const run = await answerOf(
          api.scopes[":scope"].runs.$post({
            param: scopeParam({ project }),
            json: { code, traceId, replay: flags.replay !== undefined, early: true },
          }),
        ).catch((error: unknown) => {
          if (error instanceof ToolyardError) throw error;
          throw new ToolyardError("server_down", "Toolyard stopped answering before the script ended.");
        });
        if ("error" in run) throw new ToolyardError("server_error", run.error);
        if (run.isError) process.exitCode = 1;
        if (flags.json) return printJson(run);
        printBlocks(run.content);
        note(`Trace ${run.traceId}`);
      });
    });

  program
    .command("search")
    .description("find tools as an agent would")
    .argument("<query...>")
    .option(...LIMIT_FLAG, "5")
    .option("--server <name>", "only this server's tools")
    .option(...PROJECT_FLAG)
    .option(...JSON_FLAG)
    .action((words, { limit, server, ...flags }) =>
      withBackend(async ({ api }) => {
        const param = scopeParam({ project: flags.project ?? (await projectHere(api)) });
        const { hits, unsearched } = await answerOf(
          api.scopes[":scope"].search.$get({ param, query: { query: words.join(" "), limit, server } }),
        );
        if (hits.length === 0 && server !== undefined) {
          // A mistyped server must not pass for one that has no such tool.
          const found = api.scopes[":scope"].servers[":name"].$get({
            param: { ...param, name: encodeURIComponent(server) },
          });
          if (Number((await found).status) === 404) await answerOf(found);
        }
        if (flags.json) return printJson({ hits, unsearched });
        if (hits.length === 0) print("No tool matches.");
        printTable(
          hits.map(({ name, exposure, description }) => [
            name,
            exposure,
            shorten(summaryOf({ name, description, inputSchema: {} }), 100),
          ]),
        );
        for (const problem of unsearched) note(`Not searched: ${problem}`);
      }),
    );
}
