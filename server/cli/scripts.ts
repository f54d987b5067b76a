import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { TokenFigure } from "../tools/cost/trace-tokens.ts";
import { answerOf } from "../domain/api-answer.ts";
import { summaryOf } from "../domain/declarations.ts";
import { ToolyardError } from "../domain/errors.ts";
import { plural, shorten } from "../domain/text.ts";
import type { ContentBlock } from "../domain/tools.ts";
import {
  OUTCOMES,
  type Outcome,
  type Payload,
  TRACE_KINDS,
  type TraceDetail,
  type TraceKind,
} from "../domain/traces.ts";
import { type ApiClient, withBackend } from "./backend.ts";
import { projectHere } from "./project-here.ts";
import {
  indented,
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

const VALUE_SHOWN_CHARS = 400;

interface CommonFlags {
  project?: string;
  json?: boolean;
}

interface TraceFlags extends CommonFlags {
  client?: string;
  folder?: string;
  session?: string;
  delete?: boolean;
  server?: string;
  tool?: string;
  kind?: TraceKind;
  outcome?: Outcome;
  text?: string;
  limit: string;
}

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
    .action(async (file: string | undefined, flags: CommonFlags & { replay?: number; rerun?: number }) => {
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
            json: { code, traceId, replay: flags.replay !== undefined },
          }),
        );
        if ("error" in run) throw new Error(run.error);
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
    .action((words: string[], { limit, server, ...flags }: CommonFlags & { limit: string; server?: string }) =>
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

  program
    .command("traces")
    .description("list recent traces, or show one")
    .argument("[id]", "the trace to show", wholeNumber)
    .option("--client <name>", "only this client's")
    .option("--folder <path>", "only yours that were made in this folder", (path: string) => resolve(path))
    .option("--session <id>", "only yours of this MCP session")
    .option("--server <name>", "only those that called this server")
    .option("--tool <name>", "only those that called this tool, by the server's name for it")
    .addOption(new Option("--kind <kind>", "only scripts, direct calls or searches").choices(TRACE_KINDS))
    .addOption(new Option("--outcome <outcome>", "only those that ended so").choices(OUTCOMES))
    .option("--text <words>", "only those with these words in the source, the arguments or the error")
    .option("--delete", "delete the trace with this id")
    .option(...LIMIT_FLAG, "20")
    .option(...PROJECT_FLAG)
    .option(...JSON_FLAG)
    .action((id: number | undefined, { json, project, delete: deletes, ...filter }: TraceFlags) =>
      withBackend(async ({ api }) => {
        if (deletes) {
          if (id === undefined) throw new ToolyardError("invalid_input", "Name the trace: toolyard traces ID --delete");
          const answer = await answerOf(api.traces[":id"].$delete({ param: { id: String(id) } }));
          return json ? printJson(answer) : print(`Deleted trace ${id}`);
        }
        if (id !== undefined) return showTrace(api, await getTrace(api, id), json);
        const { traces, problem } = await answerOf(api.traces.$get({ query: { ...filter, scope: project } }));
        if (problem) note(`Traces cannot be written just now: ${problem}`);
        if (json) return printJson({ traces });
        if (traces.length === 0) return print("No traces match.");
        const rows = traces.map((trace) => [
          ...[
            String(trace.id),
            new Date(trace.startedAt).toLocaleString("sv"),
            trace.kind,
            trace.outcome,
            milliseconds(trace.durationMs),
            trace.client,
          ],
          shorten((trace.kind === "call" ? `${trace.tools[0]} ` : "") + (trace.problem ?? trace.preview ?? ""), 80),
        ]);
        printTable([["ID", "STARTED", "KIND", "OUTCOME", "TOOK", "CLIENT", "WHAT"], ...rows]);
      }),
    );
}

type Trace = Awaited<ReturnType<Awaited<ReturnType<ApiClient["traces"][":id"]["$get"]>>["json"]>>;

function getTrace(api: ApiClient, id: number): Promise<Trace> {
  return answerOf(api.traces[":id"].$get({ param: { id: String(id) } }));
}

function milliseconds(ms: number | null | undefined): string {
  return typeof ms === "number" ? `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms` : "-";
}

function printBlocks(blocks: readonly ContentBlock[]): void {
  for (const block of blocks)
    print(block.type === "text" ? block.text.trimEnd() : `[${block.type}: use --json to get its data]`);
}

async function printTokens(api: ApiClient, id: number): Promise<void> {
  const { returned, reachedModel, tokenizer } = await answerOf(
    api.traces[":id"].tokens.$get({ param: { id: String(id) } }),
  );
  if (!reachedModel || returned.tokens === 0) return;
  const count = ({ tokens, estimated }: TokenFigure): string => (estimated ? "about " : "") + plural(tokens, "token");
  print(`\nTools returned ${count(returned)}, and ${count(reachedModel)} reached the model (${tokenizer}).`);
}

async function showTrace(api: ApiClient, trace: Trace, asJson = false): Promise<void> {
  if (asJson) return printJson(trace);
  print(
    `${trace.kind} from ${trace.client}: ${trace.outcome}, ${milliseconds(trace.durationMs)}, ${plural(trace.calls, "call")}`,
  );
  const detail = trace.detail as TraceDetail | null;
  if (!detail) return print(`Only ${trace.person} can read its arguments and results, until they share it.`);
  const shown = (label: string, payload?: Payload): string[] =>
    payload
      ? [`${label}${payload.cut ? " (cut)" : ""} ${shorten(JSON.stringify(payload.value), VALUE_SHOWN_CHARS)}`]
      : [];
  if (detail.source)
    print(
      `\n${String(detail.source.value)
        .trimEnd()
        .split("\n")
        .map((line, index) => `${String(index + 1).padStart(4)}  ${line}`)
        .join("\n")}`,
    );
  for (const { name, line, outcome, durationMs, exposure, rule, args, repaired, result, failure } of detail.calls) {
    const about = [
      line && `line ${line}`,
      outcome,
      milliseconds(durationMs),
      exposure && (rule ? `${exposure} by rule ${rule}` : exposure),
    ];
    const lines = [
      ...shown("arguments", args),
      ...shown("repaired to", repaired),
      ...shown("result", result),
      failure?.message,
      failure?.stderr && `stderr:\n${indented(failure.stderr)}`,
    ];
    print(`\n${name} (${about.filter(Boolean).join(", ")})\n${indented(lines.filter(Boolean).join("\n"))}`);
  }
  // A script's output ends with its error, unless it was cut or the script never got to give one.
  const { output, failure, notes = [] } = detail;
  const blocks = trace.kind === "script" && !output?.cut && Array.isArray(output?.value) ? output.value : undefined;
  if (blocks) {
    print("");
    printBlocks(blocks);
  }
  for (const line of [...(blocks ? [] : [...shown("output", output), failure?.message]), ...notes])
    if (line) print(`\n${line}`);
  if (trace.kind === "script") await printTokens(api, trace.id);
}
