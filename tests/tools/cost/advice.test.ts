import { expect, test } from "vitest";
import { freshToolyard } from "../../support/fresh.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";

async function setUp(fs: object = {}) {
  const { api, addServer, scratch } = await freshToolyard();
  await addServer("echo", { ...echoServer(), description: "Repeats things" });
  await addServer("fs", { ...filesystemServer(scratch.shop), description: "The shop's files", ...fs });
  await api.get("/scopes/me/cost?wait=true");
  const total = async () => (await api.get("/scopes/me/cost")).total.now;
  const advice = async (kind?: string) =>
    (await api.get("/scopes/me/advice")).advice.filter((one: any) => !kind || one.kind === kind);
  return {
    api,
    advice,
    search: async (query: string) => (await api.get(`/scopes/me/search?query=${query}`)).hits,
    async call(name: string, times: number, scope = "me") {
      for (let done = 0; done < times; done++) await api.post(`/scopes/${scope}/calls`, { name, arguments: {} });
    },
    /** Applies a fix, and holds it to the change that it promised. */
    async apply({ id, fixes }: any, { server, patch, change } = fixes[0]) {
      const before = await total();
      await api.patch(`/scopes/me/servers/${server}`, patch);
      expect(await total()).toEqual({ pi: before.pi + change.pi, gateway: before.gateway + change.gateway });
      expect((await advice()).map((one: any) => one.id)).not.toContain(id);
      return (await api.get(`/scopes/me/servers/${server}`)).entry;
    },
  };
}

test("gives no advice on little evidence", async () => {
  const { advice, call, search } = await setUp({ exposure: "direct" });
  await call("echo__echo", 9);
  expect(await search("zeppelin")).toEqual([]);
  expect(await advice()).toEqual([]);
});

test("advises making much-used tools direct", async () => {
  const { advice, call, apply } = await setUp();
  await call("echo__echo", 14);
  await call("echo__sleep", 10);
  await call("echo__about", 2);
  const [one, ...rest] = await advice();
  expect(rest).toEqual([]);
  expect(one.evidence).toMatch(/26 calls.*echo had 14 and sleep had 10/);
  expect((await apply(one)).toolExposure).toEqual({ echo: "direct", sleep: "direct" });
});

test("advises against direct tools that were never called, counting calls made from a project", async () => {
  const { api, advice, call, apply } = await setUp({ exposure: "direct", toolExposure: { "write_*": "hidden" } });
  await api.post("/scopes", { slug: "shop" });
  await call("fs__list_allowed_directories", 1, "shop");
  await call("echo__echo", 20);
  const [one] = await advice("unused-direct");
  expect(one.title).toBe("12 direct tools of fs were never called");
  expect(one.fixes[0].change.pi).toBeLessThan(-1000);
  expect(await apply(one)).toMatchObject({
    exposure: "codemode",
    toolExposure: { "write_*": "hidden", list_allowed_directories: "direct" },
  });
});

test("reports searches and lookups that found nothing, and its fixes make them find something", async () => {
  const { api, advice, search, apply } = await setUp({ toolExposure: { move_file: "hidden" } });
  await search("zeppelin");
  await search("*");
  await api.post("/scopes/me/runs", { code: 'await searchTools("zeppelin"); return api("echo", "rename")' });
  const [zeppelin, rename, ...rest] = await advice();
  expect(rest).toEqual([]);
  expect(zeppelin).toMatchObject({ title: '"zeppelin" found nothing', evidence: expect.stringContaining("2 times") });
  expect(rename.evidence).toContain("move_file of fs, which is hidden");
  await apply(rename);
  expect((await search("rename"))[0].tool).toBe("move_file");
  const [again] = await advice();
  await apply(
    again,
    again.fixes.find(({ server }: any) => server === "echo"),
  );
  expect((await search("zeppelin"))[0].server).toBe("echo");
});

test("suggests a description, and a stale fix never replaces what somebody wrote since", async () => {
  const { api, advice, apply } = await setUp({ description: undefined });
  const [stale] = await advice("no-description");
  await api.patch("/scopes/me/servers/fs", { entry: { description: "Mine" } });
  expect((await api.request("PATCH", "/scopes/me/servers/fs", stale.fixes[0].patch)).body.error.code).toBe("conflict");
  await api.patch("/scopes/me/servers/fs", { entry: { description: null } });
  expect((await apply((await advice("no-description"))[0])).description).toContain("read text file");
});
