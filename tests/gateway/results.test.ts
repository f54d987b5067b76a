import { describe, expect, test } from "vitest";
import { scripted } from "../support/scripted-server.ts";
import { sharedToolyard, unruly } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const LONG = { text: "añ😀", times: 10_000 };
const WHOLE = LONG.text.repeat(LONG.times);
const image = { type: "image", data: "AAEC", mimeType: "image/png" };
const savedId = (text: string) => /[0-9a-f]{24}\.(txt|bin)/.exec(text)![0];
const download = (id: string, key = yard.key) =>
  fetch(`${yard.toolyard.url}/api/v1/results/${id}`, { headers: { authorization: `Bearer ${key}` } });

async function readPages(page: (offset: number) => Promise<{ text: string }>) {
  let whole = "";
  for (let offset: number | undefined = 0; offset !== undefined;) {
    const { text } = await page(offset);
    const more: RegExpExecArray | null = /\n\[\d+ more characters. Call again with offset (\d+)\.\]$/.exec(text);
    whole += text.slice(0, more?.index);
    offset = more ? Number(more[1]) : undefined;
  }
  return whole;
}

describe.each([false, true])("results (2026-07-28 client: %s)", (modern) => {
  test("text over 20 KB loses its middle, never mid-character, and every route that it names gives the whole", async () => {
    const { name } = await yard.add({ ...unruly(), toolExposure: { repeat: "direct", echo: "deferred" } });
    const { call, script } = await yard.connect({ modern });
    expect((await call(`${name}__repeat`, { times: 20_480 })).text).toBe("x".repeat(20_480));
    const { text } = await call(`${name}__repeat`, LONG);
    const [head, note, tail] = text.split("\n");
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(20_480);
    expect([text.isWellFormed(), WHOLE.startsWith(head), WHOLE.endsWith(tail)]).toEqual([true, true, true]);
    expect(note).toContain(`${WHOLE.length - head.length - tail.length} characters were cut`);

    const expression = /await tools\.read_saved_result\(.*?\)/.exec(note)![0];
    expect(
      (await script(`return "same: " + ((${expression}) === "${LONG.text}".repeat(${LONG.times}))`)).text,
    ).toContain("same: true");
    const paged = JSON.parse(/tool_call (\{.*?\}\})/.exec(note)![1]!);
    expect(
      await readPages((offset) => call("tool_call", { ...paged, arguments: { ...paged.arguments, offset } })),
    ).toBe(WHOLE);
    expect(note).toContain(`GET ${yard.toolyard.url}/api/v1/results/${savedId(note)}`);
    expect(await (await download(savedId(note))).text()).toBe(WHOLE);
    expect((await download(savedId(note), "wrong")).status).toBe(401);
  });

  test("scripts and single-server URLs get results whole", async () => {
    const server = await yard.add(unruly());
    const { script } = await yard.connect({ modern });
    expect(
      (await script(`return (await tools.mcp__${server.name}__repeat(${JSON.stringify(LONG)})).content[0].text.length`))
        .text,
    ).toContain(String(WHOLE.length));
    const { call } = await server.connect({ modern });
    expect((await call("repeat", LONG)).text).toBe(WHOLE);
    const content = [{ type: "audio", data: "AAEC", mimeType: "audio/wav" }];
    expect((await call("result", { content })).content).toEqual(content);
  });

  test("text stays text, images stay images, and other binary content is saved and referred to", async () => {
    const { name } = await yard.add(unruly());
    const { call } = await yard.connect({ modern });
    const resource = (mimeType: string, blob: string) => ({
      type: "resource",
      resource: { uri: "note://a", mimeType, blob },
    });
    const given = [
      image,
      resource("image/png", "AAEC"),
      resource("text/plain", btoa("words")),
      { type: "audio", data: "AAEC/w==", mimeType: "audio/wav" },
      resource("application/zip", "AAEC/w=="),
      // Text in another encoding than UTF-8.
      resource("text/csv", "AAEC/w=="),
    ];
    const { content } = await call(`${name}__result`, { content: given });
    expect(content.slice(0, 3)).toEqual([image, image, { type: "text", text: "[Resource note://a]\nwords" }]);
    for (const { text } of content.slice(3))
      expect([...(await (await download(savedId(text))).bytes())]).toEqual([0, 1, 2, 255]);
    expect(content).toHaveLength(6);
  });

  test("a cut result keeps its images, and structured content that fits", async () => {
    const { name } = await yard.add({ ...unruly(), exposure: "direct" });
    const { call, toolNames } = await yard.connect({ modern });
    await toolNames();
    const result = await call(`${name}__typed`, {
      content: [{ type: "text", text: WHOLE }, image],
      structuredContent: { all: "short" },
    });
    expect(result).toMatchObject({
      structuredContent: { all: "short" },
      content: [{ text: expect.stringContaining("were cut") }, image],
    });
  });

  test("resources are reached through the three tools, and through MCP's methods only on the server's URL", async () => {
    const server = await yard.add({ ...unruly(), exposure: "direct" });
    const { call, client, toolNames } = await yard.connect({ modern });
    expect(await toolNames()).toEqual(
      expect.arrayContaining(["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"]),
    );
    expect(client.getServerCapabilities()).not.toHaveProperty("resources");
    expect((await call("list_mcp_resources")).structuredContent.resources).toMatchObject([
      { uri: "note://text", server: server.name },
      { uri: "note://zip" },
    ]);
    expect((await call("list_mcp_resources", { server: server.name })).structuredContent.nextCursor).toBe("2");
    expect((await call("list_mcp_resource_templates")).text).toContain("note://{name}");
    expect((await call("read_mcp_resource", { server: server.name, uri: "note://text" })).text).toBe("A note");
    expect((await call("read_mcp_resource", { server: server.name, uri: "note://zip" })).text).toContain(
      "4 bytes, was saved",
    );

    const single = (await server.connect({ modern })).client;
    expect((await single.listResources()).resources).toHaveLength(2);
    expect((await single.readResource({ uri: "note://zip" })).contents).toMatchObject([{ blob: "AAEC/w==" }]);
  });

  test("a script reads a resource of a server that has never connected", async () => {
    const { script } = await yard.connect({ modern });
    const { name } = await yard.add(unruly());
    expect(
      (
        await script(
          `return (await tools.read_mcp_resource({ server: "${name}", uri: "note://text" })).contents[0].text`,
        )
      ).text,
    ).toContain("A note");
  });

  test("prompts and completions pass through, under the server's name", async () => {
    const { name } = await yard.add(unruly());
    await yard.add({ ...unruly(), exposure: "hidden" });
    const { client } = await yard.connect({ modern });
    const prompt = `${name}__greet`;
    expect((await client.listPrompts()).prompts).toMatchObject([{ name: prompt }]);
    expect((await client.getPrompt({ name: prompt, arguments: { who: "Ada" } })).messages).toMatchObject([
      { content: { text: "Greet Ada" } },
    ]);
    expect(
      (await client.complete({ ref: { type: "ref/prompt", name: prompt }, argument: { name: "who", value: "A" } }))
        .completion.values,
    ).toEqual(["greet:Ada"]);
  });
});

test("a session with only direct tools is given the reader once a result was cut", async () => {
  const { name } = await yard.add({ ...unruly(), exposure: "direct" });
  const { call, toolNames } = await yard.connect();
  expect(await toolNames()).not.toContain("read_saved_result");
  const { text } = await call(`${name}__repeat`, LONG);
  expect(text).not.toMatch(/codemode|tool_call/);
  expect(await toolNames()).toContain("read_saved_result");
  expect(await readPages((offset) => call("read_saved_result", { id: savedId(text), offset }))).toBe(WHOLE);
  expect((await call("read_saved_result", { id: "../server.json" })).errorCode).toBe("not_found");
});

test("a malformed content block does not cost the client the rest of the result", async () => {
  const { name } = await yard.add(unruly());
  const content = [
    { type: "text", text: "kept" },
    { type: "audio" },
    { type: "text", text: { not: "text" } },
    { type: "image" },
    { type: "new" },
  ];
  expect((await (await yard.connect()).call(`${name}__result`, { content })).text).toMatch(
    /^kept\n.*audio.*\n.*"not".*\n.*image.*\n.*new/,
  );
});

test("a null where a server has nothing to say does not take the place of what it said", async () => {
  const { name } = await yard.add(scripted(yard.scratch, { tools: [{ name: "give" }] }));
  const { call } = await yard.connect();
  const said = await call(`${name}__give`, {
    result: { content: [{ type: "text", text: "3 orders" }], structuredContent: null },
  });
  expect([said.text, said.structuredContent]).toEqual(["3 orders", undefined]);
  const resource = { uri: "note://a", mimeType: "image/png", text: null, blob: "AAEC" };
  const shown = await call(`${name}__give`, { result: { content: [{ type: "resource", resource }] } });
  expect(shown.content).toEqual([image]);
});

test("a credential in an argument that was sent as JSON text is masked in the trace", async () => {
  const inputSchema = { type: "object", properties: { variables: { type: "array" } } };
  const server = await yard.add(scripted(yard.scratch, { tools: [{ name: "deploy", inputSchema }] }));
  const variables = JSON.stringify([{ name: "DB_PASSWORD", value: "tr0ub4dor-and-3" }]);
  await server.call("deploy", { variables });
  const [{ id }] = (await yard.toolyard.api.get(`/traces?server=${server.name}`)).traces;
  const trace = await yard.toolyard.api.get(`/traces/${id}`);
  expect(trace.detail.calls[0].repaired).toBeDefined();
  expect(JSON.stringify(trace)).not.toContain("tr0ub4dor");
});

test("errors tell their kinds apart, and each is explained in its trace", async () => {
  const { name } = await yard.add({ ...unruly(), timeout: 1.5 });
  const down = await yard.add({ ...unruly(), env: { CRASH_IF: yard.scratch.root } });
  const locked = await yard.add({
    ...(await yard.entry({ transport: "http", modern: false })),
    headers: { Authorization: "Bearer old" },
  });
  await locked.call("fail_next", { method: "tools/call", statuses: [401] });
  const { call } = await yard.connect();
  for (const [tool, args, code, message] of [
    [`${name}__ecko`, {}, "unknown_tool", `Nearest names: ${name}__echo`],
    [`${name}__echo`, {}, "invalid_arguments", '"text"'],
    [`${down.name}__echo`, {}, "server_down", "exited with code 3"],
    [`${locked.name}__about`, {}, "sign_in_needed", "HTTP 401"],
    [`${name}__wait`, { label: "a" }, "timed_out", "1.5 s"],
    [`${name}__refuse`, {}, "server_error", "No, thanks"],
  ] as const) {
    expect(await call(tool, args)).toMatchObject({
      isError: true,
      errorCode: code,
      text: expect.stringContaining(message),
    });
    const { traces } = await yard.toolyard.api.get("/traces?limit=1");
    const { failure } = (await yard.toolyard.api.get(`/traces/${traces[0].id}`)).detail.calls[0];
    expect(failure).toMatchObject({
      code,
      message: expect.stringContaining(message),
      ...(code === "server_down" && { stderr: expect.stringContaining("The database is missing") }),
    });
  }
});
