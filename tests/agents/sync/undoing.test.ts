import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { freshScratch } from "../../support/fresh.ts";
import { writeFile } from "../../support/scratch.ts";
import { openParts } from "./in-process.ts";

const shop = { command: "shop" };
const tool = (name: string, readOnlyHint: boolean) => ({ name, inputSchema: {}, annotations: { readOnlyHint } });

async function withFile(text: string | object = { mcpServers: { shop } }) {
  const scratch = freshScratch();
  writeFile(scratch.mcpJson, text);
  const yard = await openParts(scratch);
  yard.link.parts.toolsOf = () => [tool("list", true), tool("find", true), tool("delete", false)];
  return {
    ...yard,
    lastWrite: async () => (await yard.link.writes())[0]!,
    undoLast: () => yard.link.undo(yard.link.state.writes),
    stored: () => yard.scopes.own(yard.owner).servers.map(({ name, entry, options }) => ({ name, entry, options })),
  };
}

describe("Undo under Writes", () => {
  test.each([{ readOnly: true }, { throughToolyard: true }])("really undoes, for a server with %j", async (options) => {
    const yard = await withFile();
    const steps = [
      () => yard.update("shop", {}, options),
      () => yard.update("shop", { toolExposure: { list: "hidden" } }),
      () => yard.update("shop", { exposure: "direct" }),
      () => yard.remove("shop"),
    ];
    for (const step of steps) {
      const before = [yard.inFile(), yard.stored()];
      await step();
      const after = yard.stored();
      await yard.undoLast();
      expect([yard.inFile(), yard.stored()]).toEqual(before);
      // The undo is a write too.
      await yard.undoLast();
      expect(yard.stored()).toEqual(after);
    }
  });

  test("takes back only that write's rule", async () => {
    const yard = await withFile();
    await yard.update("shop", { toolExposure: { "read_*": "direct" } });
    await yard.update("shop", { toolExposure: { "read_*": "direct", "write_*": "hidden" } });
    await yard.link.undo(1);
    expect(yard.inScope().shop.toolExposure).toEqual({ "write_*": "hidden" });
    await expect(yard.link.undo(1)).rejects.toThrow("Nothing is left");
  });

  test.each([{}, { throughToolyard: true }])(
    "asks before it removes a server that has been guarded since (%j)",
    async (given) => {
      const yard = await withFile();
      const options = { ...given, approvals: [{ tools: "delete", action: "deny" }] };
      await yard.add("crm", { command: "crm" }, given);
      await yard.update("crm", {}, options);
      expect(await yard.lastWrite()).toMatchObject({ canUndo: true });
      const asked = await yard.undoLast().catch((error) => error);
      expect(asked.conflicts).toMatchObject([{ kind: "server", ours: { options } }]);
      await expect(yard.link.undo(1, { choices: { server: "ours" } })).rejects.toThrow("Nothing is left");

      await yard.update("crm", {}, { sampling: true });
      const answer = { choices: { server: "theirs" }, seen: asked.seen } as const;
      await expect(yard.link.undo(1, answer)).rejects.toHaveProperty("conflicts");
      await yard.link.undo(1, { choices: answer.choices });
      expect([yard.inFile(), yard.inScope()]).toEqual([{ shop }, { shop }]);
    },
  );

  test("does not ask about the options that a server was added with", async () => {
    const yard = await withFile();
    await yard.add("crm", { command: "crm" }, { sampling: true });
    await yard.undoLast();
    expect(yard.inScope()).toEqual({ shop });
  });

  test("lists and undoes the write of autoEnableCodemode", async () => {
    const yard = await withFile();
    const original = yard.text();
    await yard.link.changePiSettings({ autoEnableCodemode: false });
    expect((await yard.lastWrite()).diff).toContainEqual({ kind: "added", text: '  "autoEnableCodemode": false' });
    await yard.undoLast();
    expect(yard.text()).toBe(original);
  });

  test.each<[string, (yard: Awaited<ReturnType<typeof withFile>>) => Promise<unknown>]>([
    ["gateway mode", (yard) => yard.link.setMode("gateway")],
    ["a stored secret", (yard) => yard.secrets.set(yard.owner.id, "TOKEN", "hunter2").then(() => yard.link.sync())],
    ["a lost file", (yard) => (rmSync(yard.link.path), yard.link.sync({ write: true, rewrite: true }))],
  ])("says why a write that follows from %s has none", async (_, cause) => {
    const yard = await withFile({ mcpServers: { shop: { ...shop, env: { A: "${TOKEN}" } } } });
    await cause(yard);
    expect(await yard.lastWrite()).toMatchObject({
      canUndo: false,
      whyNoUndo: expect.stringContaining("other than a server edit"),
    });
    await expect(yard.undoLast()).rejects.toThrow("other than a server edit");
  });
});

describe("a hand-written file", () => {
  const text = [
    '\uFEFF{ "mcpServers": {',
    '\t"zeta":  {"args":["-y",  "z"], "timeout": 1.50, "command":"z", "mine": 1},',
    '\t"shop": { "toolExposure": { "b*": "hidden", "*": "direct" },',
    '\t          "command": "shop", "env": {"A":"caf\\u00e9"} },',
    "",
    '\t"docs":{"url":"https:\\/\\/docs.example\\/mcp"}',
    '}, "autoEnableCodemode":true }',
  ].join("\r\n");

  test("has the same bytes after gateway mode, also across a restart, and after unlinking", async () => {
    const first = await withFile(text);
    await first.link.setMode("gateway");
    await first.close();
    const yard = await openParts(first.scratch);
    await yard.link.setMode("native");
    expect(yard.text()).toBe(text);
    await yard.link.setMode("gateway");
    await yard.links.unlink(yard.scopes.own(yard.owner));
    expect(yard.text()).toBe(text);
  });

  test.each(["throughToolyard", "readOnly"])("has the same bytes after %s, in any order", async (option) => {
    const yard = await withFile(text);
    for (const name of ["shop", "zeta", "docs"]) await yard.update(name, {}, { [option]: true });
    await yard.link.setMode("gateway");
    await yard.update("shop", {}, { [option]: null });
    await yard.link.setMode("native");
    for (const name of ["docs", "zeta"]) await yard.update(name, {}, { [option]: null });
    expect(yard.text()).toBe(text);
  });

  test("differs afterwards only by what was changed meanwhile", async () => {
    const yard = await withFile(text);
    await yard.update("zeta", {}, { throughToolyard: true });
    const typed = (old: string) => old.replace("\r\n}, ", ',\r\n\t"late" : {"command" : "l"}\r\n}, ');
    writeFile(yard.link.path, typed(yard.text()));
    await yard.update("zeta", { timeout: 2 }, { throughToolyard: null });
    expect(yard.text()).toBe(typed(text).replace("1.50", "2"));
  });

  test.each([{ readOnly: true }, { throughToolyard: true }])(
    "gives a server with %j its own entry again after a cut and a paste",
    async (options) => {
      const own = { ...shop, exposure: "direct", toolExposure: { "fin*": "deferred" } };
      const yard = await withFile({ mcpServers: { shop: own } });
      await yard.update("shop", {}, options);
      const written = yard.inFile().shop;
      const comeBack = async (entry: object) => {
        await yard.remove("shop");
        writeFile(yard.link.path, { mcpServers: { shop: entry } });
        await yard.link.sync();
        return yard.stored();
      };
      expect(await comeBack(written)).toEqual([{ name: "shop", entry: own, options }]);
      expect([yard.inFile().shop, yard.link.report.condition]).toEqual([written, "in-step"]);
      const [edited] = await comeBack({
        ...written,
        timeout: 5,
        toolExposure: { ...written.toolExposure, list: "hidden" },
      });
      expect(edited!.entry).toEqual({ ...own, timeout: 5, toolExposure: { ...own.toolExposure, list: "hidden" } });
    },
  );

  test("keeps rules that somebody wrote for a read-only server while it was away", async () => {
    const yard = await withFile();
    await yard.update("shop", {}, { readOnly: true });
    const typed = { ...shop, exposure: "hidden", toolExposure: { "li*": "deferred" } };
    for (const mcpServers of [{}, { shop: typed }]) {
      writeFile(yard.link.path, { mcpServers });
      await yard.link.sync();
    }
    expect(yard.stored()).toEqual([{ name: "shop", entry: typed, options: { readOnly: true } }]);
  });

  test.each([{ readOnly: true }, { throughToolyard: true }])("can hide a tool of a server with %j", async (options) => {
    const yard = await withFile();
    await yard.update("shop", {}, options);
    const entry = yard.inFile().shop;
    writeFile(yard.link.path, {
      mcpServers: { shop: { ...entry, toolExposure: { ...entry.toolExposure, list: "hidden" } } },
    });
    await yard.link.sync();
    expect(yard.stored()).toEqual([{ name: "shop", entry: { ...shop, toolExposure: { list: "hidden" } }, options }]);
  });
});
