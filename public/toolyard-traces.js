// Toolyard's extension for Pi. It records what Pi's session files leave out: when each call of a script started,
// and what it returned. Put it in Pi's `extensions` folder.
//
// It opens no connection. Each record is one private file in a folder that Toolyard empties, and that exists only
// while Toolyard is set to show Pi's traces. It never records the conversation, or what Pi's own tools were given.
import { readdirSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const SPOOL_MAX_FILES = 1000;
const SPOOL_MAX_BYTES = 64 * 1024 * 1024;
const VALUE_MAX_CHARS = 256 * 1024;
const RECORD_MAX_CHARS = 4 * 1024 * 1024;
const ERROR_MAX_CHARS = 1000;
const CALLS_MAX = 2000;
const MCP_TOOL = /^(mcp__.+|list_mcp_resources|list_mcp_resource_templates|read_mcp_resource)$/;

const agentDir = (process.env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~(?=$|[/\\])/, () => homedir());
const spool = join(agentDir, "toolyard-spool");

/** A file's name ends in its size, so that one listing tells how full the spool is. */
function spoolHasRoom() {
  const names = readdirSync(spool);
  const bytes = names.reduce((sum, name) => sum + Number(/-(\d+)\.\w+$/.exec(name)?.[1] ?? 0), 0);
  return names.length < SPOOL_MAX_FILES && bytes < SPOOL_MAX_BYTES;
}

function storedValues(branch) {
  const values = new Map();
  for (const { customType, data } of branch) {
    if (customType !== "codemode-store") continue;
    for (const key of data.delete) values.delete(key);
    for (const [key, value] of Object.entries(data.set)) values.set(key, JSON.stringify(value));
  }
  return Object.fromEntries(values);
}

/** A copy of the value, or nothing when it does not fit. */
function keep(run, value) {
  const json = JSON.stringify(value);
  if (json === undefined || json.length > Math.min(VALUE_MAX_CHARS, run.room)) return undefined;
  run.room -= json.length;
  return JSON.parse(json);
}

const textOf = ({ content }) => content.flatMap((block) => block.text ?? []).join("\n");

export default function recordTraces(pi) {
  /** What is under way, by the id of the model's call. */
  const runs = new Map();

  function begin({ toolCallId, toolName, args }, { cwd, sessionManager }) {
    if (!(toolName === "codemode" || toolName === "tool_search" || MCP_TOOL.test(toolName)) || !spoolHasRoom()) return;
    const branch = sessionManager.getBranch();
    const { id, timestamp, message } = branch.findLast((entry) => entry.message?.role === "assistant");
    const position = message.content.findIndex((block) => block.id === toolCallId);
    if (position === -1) return;
    runs.set(toolCallId, {
      cwd,
      session: sessionManager.getSessionId(),
      asked: { entryId: id, at: Date.parse(timestamp), position, name: toolName, args },
      store: toolName === "codemode" ? storedValues(branch) : undefined,
      startedAt: Date.now(),
      began: performance.now(),
      room: RECORD_MAX_CHARS,
      calls: new Map(),
      omittedCalls: 0,
    });
  }

  function beginNested(run, { toolCallId, toolName: name, args }) {
    if (run.calls.size === CALLS_MAX) return void run.omittedCalls++;
    const startMs = performance.now() - run.began;
    const kept = MCP_TOOL.test(name) ? keep(run, args) : undefined;
    run.calls.set(toolCallId, { id: toolCallId, name, status: "unfinished", startMs, arguments: kept });
  }

  function endNested(run, { toolCallId, result, isError }) {
    const call = run.calls.get(toolCallId);
    if (!call) return;
    call.status = isError ? "error" : "ok";
    call.durationMs = performance.now() - run.began - call.startMs;
    if (!MCP_TOOL.test(call.name)) return;
    call.server = result.details?.server;
    call.tool = result.details?.tool;
    if (isError) call.error = textOf(result).slice(0, ERROR_MAX_CHARS);
    // This is what the script was given. A failure without structured content made its call throw.
    call.result = keep(run, result.structuredContent ?? (isError ? undefined : textOf(result)));
  }

  function end({ toolCallId, result, isError }) {
    const run = runs.get(toolCallId);
    if (!runs.delete(toolCallId)) return;
    const { cwd, session, asked, store, startedAt, omittedCalls } = run;
    const { server, tool, loaded, calls } = result.details ?? {};
    const json = JSON.stringify({
      cwd,
      session,
      asked,
      result: {
        content: keep({ room: VALUE_MAX_CHARS }, result.content) ?? [{ type: "text", text: textOf(result) }],
        isError,
        durationMs: performance.now() - run.began,
        details: { server, tool, loaded, calls: calls?.slice(0, CALLS_MAX).map(({ id, status }) => ({ id, status })) },
      },
      recorded: {
        startedAt,
        store,
        omittedCalls,
        calls: [...run.calls.values()],
        whole: keep(run, result.structuredContent),
      },
    });
    // Written before Pi adds the result to its session file, so Toolyard always meets this fuller form first.
    const path = join(spool, `${asked.at}-${process.pid}-${asked.position}-${Buffer.byteLength(json)}`);
    writeFileSync(`${path}.part`, json, { mode: 0o600 });
    renameSync(`${path}.part`, `${path}.json`);
  }

  function listen(name, onOwn, onNested) {
    pi.on(name, (event, context) => {
      try {
        if (!event.parentToolCallId) onOwn(event, context);
        else if (runs.has(event.parentToolCallId)) onNested(runs.get(event.parentToolCallId), event);
      } catch {
        // A missing folder or a full disk costs this record and nothing else: the session file still has the script.
      }
    });
  }

  listen("tool_execution_start", begin, beginNested);
  listen("tool_execution_end", end, endNested);
}
