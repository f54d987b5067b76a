import { join } from "node:path";
import { expect, test } from "vitest";
import { readPiSettings, writePiSettings } from "../../../server/agents/pi/pi-settings.ts";
import { readFolderTrust } from "../../../server/agents/pi/pi-trust.ts";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { converseWithPi } from "../../support/pi.ts";
import { readJson, writeFile } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";

test("each setting goes where Pi reads it, and null takes it out again", async () => {
  const scratch = freshScratch({ mcpServers: { echo: { ...echoServer(), exposure: "direct" } } });
  const { agentDir } = scratch;
  const values = {
    codemodeMode: "on",
    inlineBudget: 500,
    codemodeTool: true,
    builtinMcp: false,
    autoEnableCodemode: false,
  } as const;
  const { api } = await freshToolyard(scratch);
  await api.patch("/scopes/me/link/pi-settings", values);
  expect((await readPiSettings(agentDir)).values).toEqual(values);
  expect(readJson(scratch.mcpJson).autoEnableCodemode).toBe(false);
  expect(readJson(join(agentDir, "settings.json")).codemode).toEqual({ mode: "on", inlineBudget: 500 });
  expect((await converseWithPi(scratch, [])).declared[0]).toEqual(["read", "bash", "edit", "write", "codemode"]);

  await api.patch("/scopes/me/link/pi-settings", Object.fromEntries(Object.keys(values).map((name) => [name, null])));
  const left = Object.keys({ ...readJson(join(agentDir, "settings.json")), ...readJson(scratch.mcpJson) });
  expect(left.filter((key) => /codemode|defaultTools|extensions/i.test(key))).toEqual([]);
  expect((await converseWithPi(scratch, [])).declared[0]).toContain("mcp__echo__echo");
});

test.each([
  [["-bash"], true, ["-bash", "+codemode"]],
  [["read", "codemode"], null, ["read"]],
  [["codemode"], null, []],
  [[], true, ["codemode"]],
])(
  "defaultTools %j with codemode %s leaves the other tools as they were",
  async (defaultTools, codemodeTool, expected) => {
    const file = join(freshScratch().agentDir, "settings.json");
    writeFile(file, { defaultTools });
    await writePiSettings(join(file, ".."), { codemodeTool });
    expect(readJson(file).defaultTools).toEqual(expected);
  },
);

test("the nearest folder with a decision says whether Pi trusts a project", async () => {
  const { agentDir, root, shop } = freshScratch();
  expect(await readFolderTrust(agentDir, shop)).toEqual({ state: "undecided" });
  writeFile(join(agentDir, "trust.json"), { "/": false, [root]: true, [shop]: null });
  expect(await readFolderTrust(agentDir, shop)).toEqual({ state: "trusted", decidedBy: root });
});
