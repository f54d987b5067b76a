import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { writeFile } from "../../support/scratch.ts";
import { check } from "../measure.ts";
import { counted, type Feature, many, until } from "./stage.ts";

const USUAL_LOGS = 20;
const CALLS_EACH = 25;
const TALK = "What the person and the model said, and the files that it read. ".repeat(150);

/** One turn of Claude Code's log: 10 kB of conversation, then a call and its result. */
function turn(sessionId: string, cwd: string, at: number, tool: string) {
  const id = `call-${at}`;
  const line = (type: string, block: object) =>
    `${JSON.stringify({ type, sessionId, cwd, timestamp: new Date(at), message: { id, content: [block] } })}\n`;
  return [
    line("user", { type: "text", text: TALK }),
    line("assistant", { type: "tool_use", id, name: `mcp__db__${tool}`, input: { sql: `select ${at}` } }),
    line("user", { type: "tool_result", tool_use_id: id, content: "a row, ".repeat(50) }),
  ].join("");
}

export const agentLogs: Feature = {
  title: "Reading an agent's logs",
  size: (scale) => `${counted(USUAL_LOGS * CALLS_EACH * scale, "calls")} in ${counted(5 * scale, "MB")}`,
  async run({ scale, scratch, api, time, once, command, timePage }) {
    const logs = USUAL_LOGS * scale;
    const folderOf = (log: number) => join(scratch.root, `project${Math.floor(log / 10)}`);
    const pathOf = (log: number) =>
      join(scratch.home, `.claude/projects/-project${Math.floor(log / 10)}/s${log}.jsonl`);
    let at = Date.now() - 24 * 3_600_000;
    const next = (log: number, tool = "query") => turn(`s${log}`, folderOf(log), (at += 1000), tool);
    for (let log = 0; log < logs; log++) writeFile(pathOf(log), many(CALLS_EACH, () => next(log)).join(""));
    const callsOf = async (tool: string) =>
      (await api.get("/scopes/me/usage?hours=48")).usage
        .filter((row: any) => row.tool === tool)
        .reduce((sum: number, { calls }: any) => sum + calls, 0);

    await once("API: turn it on, until every call is a trace", async () => {
      await api.patch("/agent-logs/claude-code", { enabled: true });
      await until(async () => (await callsOf("query")) === logs * CALLS_EACH);
    });
    await time("API: a new call in a log, until it is a trace", async (round) => {
      appendFileSync(pathOf(0), next(0, "later"));
      await until(async () => (await api.get("/traces?tool=later")).traces.length === round + 1);
    });
    await time("Command: `traces --session`", async () => {
      const { traces } = JSON.parse(await command(["traces", "--session", "s1", "--limit", "50", "--json"]));
      check(traces.length === CALLS_EACH, traces);
    });
    await timePage("a session", "/traces/sessions/s1", "main", "query");
  },
};
