import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { echoServer } from "../../support/servers.ts";
import { TOOLYARD_BIN } from "../../support/toolyard.ts";
import { check } from "../measure.ts";
import { counted, type Feature, many } from "./stage.ts";

const USUAL_SESSIONS = 3;

export const sessions: Feature = {
  title: "A process for each session",
  size: (scale) => counted(USUAL_SESSIONS * scale, "sessions"),
  async run({ scale, scratch, toolyard, api, ending, client, time, once, timePage }) {
    await api.patch("/preferences", { sessionProcesses: 1000 });
    await toolyard.addServer("notes", { ...echoServer(20), exposure: "direct" });
    const key = await toolyard.createKey();
    const pids = new Set<number>();
    function newPid(about: string) {
      const { pid } = JSON.parse(about);
      check(!pids.has(pid), `Two sessions share process ${pid}`);
      pids.add(pid);
      return pid;
    }
    async function open() {
      const session = await client("/mcp", key);
      await session.rpc("tools/list");
      return { ...session, pid: newPid(await session.call("notes__about")) };
    }
    let opened: Awaited<ReturnType<typeof open>>[] = [];
    await once("Gateway: open them all, and call in each", async () => {
      opened = await Promise.all(many(USUAL_SESSIONS * scale, open));
    });
    await time("Gateway: one more session, to its first result", open);
    const [{ call, pid }] = opened;
    const callOwn = async () => check(JSON.parse(await call("notes__about")).pid === pid, "another process");
    await time("Gateway: one call", callOwn, { rounds: 21 });
    await time("Command: one more `stdio`, to its first result", async () => {
      const agent = ending.adopt(new Client({ name: "bench", version: "1" }), (it) => it.close());
      const program = { command: process.execPath, args: [TOOLYARD_BIN, "stdio"], env: scratch.env, cwd: scratch.shop };
      await agent.connect(new StdioClientTransport(program));
      newPid(((await agent.callTool({ name: "notes__about" })).content[0] as any).text);
    });
    await time("API: the server's report", async () => {
      const report = await api.get("/scopes/me/servers/notes");
      check(report.tools.length === 20, report);
    });
    await timePage("the server", "/s/me/servers/notes", ".exposure", "echo");
  },
};
