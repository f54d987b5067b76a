import { describe, expect, test } from "vitest";
import { writeFile } from "../../support/scratch.ts";
import { openParts } from "./in-process.ts";

const crm = { command: "crm", exposure: "direct", toolExposure: { "fin*": "deferred" } };
const approvals = [{ tools: "delete", action: "deny" }];
const tool = (name: string, readOnlyHint: boolean) => ({ name, inputSchema: {}, annotations: { readOnlyHint } });

describe.each(["own", "project"])("a rename, with the %s file", (kind) => {
  async function withServer(options: object) {
    const yard = await openParts();
    const place = kind === "own" ? yard : await yard.linkShop();
    const { link } = place;
    const author = { person: yard.owner };
    link.parts.toolsOf = () => [tool("list", true), tool("find", true), tool("delete", false)];
    await place.add("crm", crm, options);
    const stored = () => yard.scopes.require(link.scopeId).servers;
    const accept = () =>
      link.accept(
        author,
        link.report.differences.map(({ id }) => id),
      );
    return {
      ...{ ...place, stored, accept },
      rename: (entry = {}) => yard.editor.update(author, link.scopeId, "crm", { name: "sales", entry }),
      /** An edit that has not reached the file. */
      saveTimeout: (timeout: number) =>
        yard.scopes.editServers(
          link.scopeId,
          "test",
          () => new Map([["crm", { entry: { ...crm, timeout }, options }]]),
        ),
      async save(mcpServers: object) {
        writeFile(link.path, { mcpServers });
        await link.sync();
      },
    };
  }

  test.each([{}, { readOnly: true }, { throughToolyard: true }])(
    "in Toolyard takes a conflict along to the new name (%j)",
    async (given) => {
      const options = { ...given, approvals };
      const { link, inFile, save, saveTimeout, rename, accept, stored } = await withServer(options);
      await saveTimeout(1);
      await save({ crm: { ...inFile().crm, timeout: 2 } });
      await rename({ description: "Deals" });
      expect(Object.entries(inFile())).toMatchObject([["sales", { timeout: 2, description: "Deals" }]]);
      expect(link.report.differences).toMatchObject([
        { server: "sales", from: "sales", merged: { conflicts: [{ key: "entry.timeout" }] } },
      ]);
      await accept();
      expect(stored()).toMatchObject([{ name: "sales", entry: { ...crm, timeout: 2 }, options }]);
      expect(link.report.condition).toBe("in-step");
    },
  );

  test("in Toolyard leaves a removal in the file undecided", async () => {
    const { link, inFile, save, saveTimeout, rename } = await withServer({});
    await saveTimeout(1);
    await save({});
    await rename();
    expect([inFile(), link.report.differences]).toMatchObject([{}, [{ server: "sales", kind: "conflict" }]]);
    await link.reject(link.report.differences.map(({ id }) => id));
    expect(inFile()).toEqual({ sales: { ...crm, timeout: 1 } });
  });

  test.runIf(kind === "project")("in Toolyard takes a proposal along, and does not accept it", async () => {
    const { link, inFile, inScope, save, rename } = await withServer({});
    await save({ crm: { ...crm, command: "proposed" } });
    await rename();
    expect([inFile(), inScope()]).toEqual([{ sales: { ...crm, command: "proposed" } }, { sales: crm }]);
    expect(link.report.differences).toMatchObject([{ server: "sales", from: "sales", kind: "proposal" }]);
  });

  test("in the file, together with a new variable, is one change that keeps the guardrails", async () => {
    const { link, save, accept, stored } = await withServer({ approvals });
    const entry = { ...crm, env: { MODE: "live" } };
    await save({ sales: entry });
    expect(link.report.differences).toMatchObject(kind === "own" ? [] : [{ server: "sales", from: "crm" }]);
    await accept();
    expect(stored()).toMatchObject([{ name: "sales", entry, options: { approvals } }]);
  });

  test("in the file in two saves keeps a read-only server's guardrails and its own rules", async () => {
    const options = { readOnly: true, approvals };
    const { link, inFile, save, accept, stored } = await withServer(options);
    const [written, [{ id }]] = [inFile().crm, stored() as [any]];
    await save({ crm: written, sales: written }).then(accept);
    expect(stored()[1]!.entry).toEqual(written);
    await save({ sales: written }).then(accept);
    expect(stored().map(({ revision, ...server }) => server)).toEqual([{ id, name: "sales", entry: crm, options }]);
    expect([inFile(), link.report.condition]).toEqual([{ sales: written }, "in-step"]);
  });
});
