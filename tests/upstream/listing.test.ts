import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { allPages } from "../../server/upstream/listing.ts";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { sharedToolyard, UNRULY, unruly } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const gated = (name: string, rest?: object) => {
  const GATE = join(yard.scratch.root, name);
  return { entry: { ...unruly(), env: { GATE }, ...rest }, open: () => writeFileSync(GATE, "") };
};

test("adding a server starts nothing; a client connecting or the scope being opened does", async () => {
  for (const wake of [
    () => yard.toolyard.api.post("/scopes/me/open"),
    () => yard.connect({ modern: true }),
    () => yard.connect(),
  ]) {
    const server = await yard.add(unruly());
    expect((await server.report()).state).toBe("stopped");
    await wake();
    await expect.poll(async () => (await server.report()).state).toBe("connected");
  }
});

test("a listing waits for no server without direct tools, while calls and searches do wait", async () => {
  const { entry, open } = gated("indirect", { exposure: "deferred" });
  const server = await yard.add(entry);
  await yard.add({ command: "no-such-program", exposure: "direct" });
  const { toolNames, call } = await yard.connect({ modern: true });
  const answers = Promise.all([
    call("tool_call", { name: `${server.name}__echo`, arguments: { text: "late" } }),
    call("tool_search", { query: "echo" }),
  ]);
  // A server that is waited for takes all of 10 s.
  expect((await (await yard.connect()).client.listTools(undefined, { timeout: 9000 })).tools).toHaveLength(2);
  expect(await toolNames()).toEqual(["tool_search", "tool_call"]);
  open();
  const [called, found] = await answers;
  expect(called.text).toBe("late");
  expect(found.text).toMatch(new RegExp(`${server.name}__echo[^]*Not searched: .*no-such-program`));
});

test.each([
  ["tool_search", { query: "echo" }],
  ["codemode", { code: 'return await api("echo")' }],
])("%s tries a server again that failed before its first listing", async (tool, args) => {
  const ready = join(yard.scratch.root, `ready-for-${tool}`);
  const script = `test -e ${ready} && exec "$0" "$1"; echo "No database yet" >&2; exit 1`;
  const { name } = await yard.add({ command: "sh", args: ["-c", script, process.execPath, UNRULY] });
  // A bare request, since a client that connects starts every server.
  const search = async () =>
    (await yard.post({ id: 1, method: "tools/call", params: { name: tool, arguments: args } })).text();
  expect(await search()).not.toContain(`${name}__echo`);
  writeFileSync(ready, "");
  await expect.poll(search, { timeout: 10_000 }).toContain(`${name}__echo`);
});

test("searches neither wait for a retry that hangs, nor lose the cause meanwhile", async () => {
  const starts = join(yard.scratch.root, "starts");
  const script = `echo >> ${starts}; test $(wc -l < ${starts}) = 1 || exec sleep 60; echo "No database yet" >&2`;
  await yard.add({ command: "sh", args: ["-c", script] });
  const params = { name: "tool_search", arguments: { query: "echo" } };
  const startedAt = Date.now();
  for (let round = 0; round < 12; round++)
    expect(await (await yard.post({ id: 1, method: "tools/call", params })).text()).toContain("No database yet");
  expect(Date.now() - startedAt).toBeLessThan(9000);
  await expect.poll(() => readFileSync(starts, "utf8")).toBe("\n\n");
});

test("a search names the server that it left out, even where the cause does not", async () => {
  const toolyard = await freshToolyard(freshScratch(), { env: { HTTP_PROXY: "socks5://127.0.0.1:1080" } });
  await toolyard.addServer("shop", { url: "http://mcp.test/mcp" });
  expect((await toolyard.cli(["search", "orders"])).stderr).toMatch(/Not searched: Server "shop".*HTTP_PROXY must be/);
});

test("a first listing waits for direct tools, gives up on a server that hangs, and tells the client when it arrives", async () => {
  const { entry, open } = gated("direct", { exposure: "direct" });
  const [slow, quick] = [await yard.add(entry), await yard.add({ ...unruly(), exposure: "direct" })];
  const { client, toolNames } = await yard.connect();
  const names = await toolNames();
  expect(names).toContain(`${quick.name}__echo`);
  expect(names).not.toContain(`${slow.name}__echo`);
  // The wait is paid once, and not by every listing after it.
  await client.listTools(undefined, { cacheMode: "refresh", timeout: 9000 });
  // Not earlier: the quick server's arrival may be told too.
  const told = new Promise((resolve) => client.setNotificationHandler("notifications/tools/list_changed", resolve));
  open();
  await told;
  expect(await toolNames()).toContain(`${slow.name}__echo`);
});

test("a cursor that never advances ends the list, with each tool once, and the client gets one page", async () => {
  const server = await yard.add(unruly("--looping"));
  const response = await yard.post({ id: 1, method: "tools/list" }, {}, `/mcp/servers/${server.name}`);
  const { result } = (await response.json()) as any;
  expect(result.nextCursor).toBeUndefined();
  expect(result.tools.filter(({ name }: any) => name === "echo")).toHaveLength(1);
  expect(await server.json("received", { method: "tools/list" })).toHaveLength(2);
});

test("a list without an end is cut", async () => {
  let page = 0;
  const { items, cut } = await allPages(
    async () => ({ tools: [{ name: `t${++page}` }], nextCursor: String(page) }),
    "tools",
    "name",
  );
  expect([items.length, cut]).toEqual([1000, true]);
});

test("a bad schema or a long name is confined to its tool", async () => {
  const server = await yard.add({
    ...unruly("--bad-schemas"),
    exposure: "direct",
    toolExposure: { circular: "deferred", echo: "codemode" },
  });
  const { toolNames, call, script } = await yard.connect();
  const names = await toolNames();
  expect(Math.max(...names.map(({ length }) => length))).toBe(48);
  for (const name of [
    `${server.name}__lost_ref`,
    `${server.name}__no_schema`,
    names.find((name) => name.includes("very"))!,
  ])
    expect((await call(name, { a: 1 })).text, name).toBe("ran");
  expect((await call("tool_search", { query: "zeppelin", limit: 1 })).text).toContain("__circular");
  expect(
    (
      await script(
        `return [await api("${server.name}"), await tools.mcp__${server.name}__circular({ node: { next: {} } })]`,
      )
    ).text,
  ).toContain('"ran"');
  expect((await server.report()).about.warnings).toEqual([
    expect.stringContaining("lost_ref"),
    expect.stringContaining("no_schema"),
  ]);
});
