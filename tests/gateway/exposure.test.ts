import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectClient } from "../support/mcp-client.ts";
import { createScratch, SHOP_FILES } from "../support/scratch.ts";
import { filesystemServer } from "../support/servers.ts";
import { type RunningToolyard, startToolyard } from "../support/toolyard.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;
let key: string;

beforeAll(async () => {
  toolyard = await startToolyard(scratch);
  const toolExposure = {
    write_file: "hidden",
    "edit_*": "hidden",
    list_directory: "direct",
    get_file_info: "deferred",
  };
  await toolyard.addServer("tienda-fs", {
    ...filesystemServer(scratch.shop),
    description: "The shop's files",
    toolExposure,
  });
  key = await toolyard.createKey();
});
afterAll(() => toolyard.stop().then(scratch.remove));

describe.each([
  ["a stateful client", false],
  ["a 2026-07-28 client", true],
])("%s", (_, modern) => {
  let gateway: Awaited<ReturnType<typeof connectClient>>;
  beforeAll(async () => void (gateway = await connectClient(`${toolyard.url}/mcp`, key, { modern })));
  afterAll(() => gateway.close());

  test("is given codemode, the search pair and the direct tool", async () => {
    expect(await gateway.toolNames()).toEqual(["codemode", "tool_search", "tool_call", "tienda_fs__list_directory"]);
  });

  test("finds a tool in a script, lists both folders in parallel and gets each size", async () => {
    const { text, isError } = await gateway.script(`
      const [found] = await searchTools("list directory with sizes");
      const lists = await Promise.all(["src", "test"].map((folder) => tools[found.name]({ path: "${scratch.shop}/" + folder })));
      return lists.flatMap((list) => [...list.content[0].text.matchAll(/(\\S+\\.js) +(\\d+) B/g)].map(([, name, size]) => name + "=" + size)).join(" ");`);
    expect(isError).toBeUndefined();
    for (const [path, content] of Object.entries(SHOP_FILES).slice(0, 4))
      expect(text).toContain(`${path.split("/")[1]}=${content.length}`);
  });

  test("finds a deferred tool with its schema, and calls it by any spelling", async () => {
    expect((await gateway.call("tool_search", { query: "file metadata", limit: 1 })).text).toMatch(
      /"name":"tienda_fs__get_file_info".*"inputSchema"/,
    );
    for (const name of [
      "tienda_fs__get_file_info",
      "mcp__tienda_fs__get_file_info",
      "tienda-fs.getFileInfo",
      "get_file_info",
      "mcp__yard__tienda_fs__get_file_info",
    ]) {
      const { text } = await gateway.call("tool_call", { name, arguments: { path: join(scratch.shop, "README.md") } });
      expect(text, name).toContain(`size: ${SHOP_FILES["README.md"].length}`);
    }
  });

  const args = { path: join(scratch.shop, "written.txt"), content: "x" };
  const spellings = [
    "write_file",
    "tienda_fs__write_file",
    "mcp__tienda_fs__write_file",
    "mcp__tienda-fs__write_file",
    "Tienda.FS.WriteFile",
    "mcp__yard__tienda_fs__write_file",
  ];

  test.each(spellings)("cannot call or describe a hidden tool as %s", async (name) => {
    expect((await gateway.call(name, args)).errorCode).toBe("unknown_tool");
    expect((await gateway.call("tool_call", { name, arguments: args })).errorCode).toBe("unknown_tool");
    expect((await gateway.script(`await tools["${name}"](${JSON.stringify(args)})`)).isError).toBe(true);
    expect((await gateway.script(`return "described as " + (await describeTool("${name}"))`)).text).toContain(
      "described as undefined",
    );
    expect((await toolyard.api.request("POST", "/scopes/me/calls", { name, arguments: args })).body.error.code).toBe(
      "unknown_tool",
    );
    expect(existsSync(args.path)).toBe(false);
  });

  test("cannot list or find a hidden tool", async () => {
    const seen = await gateway.script(
      `return [ALL_TOOLS.map((tool) => tool.name), Object.keys(tools), await searchTools("write a file"), await api("tienda-fs"), await describeNamespace("tienda-fs")]`,
    );
    const found = await gateway.call("tool_search", { query: "write or edit a file", limit: 50 });
    const suggested = await gateway.call("tienda_fs__write_fil");
    for (const { text } of [seen, found, suggested]) {
      expect(text).toContain("_file");
      expect(text).not.toMatch(/write_file|edit_file/);
    }
  });

  test("gets the server's own names, less the hidden ones, on its own URL", async () => {
    const single = await connectClient(`${toolyard.url}/mcp/servers/tienda-fs`, key, { modern });
    const names = await single.toolNames();
    expect(names).toHaveLength(12);
    expect(names).toContain("read_text_file");
    await expect(single.call("write_file", args)).rejects.toThrow(/Unknown tool "write_file"/);
    expect(existsSync(args.path)).toBe(false);
    await single.close();
  });
});

test("the trace of a refused call names the rule that hid the tool", async () => {
  await toolyard.api.request("POST", "/scopes/me/calls", { name: "edit_file", arguments: {} });
  const { traces } = await toolyard.api.get("/traces?tool=edit_file&outcome=error");
  const { detail } = await toolyard.api.get(`/traces/${traces[0].id}`);
  expect(detail.calls).toMatchObject([
    { server: "tienda-fs", exposure: "hidden", rule: "edit_*", failure: { code: "unknown_tool" } },
  ]);
});
