import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../support/scratch.ts";
import { SERVER_KINDS, sharedToolyard } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();

describe.each(SERVER_KINDS)("a server over $transport, 2026-07-28: $modern", (kind) => {
  test("is found to speak its revision, and has every page of its tools listed", async () => {
    const server = await yard.add(await yard.entry(kind, "--paged"));
    expect(await server.call("echo", { text: "añ😀\n\u2028" })).toEqual({ text: "añ😀\n\u2028" });
    const { about, tools, state } = await server.report();
    expect([state, about.protocol]).toEqual(["connected", kind.modern ? "2026-07-28" : "2025-11-25"]);
    expect(tools.at(-1).definition.name).toBe("regional");
  });

  test("may answer id 1 as the text 1", async () => {
    const server = await yard.add(await yard.entry(kind, "--text-ids"));
    expect(await server.call("echo", { text: "hi" })).toEqual({ text: "hi" });
  });

  test("has a changed tool list read again over the same connection, and its clients told", async () => {
    const server = await yard.add(await yard.entry(kind));
    const { client, call, toolNames } = await server.connect();
    let told = 0;
    client.setNotificationHandler("notifications/tools/list_changed", () => void told++);
    await toolNames();
    const before = await server.json("about");
    // The stream that carries the news opens in the background, so the first word of it may be lost.
    await expect.poll(() => call("add_tool", { name: "fresh" }).then(() => told)).toBeGreaterThan(0);
    expect(await toolNames()).toContain("fresh");
    expect((await call("fresh")).text).toBe("I am fresh");
    expect(await server.json("about")).toMatchObject({ pid: before.pid, sessions: before.sessions });
  });

  test("is told to stop when its timeout passes, and serves on", async () => {
    const server = await yard.add({ ...(await yard.entry(kind)), timeout: 1.5 });
    expect((await server.call("wait", { label: "slow" })).error).toMatchObject({
      code: "timed_out",
      message: expect.stringContaining("1.5 s"),
    });
    await expect.poll(async () => (await server.json("about")).waits.slow).toBe("cancelled");
  });

  test("outlasts its timeout while it reports progress, and each caller gets its own", async () => {
    const server = await yard.add({ ...(await yard.entry(kind)), timeout: 1.5 });
    // Each client's first progress token is the same.
    const clients = [await server.connect(), await server.connect(), await server.connect({ modern: true })];
    const seen = await Promise.all(
      clients.map(async ({ client }, index) => {
        const totals: unknown[] = [];
        const onprogress = ({ total }: any) => totals.push(total);
        const { isError } = await client.callTool(
          { name: "steps", arguments: { count: 8 + index, ms: 200 } },
          { onprogress },
        );
        return [isError, ...new Set(totals)];
      }),
    );
    expect(seen).toEqual([8, 9, 10].map((total) => [undefined, total]));
  });

  test("stops only the call that a client of either revision cancels, also from inside a script", async () => {
    const server = await yard.add(await yard.entry(kind), { perPerson: true });
    const stateOf = async (label: string) => (await server.json("about")).waits[label];
    const bystander = await yard.connect();
    bystander.call(`${server.name}__wait`, { label: "bystander" }).catch(() => {});
    for (const modern of [false, true]) {
      const { client } = await yard.connect({ modern });
      for (const label of [`call ${modern}`, `script ${modern}`]) {
        const abort = new AbortController();
        const request = label.startsWith("call")
          ? { name: `${server.name}__wait`, arguments: { label } }
          : { name: "codemode", arguments: { code: `await tools.mcp__${server.name}__wait({ label: "${label}" })` } };
        const called = client.callTool(request, { signal: abort.signal }).catch(() => "rejected");
        await expect.poll(() => stateOf(label)).toBe("waiting");
        abort.abort();
        expect(await called).toBe("rejected");
        await expect.poll(() => stateOf(label), { message: label }).toBe("cancelled");
      }
    }
    expect(await stateOf("bystander")).toBe("waiting");
  });

  test("has its question put to a client of either revision, directly and from a script", async () => {
    const server = await yard.add(await yard.entry(kind));
    for (const modern of [false, true]) {
      const { client, call, script } = await yard.connect({ modern, capabilities: { elicitation: { form: {} } } });
      client.setRequestHandler("elicitation/create", ({ params }) => ({
        action: "accept",
        content: { name: `re: ${params.message}` },
      }));
      expect((await call(`${server.name}__ask_name`, { message: "one" })).text).toContain("re: one");
      const ask = (message: string) =>
        `(await tools.mcp__${server.name}__ask_name({ message: "${message}" })).content[0].text`;
      expect((await script(`return ${ask("two")} + ${ask("three")}`)).text).toMatch(/re: two.*re: three/);
    }
  });

  test("fails clearly when its question cannot be put to the client", async () => {
    const server = await yard.add(await yard.entry(kind));
    for (const modern of [false, true]) {
      expect(await (await yard.connect({ modern })).call(`${server.name}__ask_name`)).toMatchObject({
        errorCode: "input_needed",
        text: expect.stringMatching(/this client does not support.*Who are you\?/),
      });
    }
  });

  test("has its resource updates passed to the client that subscribed", async () => {
    const server = await yard.add(await yard.entry(kind));
    for (const modern of [false, true]) {
      const { client, call } = await server.connect({ modern });
      const [uri, updated] = [`note://${modern}`, new Set()];
      client.setNotificationHandler("notifications/resources/updated", ({ params }) => void updated.add(params.uri));
      await (modern ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
      await expect
        .poll(() =>
          call("touch", { uri: "note://other" })
            .then(() => call("touch", { uri }))
            .then(() => [...updated]),
        )
        .toEqual([uri]);
    }
  });
});

test("a question that its server gives up on is withdrawn from the client, and the call keeps its own result", async () => {
  const server = await yard.add({
    command: process.execPath,
    args: [join(ROOT, "tests/upstream/impatient-server.js")],
  });
  const { client, call } = await server.connect({ capabilities: { elicitation: { form: {} } } });
  let dialog: AbortSignal | undefined;
  client.setRequestHandler("elicitation/create", (_, { mcpReq }) => ((dialog = mcpReq.signal), new Promise(() => {})));
  expect(await call("ask")).toMatchObject({
    isError: true,
    text: expect.stringMatching(/timed out/i),
    errorCode: undefined,
  });
  await expect.poll(() => dialog?.aborted, { timeout: 5000 }).toBe(true);
});
