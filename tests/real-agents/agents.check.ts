import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createScratch, type Scratch, writeFile } from "../support/scratch.ts";
import { echoServer, everythingServer, filesystemServer } from "../support/servers.ts";
import { type RunningToolyard, runToolyard, startToolyard } from "../support/toolyard.ts";
import { converse, REAL_AGENTS } from "./agents.ts";

const SCRIPT = `
  const about = JSON.parse((await tools.mcp__my_notes__about({})).content[0].text);
  const readme = (await tools.mcp__shop_files__read_text_file({ path: "README.md" })).content[0].text;
  return "notes in <" + about.cwd + "> and " + readme;`;

/** The texts and the tools of a request, in any provider's form. */
function tokensIn(value: unknown, key = ""): number {
  if (key === "tools") return countTokens(JSON.stringify(value));
  if (typeof value === "string") return /^(text|content|system|instructions)$/.test(key) ? countTokens(value) : 0;
  return Object.entries(value ?? {}).reduce((sum, [name, part]) => sum + tokensIn(part, name), 0);
}

function expectForetold(foretold: number, request: unknown, bare: unknown) {
  const real = tokensIn(request) - tokensIn(bare);
  expect(Math.abs(foretold - real), `${foretold} against ${real}`).toBeLessThanOrEqual(Math.max(40, real / 10));
}

// Each agent's tests are one story: it works by itself, is connected, and is disconnected.
describe.each(REAL_AGENTS)("$id", (agent) => {
  let scratch: Scratch;
  let file: string;
  let toolyard: RunningToolyard | undefined;
  /** First requests: with no server, with the agent's own, and through Toolyard. */
  const first: Record<string, unknown> = {};
  let fileBefore: string;

  async function cli(...words: string[]) {
    const { code, stdout, stderr } = await runToolyard(scratch, words);
    expect(code, stderr).toBe(0);
    return stdout;
  }
  const traces = async (...filter: string[]) => JSON.parse(await cli("traces", "--json", ...filter)).traces.reverse();
  const cost = async () => JSON.parse(await cli("cost", "--json")).agents.find((cost: any) => cost.agent === agent.id);

  beforeAll(async () => {
    scratch = createScratch();
    file = join(scratch.home, agent.file);
    execFileSync("git", ["init", "--quiet"], { cwd: scratch.shop, env: scratch.env });
    writeFile(file, agent.fileWith({}));
    [first.bare] = await converse(agent, scratch, [], { byItself: true });
    writeFile(file, agent.fileWith({ "my-notes": echoServer(60), sampler: everythingServer() }));
  });

  afterAll(async () => {
    await toolyard?.stop();
    scratch.remove();
  });

  test("a call that it makes by itself is read from its log once, also after a fork", async () => {
    const echo = (text: string) => agent.call("my-notes", "echo", { text });
    const failing = agent.call("sampler", "get-resource-reference", { resourceId: -1 });
    [first.byItself] = await converse(agent, scratch, [echo("one"), failing], { byItself: true });
    await cli("logs", "on", agent.id);
    toolyard = await startToolyard(scratch);
    const { api } = toolyard;
    const listed = async () => (await api.get("/traces")).traces.reverse();
    await expect.poll(listed).toHaveLength(2);
    const [{ id, session }] = await listed();
    await converse(agent, scratch, [echo("two")], { byItself: true, from: session });

    const common = { client: expect.stringContaining("by itself"), folder: scratch.shop, kind: "call" };
    await expect.poll(listed).toMatchObject([
      { ...common, id, session, tools: ["my-notes/echo"], preview: '{"text":"one"}', outcome: "ok" },
      { ...common, session, outcome: "error", problem: expect.stringContaining("resourceId") },
      { ...common, tools: ["my-notes/echo"], preview: '{"text":"two"}' },
    ]);
    const details = await Promise.all((await listed()).map((trace: any) => api.get(`/traces/${trace.id}`)));
    expect(details[0].detail.calls[0].result.value.content).toEqual([{ type: "text", text: "one" }]);
    expect(JSON.stringify(details)).not.toMatch(/PERSON-WORDS|MODEL-WORDS/);
    await toolyard.stop();
  });

  test("connect moves its servers, and Toolyard knows what they cost it before", async () => {
    fileBefore = readFileSync(file, "utf8");
    await cli("connect", agent.id, "--allow-scripts");
    expect(readFileSync(file, "utf8")).not.toContain("echo-server");
    expectForetold((await cost()).byItself, first.byItself, first.bare);
  });

  test("with Toolyard stopped, the first request names the servers and one script uses both kinds", async () => {
    await cli("link", "--project", "shop");
    const { command, args } = filesystemServer(".");
    await cli("mcp", "add", "shop-files", "--project", "shop", "--", command, ...args);
    const { throughToolyard } = await cost();
    expect(existsSync(join(scratch.toolyardHome, "server.json"))).toBe(false);

    const requests = await converse(agent, scratch, [agent.call("toolyard", "codemode", { code: SCRIPT })]);
    for (const name of ["my-notes", "sampler", "shop-files"]) expect(JSON.stringify(requests[0])).toContain(name);
    expect(JSON.stringify(requests[1])).toContain(`notes in <${scratch.shop}> and A small shop.`);
    expectForetold(throughToolyard, requests[0], first.bare);
  });

  test("the script's trace says which agent and repository", async () => {
    expect(await traces("--client", agent.client)).toMatchObject([
      {
        ...{ kind: "script", outcome: "ok", scope: "shop", folder: scratch.shop },
        ...{ agent: (await cost()).label, tools: ["my-notes/about", "shop-files/read_text_file"] },
      },
    ]);
  });

  test("disconnect restores the file", async () => {
    await cli("disconnect", agent.id);
    expect(readFileSync(file, "utf8")).toBe(fileBefore);
  });

  test("it works by itself again, and its log adds nothing that the gateway traced", async () => {
    await converse(agent, scratch, [agent.call("my-notes", "echo", { text: "three" })], { byItself: true });
    toolyard = await startToolyard(scratch);
    await expect.poll(async () => (await traces()).at(-1).preview).toBe('{"text":"three"}');
    expect((await traces()).map(({ kind }: any) => kind)).toEqual(["call", "call", "call", "script", "call"]);
  });
});
