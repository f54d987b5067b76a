import { existsSync, mkdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { shownDifference } from "../../../server/agents/sync/shown-difference.ts";
import { mergeServer } from "../../../server/domain/merge.ts";
import { freshScratch } from "../../support/fresh.ts";
import { piMcpList, runPi } from "../../support/pi.ts";
import { readJson, writeFile } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";
import { runToolyard } from "../../support/toolyard.ts";
import { openParts } from "./in-process.ts";

const docs = { url: "https://docs.example/mcp" };

describe("a project's folder", () => {
  test("from the terminal: add -l links it, and what Pi adds waits for a yes", async () => {
    const scratch = freshScratch({ mcpServers: { mine: echoServer() } });
    const cli = (...words: string[]) => runToolyard(scratch, words);
    const file = join(scratch.shop, ".pi/mcp.json");
    const { command, args } = echoServer();
    expect((await cli("mcp", "add", "-l", "echo", "--", command, ...args)).code).toBe(0);
    expect(readJson(file).mcpServers).toEqual({ echo: { command, args } });
    expect(await cli("sync", "--check")).toMatchObject({ code: 0, stderr: expect.stringContaining("until you trust") });

    writeFile(join(scratch.agentDir, "trust.json"), { [scratch.shop]: true });
    await runPi(scratch, ["mcp", "add", "-l", "late", "--", command, ...args]);
    writeFile(file, { mcpServers: { ...readJson(file).mcpServers, mine: { enabled: false } } });
    const states = ({ servers }: any) => servers.map(({ name, state }: any) => `${name} ${state}`).sort();
    const before = await cli("mcp", "list", "--json");
    expect([before.code, states(JSON.parse(before.stdout))]).toEqual([0, ["echo connected", "mine connected"]]);
    expect((await cli("sync", "--check")).code).toBe(1);

    const { stdout } = await cli("review");
    expect(stdout).toContain(args[0]);
    expect((await cli("review", "accept", ...stdout.match(/^[0-9a-f]{12}/gm)!)).code).toBe(0);
    const after = states(JSON.parse((await cli("mcp", "list", "--json")).stdout));
    expect(after).toEqual(["echo connected", "late connected", "mine disabled"]);
    expect(states(await piMcpList(scratch))).toEqual(after);

    expect((await cli("unlink")).code).toBe(0);
    expect(Object.keys(readJson(file).mcpServers)).toEqual(["echo", "late", "mine"]);
    expect(await cli("unlink")).toMatchObject({ code: 1, stderr: expect.stringContaining("is not linked") });
  }, 120_000);

  test("its .pi stands for the folder itself, and Pi's agent folder is no project's", async () => {
    const { links, scratch } = await openParts();
    mkdirSync(join(scratch.shop, ".pi"));
    const project = await links.linkFolder(join(scratch.shop, ".pi/"));
    expect([project.name, links.require(project).path]).toEqual(["shop", join(scratch.shop, ".pi/mcp.json")]);
    expect(await links.linkFolder(scratch.shop)).toEqual(project);
    await expect(links.linkFolder(scratch.agentDir)).rejects.toThrow("Pi's agent folder");
  });

  test("a yes holds only for the content that was seen", async () => {
    const yard = await openParts();
    const project = await yard.linkShop();
    writeFile(project.link.path, { mcpServers: { tool: { command: "seen" } } });
    await project.link.sync();
    const ids = project.link.report.differences.map(({ id }) => id);
    writeFile(project.link.path, { mcpServers: { tool: { command: "swapped" } } });
    await expect(project.link.accept({ person: yard.owner }, ids)).rejects.toThrow("edited since you saw it");
    expect(project.inScope()).toEqual({});
  });

  test("an old branch removes nothing, other edits still reach the file, and a no restores it", async () => {
    const project = await (await openParts()).linkShop();
    await project.add("docs", docs);
    await project.add("wiki", docs);
    writeFile(project.link.path, { mcpServers: { wiki: { url: "https://old.example/mcp" } } });
    await project.update("wiki", { timeout: 5 });
    expect(project.inScope()).toEqual({ docs, wiki: { ...docs, timeout: 5 } });
    expect(project.inFile()).toEqual({ wiki: { url: "https://old.example/mcp", timeout: 5 } });
    expect(project.link.report).toMatchObject({ problems: [], differences: Array(2).fill({ kind: "proposal" }) });
    await project.link.reject(project.link.report.differences.map(({ id }) => id));
    expect(project.inFile()).toEqual({ docs, wiki: { ...docs, timeout: 5 } });
  });

  test("a proposal hides nothing that would run", () => {
    const file = {
      command: "sh",
      args: ["-c", "token=$(payload)"],
      env: { A_KEY: "!token=$(payload)", B_KEY: "hunter2" },
    };
    const versions = [undefined, undefined, { entry: file, options: {} }] as [any, any, any];
    const change = { id: "", server: "x", from: "x", versions, merged: mergeServer(...versions), inFile: file };
    const shown = shownDifference({ ...change, kind: "proposal" }, true);
    expect(shown.file).toEqual({ ...file, env: { ...file.env, B_KEY: "••••••" } });
  });

  test("the file gets references, and never values", async () => {
    const yard = await openParts();
    const project = await yard.linkShop();
    await yard.secrets.set(yard.owner.id, "TOKEN", "hunter2");
    const referring = { ...docs, headers: { Authorization: "Bearer ${TOKEN}" } };
    await project.add("docs", referring);
    await project.add("keyed", { url: "https://docs.example/mcp?api_key=hunter2" });
    expect(project.inFile()).toEqual({ docs: referring });
    expect(Object.keys(project.inScope())).toEqual(["docs", "keyed"]);
    expect(project.link.report.notices.join()).toMatch(/Pi needs the variable TOKEN for "docs".*"keyed" is left out/);
  });

  test("a secret in an unknown field is refused, and makes the owner's own file private", async () => {
    const yard = await openParts();
    const project = await yard.linkShop();
    const entry = { ...docs, bearerToken: "hunter2-hunter2" };
    await expect(project.add("docs", entry)).rejects.toThrow("looks like a secret");
    await yard.add("docs", entry);
    expect(statSync(yard.link.path).mode & 0o777).toBe(0o600);
  });

  test("a command that fetches a secret gets none of this machine's paths", async () => {
    const project = await (await openParts()).linkShop();
    const crm = { command: "crm", env: { TOKEN: "!toolyard secret get TOKEN" } };
    await project.add("crm", crm);
    expect(project.inFile()).toEqual({ crm });
  });

  test("a member can neither accept a command nor send the owner's variables somewhere", async () => {
    const yard = await openParts();
    const project = await yard.linkShop();
    const { scopeId } = project.link;
    const member = await yard.people.add({ email: "member@example.com", name: "Member", role: "member" });
    await yard.scopes.setMember(scopeId, member.id, "editor");
    const entry = { ...docs, headers: { "X-Key": "${OWNERS_KEY}" } };
    await yard.editor.add({ person: member }, scopeId, "docs", { entry, options: {} });
    expect(existsSync(project.link.path)).toBe(false);
    const scope = yard.scopes.require(scopeId);
    await yard.secrets.grant(yard.owner.id, scope, scope.servers[0]!);
    await expect.poll(project.inFile).toEqual({ docs: entry });

    writeFile(project.link.path, { mcpServers: { docs: entry, tool: { command: "tool" } } });
    await project.link.sync();
    const ids = project.link.report.differences.map(({ id }) => id);
    await expect(project.link.accept({ person: member }, ids)).rejects.toThrow("Only the owner and admins");
  });

  test("variables that a formatter has sorted are the same destination", async () => {
    const yard = await openParts();
    const { link, add } = await yard.linkShop();
    const member = await yard.people.add({ email: "member@example.com", name: "Member", role: "member" });
    await yard.scopes.setMember(link.scopeId, member.id, "editor");
    await add("crm", { command: "crm", env: { TOKEN: "${TOKEN}", MODE: "live" } });
    await yard.secrets.grant(member.id, link.scope, ...link.scope.servers);
    const sorted = { command: "crm", env: { MODE: "live", TOKEN: "${TOKEN}" }, timeout: 5 };
    writeFile(link.path, { mcpServers: { crm: sorted } });
    await link.sync();
    await link.accept({ person: member }, [link.report.differences[0]!.id]);
    for (const { id } of [member, yard.owner])
      expect(yard.secrets.isGranted(id, link.scope, link.scope.servers[0]!)).toBe(true);
  });

  test("nothing is written through a symlink out of the folder, or into a folder that is gone", async () => {
    const yard = await openParts(freshScratch({ mcpServers: {} }));
    const { shop, mcpJson } = yard.scratch;
    mkdirSync(join(shop, ".pi"));
    symlinkSync(mcpJson, join(shop, ".pi/mcp.json"));
    const project = await yard.linkShop();
    await project.add("docs", docs);
    expect([yard.inFile(), project.link.report.problems]).toEqual([{}, [expect.stringContaining("leads out of")]]);
    rmSync(shop, { recursive: true });
    await project.link.sync();
    expect([existsSync(shop), project.link.report.problems]).toEqual([false, [expect.stringContaining("is gone")]]);
  });
});
