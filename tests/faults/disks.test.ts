import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { addShop, holdTokenAnswer } from "../upstream/oauth/sign-in-kit.ts";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { readJson } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { unruly } from "../support/shared-toolyard.ts";
import { runToolyard } from "../support/toolyard.ts";
import { mayMount, smallDisk } from "./small-disk.ts";

async function onSmallDisk(folder: "toolyardHome" | "agentDir") {
  const scratch = freshScratch();
  const disk = smallDisk(scratch[folder]);
  const toolyard = await freshToolyard(scratch);
  await toolyard.addServer("local", { ...unruly(), toolExposure: { echo: "direct", repeat: "direct", log: "direct" } });
  const key = await toolyard.createKey();
  const connect = async () => {
    const client = await connectClient(`${toolyard.url}/mcp`, key);
    onTestFinished(client.close);
    return client;
  };
  return { scratch, disk, toolyard, connect };
}

describe.runIf(mayMount)("a full disk under the home folder", () => {
  test("refuses changes in plain words, serves calls, and catches up once there is room", async () => {
    const { scratch, disk, toolyard, connect } = await onSmallDisk("toolyardHome");
    const { api } = toolyard;
    const before = readFileSync(scratch.mcpJson, "utf8");
    disk.fill();

    const refused = await api.request("POST", "/scopes/me/servers", { name: "late", entry: echoServer() });
    expect(refused.body.error.message).toMatch(/nothing was saved.*disk is full/);
    expect((await api.get("/scopes/me/servers")).servers).toHaveLength(1);
    expect(readFileSync(scratch.mcpJson, "utf8")).toBe(before);

    const client = await connect();
    expect((await client.call("local__echo", { text: "while full" })).text).toBe("while full");
    expect((await client.script("return 6 * 7")).text).toContain("42");
    expect((await client.script("store('kept', 1)")).text).toContain("disk is full");
    await client.call("local__log", { stderr: "said while full" });
    await expect.poll(() => toolyard.output.stderr).toContain("mcp.log cannot be written");
    await expect.poll(async () => (await api.get("/traces")).problem).toContain("disk is full");

    disk.free();
    await toolyard.addServer("late", echoServer());
    expect(Object.keys(readJson(scratch.mcpJson).mcpServers)).toEqual(["local", "late"]);
    await expect.poll(async () => (await api.get("/traces?tool=echo")).traces).toHaveLength(1);
    expect(await api.get("/traces")).toMatchObject({ lost: 0 });
    await expect
      .poll(async () => {
        await client.call("local__log", { stderr: "said afterwards" });
        return readFileSync(join(scratch.toolyardHome, "mcp.log"), "utf8");
      })
      .toContain("said afterwards");

    expect((await toolyard.stop()).code).toBe(0);
    const database = new Sqlite(join(scratch.toolyardHome, "toolyard.db"));
    expect(database.pragma("integrity_check", { simple: true })).toBe("ok");
    database.close();
  });

  test("a long result keeps its ends, since the tool has run, and says that the rest is lost", async () => {
    const { scratch, disk, connect } = await onSmallDisk("toolyardHome");
    const client = await connect();
    disk.fill();
    for (const result of [
      await client.call("local__repeat", { times: 100_000 }),
      await client.script("return 'x'.repeat(100_000)"),
    ]) {
      expect(result.isError).toBeFalsy();
      expect(result.text).toMatch(/xxx.*could not be kept.*disk is full/s);
    }
    expect(readdirSync(join(scratch.toolyardHome, "results"))).toEqual([]);
    disk.free();
    expect((await client.call("local__repeat", { times: 100_000 })).text).toContain("read_saved_result");
  });

  test("a token that was refreshed just as the disk filled is not lost", async () => {
    const { disk, toolyard } = await onSmallDisk("toolyardHome");
    const shop = await addShop(toolyard);
    await shop.connect();
    await shop.expireUnannounced();
    const answer = holdTokenAnswer(shop.servers);
    const call = shop.call();
    await answer.arrived;
    disk.fill();
    answer.release();
    expect(await call).toBe("first");
    expect(await shop.servers.isLive(shop.entry().tokens.access_token)).toBe(true);
    await shop.expireUnannounced();
    expect(await shop.call()).toBe("first");

    disk.free();
    await toolyard.stop();
    const { api } = await freshToolyard(toolyard.scratch);
    await shop.expireUnannounced();
    expect((await api.post("/scopes/me/calls", { name: `${shop.name}__whoami` })).result.content[0].text).toBe("first");
  });

  test("a start says so, and leaves nothing that spoils the next one", async () => {
    const scratch = freshScratch();
    const disk = smallDisk(scratch.toolyardHome);
    disk.fill();
    const { code, stderr } = await runToolyard(scratch, ["mcp", "list"]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/disk is full|no space left/)]);
    disk.free();
    expect((await runToolyard(scratch, ["mcp", "list"])).code).toBe(0);
    expect(readFileSync(join(scratch.toolyardHome, "secret.key"), "utf8").trim()).toHaveLength(43);
  });
});

describe.runIf(mayMount).each([
  ["full", "fill", "free"],
  ["read-only", "makeReadOnly", "makeWritable"],
] as const)("an agent folder whose disk is %s", (words, spoil, mend) => {
  test("keeps its file whole, while the edit holds at the gateway and is written later", async () => {
    const { scratch, disk, toolyard, connect } = await onSmallDisk("agentDir");
    const before = readFileSync(scratch.mcpJson, "utf8");
    disk[spoil]();
    await toolyard.addServer("late", { ...echoServer(), exposure: "direct" });
    const { code, stdout, stderr } = await toolyard.cli(["sync"]);
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining(`cannot be written: the disk is ${words}`)]);
    expect(readFileSync(scratch.mcpJson, "utf8")).toBe(before);
    expect((await (await connect()).call("late__echo", { text: "hello" })).text).toBe("hello");

    disk[mend]();
    await expect.poll(() => Object.keys(readJson(scratch.mcpJson).mcpServers)).toEqual(["local", "late"]);
    expect(readdirSync(scratch.agentDir)).toEqual(["mcp.json"]);
  });

  test("does not stop a refresh, and Pi gets the new token when it can be written", async () => {
    const { scratch, disk, toolyard } = await onSmallDisk("agentDir");
    const shop = await addShop(toolyard);
    await shop.connect();
    const before = shop.entry();
    disk[spoil]();
    await shop.expireUnannounced();
    expect(await shop.call()).toBe("first");
    expect(shop.entry()).toEqual(before);
    expect(JSON.stringify(await shop.status())).toContain(`mcp-auth.json cannot be written: the disk is ${words}`);

    disk[mend]();
    await expect.poll(() => shop.entry().tokens.access_token).toBe(shop.servers.tokensSeen.at(-1));
    expect(readdirSync(scratch.agentDir).sort()).toEqual(["mcp-auth.json", "mcp.json"]);
  });
});
