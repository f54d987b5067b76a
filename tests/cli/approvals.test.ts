import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { writeFile } from "../support/scratch.ts";
import { runToolyard, TOOLYARD_BIN } from "../support/toolyard.ts";
import { notesServer } from "../tools/guardrails/notes.ts";
import { guardedYard } from "../tools/guardrails/yard.ts";

const yard = guardedYard();
const ASK = { approvals: [{ tools: "add_note", action: "ask" }] };

test("the terminal that runs Toolyard hears of a waiting call, and the command shows and answers it", async () => {
  const { name, calls } = await yard.addNotes(ASK);
  const { cli, printed, output } = yard.toolyard;
  const { call } = await yard.connect({});
  const denied = call(`${name}__add_note`, { text: "pri\u200bvate" });
  const [, id] = await printed(new RegExp(`${name}/add_note.* waits[^]*approvals approve (\\w+)`));
  expect(output.stdout + output.stderr).not.toContain("vate");
  expect((await cli(["approvals"])).stdout).toMatch(new RegExp(`${id} +${name}/add_note[^]*pri\\\\u200Bvate`));
  expect(await cli(["approvals", "approve", ""])).toMatchObject({ code: 1 });
  expect(await cli(["approvals", "approve", id!], { env: { TOOLYARD_KEY: yard.key } })).toMatchObject({ code: 1 });
  expect(await cli(["approvals", "deny", id!, "--reason", "Not today"])).toMatchObject({ code: 0 });
  expect((await denied).text).toContain("Not today");

  const approved = call(`${name}__add_note`, { text: "one" });
  const [{ id: wholeId }] = await yard.waiting();
  expect(await cli(["approvals", "approve", wholeId, "--session"])).toMatchObject({ code: 0 });
  await approved;
  await call(`${name}__add_note`, { text: "two" });
  expect(calls().map(([, { text }]) => text)).toEqual(["one", "two"]);
});

test.runIf(process.platform === "linux")(
  "with Toolyard stopped, a headless agent's own terminal hears of it",
  async () => {
    const scratch = freshScratch();
    const notes = notesServer(scratch);
    const setUp = await freshToolyard(scratch);
    await setUp.addServer("notes", notes.entry, ASK);
    await setUp.stop();
    const params = { name: "notes__add_note", arguments: { text: "hi" } };
    // Like an agent, it hides the server's standard error.
    const agent = join(scratch.root, "agent.mjs");
    writeFile(
      agent,
      `import { spawn } from "node:child_process";
    const server = spawn(process.execPath, ${JSON.stringify([TOOLYARD_BIN, "stdio"])});
    server.stdin.write(${JSON.stringify(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })}\n`)});
    server.stdout.once("data", () => server.stdin.end());`,
    );
    const terminal = spawn("script", ["-qec", `node ${agent}`, "/dev/null"], { env: scratch.env, cwd: scratch.shop });
    onTestFinished(() => void terminal.kill());
    const ended = once(terminal, "exit");
    let screen = "";
    terminal.stdout.on("data", (text) => (screen += text));
    await expect.poll(() => screen, { timeout: 30_000 }).toMatch(/approvals approve \w+/);
    const [, id] = /approvals approve (\w+)/.exec(screen)!;
    expect(await runToolyard(scratch, ["approvals", "approve", id!])).toMatchObject({ code: 0 });
    expect(await ended).toEqual([0, null]);
    expect(notes.calls()).toEqual([["add_note", { text: "hi" }]]);
  },
);
