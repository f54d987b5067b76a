import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { freshScratch } from "../support/fresh.ts";
import { runNode } from "../support/processes.ts";
import { callInvented } from "./tasks/invented-server.ts";
import { allTasks, findTask } from "./tasks/outcomes.ts";
import { isRight, sourceOf } from "./tasks/task.ts";

test.each(allTasks().map(({ task }) => task.name))(
  "the tools lead to the known answer of %s, and earlier work does not",
  async (name) => {
    const { task, servers } = findTask(name);
    const tools = Object.fromEntries(
      servers.flatMap((server) =>
        server.tools.map((tool) => [
          `mcp__${server.name}__${tool.name}`,
          async (args) => {
            const { text } = callInvented(tool, args).content[0];
            return { data: /^[[{]/.test(text) ? JSON.parse(text) : text };
          },
        ]),
      ),
    );
    const answerOf = async (script) => JSON.stringify(await script(tools));
    expect(task.expected.length).toBeGreaterThan(0);
    for (const script of task.history) expect(isRight(task, await answerOf(script))).toBe(false);
    expect(isRight(task, await answerOf(task.solution))).toBe(true);
  },
);

test("an answer that names too much, or claims a change that was not made, is wrong", () => {
  const [{ task: reorder }, { task: triage }] = [findTask("reorder"), findTask("triage")];
  expect(isRight(reorder, `${reorder.expected}, SKU-1`)).toBe(false);
  expect(isRight(triage, triage.expected.join())).toBe(false);
});

function bench() {
  const scratch = freshScratch();
  const run = (args: string[], input = "") =>
    runNode(scratch, [join(import.meta.dirname, "tasks.ts"), ...args], { input });
  /** A run removes its machine last, after its processes have ended. */
  const machines = () => readdirSync(scratch.env.TMPDIR).filter((name) => name.startsWith("yard-"));
  return { run, machines, runs: join(scratch.env.TMPDIR, "toolyard-task-runs") };
}

test(
  "a model behind a URL does a routine task in one turn, for under half of Pi's tokens",
  { timeout: 120_000 },
  async () => {
    const { task } = findTask("errors");
    const solution = sourceOf(task.solution);
    const model = createServer(async (request, response) => {
      const { messages, tools } = (await json(request)) as any;
      const { name, description } = tools.at(-1).function;
      const results = messages.filter(({ role }) => role === "tool");
      const scripts = description.includes("fetch_access_log(")
        ? [solution]
        : [
            'return api("ops")',
            solution.replace(/const \{ data \} = (await .*);/, "const data = ($1).content[0].text;"),
          ];
      const code = scripts[results.length];
      const call = {
        id: `c${results.length}`,
        type: "function",
        function: { name, arguments: JSON.stringify({ code }) },
      };
      response.end(
        JSON.stringify({ choices: [{ message: code ? { tool_calls: [call] } : { content: results.at(-1).content } }] }),
      );
    }).listen(0, "127.0.0.1");
    await once(model, "listening");
    onTestFinished(() => void model.close());
    const { run, machines } = bench();
    const url = `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`;
    const { stdout, stderr } = await run(["model", url, "scripted", "--task", "errors", "--side", "native", "seen"]);
    expect(stdout, stderr).toMatch(/\| errors \| Pi alone \| 2\.00 \| \d+ \| 100% \| 1 of 1 \|/);
    expect(stdout).toMatch(/\| errors \| Toolyard, tools seen in use \| 1\.00 \| \d+ \| [1-4]\d% \| 1 of 1 \|/);
    expect(machines()).toEqual([]);
  },
);

test("runs by hand are blind, separate, and end when answered or abandoned", { timeout: 120_000 }, async () => {
  const { run, machines, runs } = bench();
  const started = await Promise.all([run(["start", "policy", "new"]), run(["start", "policy", "native"])]);
  const [ours, native] = started.map(({ stdout }) => /^RUN: (\S+)/.exec(stdout)[1]);
  onTestFinished(async () => void (await Promise.all([run(["abandon", ours]), run(["abandon", native])])));
  expect(started[0].stdout).toMatch(/SYSTEM PROMPT[^]*--- mcp__toolyard__codemode[^]*=== USER ===\nUnder our current/);
  expect(started[0].stdout).not.toContain("read_page");
  expect(started[1].stdout).not.toMatch(/mcp__toolyard|connecting/);

  expect((await run(["call", ours, "codemode"], "return 1")).stderr).toContain("No tool is called codemode");
  expect((await run(["call", ours, "mcp__toolyard__codemode"], 'return api("wiki", "read")')).stdout).toContain(
    "read_page",
  );
  expect((await run(["answer", ours], "150 euros")).stdout).toBe("The run is over, and recorded.\n");
  expect((await run(["abandon", native])).stdout).toContain("abandoned");
  expect(machines()).toEqual([]);
  expect(existsSync(join(runs, native, "socket"))).toBe(false);
  const { stdout } = await run(["table"]);
  expect(stdout).toMatch(/\| policy \| Toolyard, servers never called \| 1\.00 \| \d+ \| – \| 0 of 1 \|/);
  expect(stdout).not.toContain("Pi alone");
});
