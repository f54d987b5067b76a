import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { freshScratch } from "../../support/fresh.ts";
import { readJson, writeFile } from "../../support/scratch.ts";
import { openParts } from "./in-process.ts";

const shop = { command: "shop", args: ["--fast"] };
const docs = { url: "https://docs.example/mcp" };
const withServers = (mcpServers: object, options?: { watch: boolean }) =>
  openParts(freshScratch({ mcpServers }), options);

describe("merging", () => {
  test("takes different fields from both sides", async () => {
    const yard = await withServers({ shop });
    await yard.saveOnly("shop", { ...shop, exposure: "direct" });
    writeFile(yard.link.path, { mcpServers: { shop: { ...shop, timeout: 5, mine: null } } });
    await yard.link.sync();
    const merged = { shop: { ...shop, exposure: "direct", timeout: 5, mine: null } };
    expect([yard.inFile(), yard.inScope()]).toEqual([merged, merged]);
  });

  test.each([
    ["two transport fields", { ...shop, env: { A: "1" } }, { ...shop, command: "other" }],
    [
      "the order of rules",
      { ...shop, toolExposure: { "a*": "direct", "*": "hidden" } },
      { ...shop, toolExposure: { "*": "hidden", "a*": "direct" } },
    ],
    ["a removal and an edit", null, { ...shop, timeout: 5 }],
    ["an edit and a removal", { ...shop, timeout: 5 }, undefined],
  ])("keeps both sides of a conflict between %s, until one is chosen", async (_, ours, theirs) => {
    for (const keep of ["file", "toolyard"]) {
      const yard = await withServers({ shop });
      await yard.saveOnly("shop", ours);
      writeFile(yard.link.path, { mcpServers: { shop: theirs } });
      await yard.add("docs", docs);
      const sides = () => JSON.stringify([yard.inScope().shop, yard.inFile().shop]);
      expect(sides()).toBe(JSON.stringify([ours, theirs]));
      expect(yard.inFile().docs).toEqual(docs);
      expect(yard.link.report.problems).toEqual([expect.stringContaining('"shop" was changed both')]);

      const ids = yard.link.report.differences.map(({ id }) => id);
      await (keep === "file" ? yard.link.accept({ person: yard.owner }, ids) : yard.link.reject(ids));
      expect(sides()).toBe(JSON.stringify(keep === "file" ? [theirs, theirs] : [ours, ours]));
      expect(yard.link.report.condition).toBe("in-step");
    }
  });

  test("settles a conflict key by key, and shows a mixed destination before it is used", async () => {
    const yard = await withServers({ shop });
    await yard.saveOnly("shop", { ...shop, args: ["--slow"], timeout: 1, description: "ours" });
    writeFile(yard.link.path, { mcpServers: { shop: { ...shop, cwd: "/srv", timeout: 2, description: "theirs" } } });
    await yard.link.sync();
    const [{ id, merged }] = yard.link.report.differences as [any];
    expect(merged.conflicts.map(({ key }: any) => key)).toEqual(["entry.timeout", "entry.description", "destination"]);
    const accept = (choices: any) => yard.link.accept({ person: yard.owner }, [id], choices);
    await expect(accept({ "entry.timeout": "ours" })).rejects.toMatchObject({ code: "conflict" });
    expect([yard.inScope().shop.cwd, yard.inFile().shop.args]).toEqual([undefined, ["--fast"]]);

    await accept({ "entry.timeout": "ours", "entry.description": "theirs", destination: "both" });
    const chosen = { shop: { ...shop, args: ["--slow"], cwd: "/srv", timeout: 1, description: "theirs" } };
    expect([yard.inScope(), yard.inFile(), yard.link.report.condition]).toEqual([chosen, chosen, "in-step"]);
  });

  test("keeps a rule from each side", async () => {
    const yard = await withServers({ shop });
    await yard.saveOnly("shop", { ...shop, toolExposure: { "read_*": "direct" } });
    writeFile(yard.link.path, { mcpServers: { shop: { ...shop, toolExposure: { "write_*": "hidden" } } } });
    await yard.link.sync();
    const rules = { "read_*": "direct", "write_*": "hidden" };
    expect([yard.inScope().shop.toolExposure, yard.inFile().shop.toolExposure]).toEqual([rules, rules]);
  });

  test("an outside edit is picked up without being asked for", async () => {
    const yard = await withServers({ shop }, { watch: true });
    writeFile(yard.link.path, { mcpServers: { docs } });
    await expect.poll(yard.inScope, { timeout: 10_000 }).toEqual({ docs });
  });
});

describe("a file in a bad state", () => {
  test.each([
    [undefined, "is gone"],
    ["", "is empty"],
    ["{}", 'has no "mcpServers"'],
    ['{"mcpServers": []}', "must hold an object"],
    ['{\n  // mine\n  "mcpServers": {}\n}', "has a comment on line 2"],
    ['{\n  "mcpServers": {\n    "a": {"command": "a"},\n  }\n}', "has a trailing comma on line 3"],
    ['{\n  "mcpServers": {\n<<<<<<< HEAD\n', "is not valid JSON on line 3"],
    ["[".repeat(100_000), "is nested more than 64 levels"],
  ])("case %#: deletes nothing, and is written over only when asked", async (text, problem) => {
    const yard = await withServers({ shop });
    if (text === undefined) rmSync(yard.link.path);
    else writeFile(yard.link.path, text);
    await yard.add("docs", docs);
    expect(yard.inScope()).toEqual({ shop, docs });
    expect(yard.link.report.problems).toEqual([expect.stringContaining(problem)]);
    expect(existsSync(yard.link.path) ? yard.text() : undefined).toBe(text);

    await yard.link.sync({ write: true, rewrite: true });
    expect(yard.inFile()).toEqual({ shop, docs });
    expect(yard.link.report.problems).toEqual([]);
  });

  test("a lost file that Pi starts afresh removes nothing, but a mended typing slip does", async () => {
    const yard = await openParts();
    await yard.add("shop", shop);
    rmSync(yard.link.path);
    await yard.link.sync();
    writeFile(yard.link.path, { mcpServers: { docs } });
    await yard.link.sync();
    expect([yard.inScope(), yard.inFile()]).toEqual(Array(2).fill({ shop, docs }));

    writeFile(yard.link.path, `{"mcpServers": {"docs": ${JSON.stringify(docs)},}}`);
    await yard.link.sync();
    writeFile(yard.link.path, { mcpServers: { docs } });
    await yard.link.sync();
    expect(yard.inScope()).toEqual({ docs });
  });

  test("a broken file that was written over is masked in the diff, and can be brought back", async () => {
    const yard = await withServers({ shop });
    const broken = '{\n  "API_KEY": hunter2,\n  // token=hunter3\n';
    writeFile(yard.link.path, broken);
    await yard.link.sync({ write: true, rewrite: true });
    expect(JSON.stringify(await yard.link.writes())).toMatch(/API_KEY.*••••••.*token=••••••/);
    await yard.link.undo(1);
    expect([yard.text(), yard.inScope()]).toEqual([broken, { shop }]);
  });

  test("one that never existed is made on the first edit", async () => {
    const yard = await openParts();
    expect([existsSync(yard.link.path), yard.link.report.problems]).toEqual([false, []]);
    await yard.add("shop", shop);
    expect(yard.inFile()).toEqual({ shop });
  });

  test("invalid entries and entries for Toolyard itself stay in the file, and out of the scope", async () => {
    const others = {
      "bad name": shop,
      numbers: { command: "x", env: { A: 1 } },
      my_shop: shop,
      nothing: null,
      loop: { url: "http://127.0.0.1:1/mcp" },
      bridge: { command: "npx", args: ["toolyard", "stdio"] },
    };
    const yard = await withServers({ "my-shop": shop, ...others });
    await yard.add("docs", docs);
    expect(yard.inScope()).toEqual({ "my-shop": shop, docs });
    expect(yard.inFile()).toEqual({ "my-shop": shop, ...others, docs });
    expect(yard.link.report.problems.map((problem) => /"(.*?)"/.exec(problem)?.[1])).toEqual(
      Object.keys(others).slice(0, 4),
    );
    expect(yard.link.report.notices).toHaveLength(2);
  });

  test("an entry that becomes invalid is not a removal, and merges once it is mended", async () => {
    const yard = await withServers({ shop });
    writeFile(yard.link.path, { mcpServers: { shop: { ...shop, timeout: "5" } } });
    await yard.update("shop", { enabled: false });
    writeFile(yard.link.path, { mcpServers: { shop: { ...shop, timeout: 5 } } });
    await yard.link.sync();
    expect(yard.inFile()).toEqual({ shop: { ...shop, timeout: 5, enabled: false } });
  });

  test("a read-only folder is named, and the write is tried again", async () => {
    const yard = await withServers({ shop }, { watch: true });
    chmodSync(yard.scratch.root, 0o755);
    chmodSync(yard.scratch.agentDir, 0o555);
    // No mode stops root.
    const user = process.geteuid!();
    if (user === 0) process.seteuid!(65534);
    await yard.add("docs", docs).finally(() => process.seteuid!(user));
    const { problems } = yard.link.report;
    chmodSync(yard.scratch.agentDir, 0o700);
    expect(problems).toEqual([expect.stringContaining("cannot be written: permission is denied")]);
    await expect.poll(yard.inFile, { timeout: 10_000 }).toEqual({ shop, docs });
  });

  test("another agent folder's file is not read as removals, nor written before an edit", async () => {
    const first = await withServers({ shop });
    await first.close();
    const agentDir = join(first.scratch.root, "other");
    writeFile(join(agentDir, "mcp.json"), { mcpServers: { docs } });
    const second = await openParts(first.scratch, { agentDir });
    await second.link.sync();
    expect([second.inScope(), second.inFile()]).toEqual([{ shop, docs }, { docs }]);
    expect(second.link.report.condition).toBe("not-written");
    await second.close();
    expect((await openParts(first.scratch)).inScope()).toEqual({ shop, docs });
  });
});

describe("writing", () => {
  test("keeps a symlink and the mode, and makes the file private once it holds a secret", async () => {
    const scratch = freshScratch();
    const target = join(scratch.root, "dotfiles/mcp.json");
    mkdirSync(join(scratch.root, "dotfiles"));
    symlinkSync(target, scratch.mcpJson);
    const yard = await openParts(scratch);
    await yard.add("shop", shop);
    chmodSync(target, 0o664);
    await yard.add("docs", docs);
    expect(statSync(target).mode & 0o777).toBe(0o664);
    await yard.update("docs", { headers: { Authorization: "Bearer hunter2-hunter2" } });
    expect(statSync(target).mode & 0o777).toBe(0o600);
    expect(lstatSync(scratch.mcpJson).isSymbolicLink()).toBe(true);
    expect(Object.keys(readJson(target).mcpServers)).toEqual(["shop", "docs"]);
    expect(readdirSync(join(scratch.root, "dotfiles"))).toEqual(["mcp.json"]);
  });

  test("gives a read-only server rules of its own, which are never adopted", async () => {
    const own = { ...shop, exposure: "direct" };
    const yard = await withServers({ shop: own });
    const tool = (name: string, readOnlyHint: boolean) => ({ name, inputSchema: {}, annotations: { readOnlyHint } });
    yard.link.parts.toolsOf = () => [tool("list", true), tool("delete", false)];
    await yard.update("shop", {}, { readOnly: true, pinned: true });
    expect(yard.inFile().shop).toEqual({ ...shop, exposure: "hidden", toolExposure: { list: "direct" } });
    expect(yard.link.report.notices).toEqual([expect.stringContaining('"shop" directly, so it ignores your pin')]);
    writeFile(yard.link.path, { mcpServers: { shop: { ...yard.inFile().shop, timeout: 5 } } });
    await yard.update("shop", {}, { readOnly: null });
    expect([yard.inFile(), yard.inScope()]).toEqual(Array(2).fill({ shop: { ...own, timeout: 5 } }));
  });

  test("is skipped when the file would not change", async () => {
    const yard = await withServers({ shop });
    const { ino } = statSync(yard.link.path);
    await yard.update("shop", {}, { roots: true });
    expect(statSync(yard.link.path).ino).toBe(ino);
  });

  test("starts over when Pi writes between our read and our write", async () => {
    const yard = await withServers({ shop });
    const { link } = yard;
    const { write } = link;
    link.write = (...given) => {
      link.write = write;
      writeFile(yard.link.path, { mcpServers: { shop, late: shop } });
      return link.write(...given);
    };
    await yard.add("docs", docs);
    expect([yard.inFile(), yard.inScope()]).toEqual(Array(2).fill({ shop, late: shop, docs }));
  });

  test("shows a masked diff, and undoes writes one by one", async () => {
    const yard = await withServers({ shop });
    const original = yard.text();
    await yard.update("shop", {
      args: ["--token", "first-hunter2"],
      env: { API_KEY: "second-hunter2", B: "${B_KEY}" },
    });
    await yard.remove("shop");
    const writes = await yard.link.writes();
    expect(writes.map(({ canUndo }) => canUndo)).toEqual([true, false]);
    expect(JSON.stringify(writes)).not.toContain("hunter2");
    const added = writes[1]!.diff.filter(({ kind }) => kind === "added").map(({ text }) => text.trim());
    expect(added).toEqual(expect.arrayContaining(['"API_KEY": "••••••",', '"B": "${B_KEY}"']));
    for (const { number } of writes) await yard.link.undo(number);
    expect([yard.text(), yard.inScope()]).toEqual([original, { shop }]);
  });

  test("an undo never loses a later outside edit", async () => {
    const yard = await withServers({ shop });
    await yard.add("docs", docs);
    writeFile(yard.link.path, { mcpServers: { shop, docs, late: shop } });
    await yard.link.undo(1);
    expect([yard.inFile(), yard.inScope()]).toEqual(Array(2).fill({ shop, late: shop }));

    await yard.update("shop", { timeout: 1 });
    writeFile(yard.link.path, { mcpServers: { shop: { ...shop, timeout: 2 } } });
    await expect(yard.link.undo(3)).rejects.toMatchObject({ conflicts: [{ key: "entry.timeout", ours: 2 }] });
    await yard.link.undo(3, { choices: { "entry.timeout": "theirs" } });
    expect([yard.inFile(), yard.inScope()]).toEqual(Array(2).fill({ shop }));
  });
});
