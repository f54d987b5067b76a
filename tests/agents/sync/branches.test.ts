import { describe, expect, test } from "vitest";
import { shownDifference } from "../../../server/agents/sync/shown-difference.ts";
import { writeFile } from "../../support/scratch.ts";
import { openParts } from "./in-process.ts";
import { repositoryIn } from "./repository.ts";

const docs = { url: "https://docs.example/mcp" };
const crm = { command: "crm", toolExposure: { "delete_*": "hidden" } };

/** A project in a repository. The branch `bare` has no file, `older` has only docs, and `native` has both servers. */
async function projectWithBranches() {
  const yard = await openParts();
  const git = repositoryIn(yard.scratch);
  git("branch", "bare");
  const project = await yard.linkShop();
  await project.add("docs", docs);
  git.commit();
  git("branch", "older");
  await project.add("crm", crm);
  git.commit();
  git("branch", "native");
  const visit = async (branch: string) => {
    git("switch", branch);
    await project.link.sync();
    await project.link.sync();
    expect(git("status", "--porcelain")).toBe("");
    return project.link.report.differences;
  };
  const accept = () =>
    project.link.accept(
      { person: yard.owner },
      project.link.report.differences.map(({ id }) => id),
    );
  return { yard, git, project, visit, accept };
}

describe.each(["through", "gateway"])("a checkout, with entries that point at Toolyard (%s)", (how) => {
  async function pointing() {
    const made = await projectWithBranches();
    if (how === "gateway") await made.project.link.setMode("gateway");
    else await made.project.update("crm", {}, { throughToolyard: true });
    made.git.commit();
    return made;
  }

  test("is a proposal and causes no write, also after a restart, so git can switch back", async () => {
    const { yard, git, project, visit } = await pointing();
    const keys = yard.keys.list();
    const server = how === "gateway" ? "toolyard-shop" : "crm";
    expect(await visit("older")).toMatchObject([{ server, kind: "proposal" }]);
    expect(await visit("native")).toMatchObject([{ server, kind: "proposal", ends: how }]);
    expect([await visit("bare"), project.link.report.condition]).toEqual([[], "missing"]);
    expect([await visit("main"), project.link.report.condition]).toEqual([[], "in-step"]);
    expect([project.inScope(), yard.keys.list()]).toEqual([{ docs, crm }, keys]);

    await visit("older");
    await yard.close();
    await openParts(yard.scratch);
    expect(git("status", "--porcelain")).toBe("");
  });

  test("brings an entry from an earlier time, which gets a key once Toolyard points there again", async () => {
    const { yard, git, project, visit } = await pointing();
    const pointed = project.inFile();
    const point = (on: boolean) =>
      how === "gateway"
        ? project.link.setMode(on ? "gateway" : "native")
        : project.update("crm", {}, { throughToolyard: on || null });
    await point(false);
    git("restore", ".");
    await visit("main");
    expect([yard.keys.list(), project.link.report.condition]).toEqual([[], "needs-review"]);
    await point(true);
    expect([project.inFile(), yard.keys.list().length, project.link.report.condition]).toEqual([pointed, 1, "in-step"]);
  });

  test("stays as it is when it is accepted, and is written over when it is rejected", async () => {
    const { yard, git, project, visit, accept } = await pointing();
    const pointed = project.inFile();
    await project.link.reject((await visit("native")).map(({ id }) => id));
    expect([project.inFile(), project.link.report.condition]).toEqual([pointed, "in-step"]);

    git("restore", ".");
    await visit("native");
    await accept();
    expect([git("status", "--porcelain"), project.link.report.condition]).toEqual(["", "in-step"]);
    expect([project.inScope(), yard.keys.list()]).toEqual([{ docs, crm }, []]);
  });
});

test("an edit that one branch could not take is not written by the next checkout", async () => {
  const { project, visit } = await projectWithBranches();
  for (const [timeout, branch] of [
    [1, "older"],
    [2, "bare"],
  ] as const) {
    await visit(branch);
    await project.update("crm", { timeout });
    expect([await visit("main"), project.link.report.condition]).toEqual([[], "not-written"]);
  }
  await project.link.sync({ write: true });
  expect(project.inFile().crm).toEqual({ ...crm, timeout: 2 });
});

test("only the owner can accept the end of gateway mode", async () => {
  const { yard, git, project, visit } = await projectWithBranches();
  await project.link.setMode("gateway");
  git.commit();
  const ids = (await visit("native")).map(({ id }) => id);
  const admin = await yard.people.add({ email: "admin@example.com", name: "Admin", role: "admin" });
  await expect(project.link.accept({ person: admin }, ids)).rejects.toThrow("Only the owner");
  expect(project.link.state.mode).toBe("gateway");
});

test("a native entry that waits for a choice goes on getting the server's rules", async () => {
  const { project } = await projectWithBranches();
  writeFile(project.link.path, { mcpServers: { docs, crm: { ...crm, command: "proposed" } } });
  await project.update("crm", {}, { readOnly: true, throughToolyard: true });
  expect(project.inFile().crm).toEqual({ command: "proposed", exposure: "hidden", toolExposure: {} });
});

describe("a server's guardrails", () => {
  const options = { approvals: [{ tools: "delete_*", action: "deny" }], descriptions: { find: "Finds one" } };
  const optionsIn = ({ yard, project }: any, name: string) =>
    yard.scopes.require(project.link.scopeId).servers.find((server: any) => server.name === name).options;

  test("outlive a visit to another branch, even when its removal was accepted", async () => {
    const made = await projectWithBranches();
    await made.project.update("crm", {}, options);
    for (const branch of ["older", "main"]) await made.visit(branch).then(made.accept);
    expect([made.project.inScope(), optionsIn(made, "crm")]).toEqual([{ docs, crm }, options]);
  });

  test.each(["throughToolyard", "readOnly"])("and its own entry come back with the branch, with %s", async (option) => {
    const made = await projectWithBranches();
    const { project } = made;
    await project.update("crm", {}, { ...options, [option]: true });
    made.git.commit();
    await made.visit("older").then(made.accept);
    expect(await made.visit("main")).toMatchObject([{ server: "crm", kind: "proposal" }]);
    expect(project.inScope()).toEqual({ docs });
    await made.accept();
    expect([project.link.report.condition, await made.visit("main")]).toEqual(["in-step", []]);
    expect([project.inScope(), optionsIn(made, "crm")]).toEqual([
      { docs, crm },
      { ...options, [option]: true },
    ]);
    expect(made.yard.keys.list().map(({ server }) => server)).toEqual(option === "readOnly" ? [] : ["crm"]);
  });

  test("come back in a proposal that shows no secret which the file did not hold", async () => {
    const made = await projectWithBranches();
    await made.project.update("crm", { args: ["--token", "hunter2-hunter2"] }, { throughToolyard: true });
    made.git.commit();
    await made.visit("older").then(made.accept);
    const shown = JSON.stringify(shownDifference((await made.visit("main"))[0]!, true));
    expect(shown).toContain("--token");
    expect(shown).not.toContain("hunter2");
  });

  test("and a read-only server's own rules outlive a rename in the file, which is one proposal", async () => {
    const made = await projectWithBranches();
    const { project } = made;
    await project.update("crm", {}, { ...options, readOnly: true });
    for (const [from, server] of [
      ["crm", "sales"],
      ["sales", "crm"],
    ] as const) {
      writeFile(project.link.path, project.text().replace(`"${from}": {`, `"${server}": {`));
      await project.link.sync();
      expect(project.link.report.differences).toMatchObject([{ from, server, kind: "proposal" }]);
      await made.accept();
      expect([project.inScope(), project.link.report.condition]).toEqual([{ docs, [server]: crm }, "in-step"]);
      expect(optionsIn(made, server)).toEqual({ ...options, readOnly: true });
    }
  });
});
