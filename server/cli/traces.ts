import { basename, resolve } from "node:path";
import { Argument, type Command, Option } from "commander";
import type { TokenFigure } from "../tools/cost/trace-tokens.ts";
import { answerOf } from "../domain/api-answer.ts";
import { ToolyardError } from "../domain/errors.ts";
import { plural, shorten } from "../domain/text.ts";
import type { ContentBlock } from "../domain/tools.ts";
import { failureWithin, OUTCOMES, type Payload, TRACE_KINDS, type TraceDetail } from "../domain/traces.ts";
import { type ApiClient, withBackend } from "./backend.ts";
import {
  indented,
  JSON_FLAG,
  LIMIT_FLAG,
  note,
  print,
  printJson,
  printTable,
  PROJECT_FLAG,
  wholeNumber,
} from "./terminal.ts";

const VALUE_SHOWN_CHARS = 400;

export function addTraceCommands(program: Command): void {
  program
    .command("traces")
    .description("list recent traces, or show one")
    .argument("[id]", "the trace to show", wholeNumber)
    .option("--client <name>", "only this client's")
    .option("--folder <path>", "only yours that were made in this folder", (path: string) => resolve(path))
    .option("--session <id>", "only yours of this session, oldest first")
    .option("--key-label <label>", "only yours that were made with a key of this label")
    .option("--server <name>", "only those that called this server")
    .option("--tool <name>", "only those that called this tool, by the server's name for it")
    .addOption(new Option("--kind <kind>", "only scripts, direct calls or searches").choices(TRACE_KINDS))
    .addOption(new Option("--outcome <outcome>", "only those that ended so").choices(OUTCOMES))
    .option("--text <words>", "only those with these words in the source, the arguments or the error")
    .option("--delete", "delete the trace with this id")
    .option(...LIMIT_FLAG, "20")
    .option(...PROJECT_FLAG)
    .option(...JSON_FLAG)
    .action((id, { json, project, delete: deletes, ...filter }) =>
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
        printTraces(filter.session ? traces.toReversed() : traces);
        if (filter.session && traces.length === Number(filter.limit))
          note("The session may have earlier traces. Raise --limit to see them.");
      }),
    );

  program
    .command("logs")
    .description("show or choose the agents whose own logs become traces")
    .addArgument(new Argument("[state]", "read these agents' logs, or stop that").choices(["on", "off"]))
    .argument("[agents...]")
    .option(...JSON_FLAG)
    .action((state, names, { json }) =>
      withBackend(async ({ api }) => {
        if (state && names.length === 0)
          throw new ToolyardError("invalid_input", `Name the agents, as in: toolyard logs ${state} claude-code codex`);
        for (const name of names) {
          const param = { agent: encodeURIComponent(name) };
          await answerOf(api["agent-logs"][":agent"].$patch({ param, json: { enabled: state === "on" } }));
        }
        const { agents } = await answerOf(api["agent-logs"].$get());
        if (json) return printJson({ agents });
        const rows = agents.map(({ agent, enabled, folders }) => [agent, enabled ? "on" : "off", folders.join(", ")]);
        printTable([["AGENT", "LOGS", "FOLDER"], ...rows]);
        for (const { label, problem } of agents)
          if (problem) note(`Some of ${label}'s logs could not be read: ${problem}`);
      }),
    );
}

/** A column that no trace has a value for is left out. */
function printTraces(traces: readonly Omit<Trace, "detail" | "isOwn" | "shared">[]): void {
  const all: Record<string, (trace: (typeof traces)[number]) => string | undefined> = {
    ID: ({ id }) => String(id),
    STARTED: ({ startedAt }) => new Date(startedAt).toLocaleString("sv"),
    KIND: ({ kind }) => kind,
    OUTCOME: ({ outcome, failedCalls }) => failureWithin(outcome, failedCalls) ?? outcome,
    TOOK: ({ durationMs }) => milliseconds(durationMs),
    CLIENT: ({ client }) => client,
    FOLDER: ({ folder }) => folder && basename(folder),
    SESSION: ({ session }) => session,
    KEY: ({ keyLabel }) => keyLabel,
    WHAT: ({ kind, script, tools, problem, preview }) =>
      shorten((kind === "call" ? `${tools[0]} ` : script ? `${script} ` : "") + (problem ?? preview ?? ""), 80),
  };
  const columns = Object.entries(all).filter(([, cell]) => traces.some(cell));
  printTable([
    columns.map(([header]) => header),
    ...traces.map((trace) => columns.map(([, cell]) => cell(trace) ?? "-")),
  ]);
}

type Trace = Awaited<ReturnType<Awaited<ReturnType<ApiClient["traces"][":id"]["$get"]>>["json"]>>;

export function getTrace(api: ApiClient, id: number): Promise<Trace> {
  return answerOf(api.traces[":id"].$get({ param: { id: String(id) } }));
}

function milliseconds(ms: number | null | undefined): string {
  return typeof ms === "number" ? `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms` : "-";
}

export function printBlocks(blocks: readonly ContentBlock[]): void {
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
  const ending = [trace.outcome, failureWithin(trace.outcome, trace.failedCalls)].filter(Boolean).join(" but ");
  print(
    `${trace.kind}${trace.script ? ` ${trace.script}` : ""} from ${trace.client}: ${ending}, ${milliseconds(trace.durationMs)}, ${plural(trace.calls, "call")}`,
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
