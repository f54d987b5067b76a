import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach } from "vitest";
import { writeFile } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";

export const FILES = {
  "claude-code": ".claude.json",
  "claude-desktop": ".config/Claude/claude_desktop_config.json",
  cursor: ".cursor/mcp.json",
  vscode: ".config/Code/User/mcp.json",
  codex: ".codex/config.toml",
  opencode: ".config/opencode/opencode.json",
  gemini: ".gemini/settings.json",
  windsurf: ".config/devin/mcp_config.json",
  zed: ".config/zed/settings.json",
};

/** One Toolyard for a test file, on a machine that has no agent and no server at the start of each test. */
export function sharedMachine(env?: Record<string, string>) {
  const yard = sharedToolyard(env);
  const { home } = yard.scratch;
  let count = 0;
  const machine = {
    yard,
    path: (file: string) => (file.startsWith("/") ? file : join(home, file)),
    write: (file: string, content: string | object) => writeFile(machine.path(file), content),
    read: (file: string) => readFileSync(machine.path(file), "utf8"),
    json: (file: string) => JSON.parse(machine.read(file)),
    exists: (file: string) => existsSync(machine.path(file)),
    /** A server with `echo`, `sleep`, `big` and `about` that no other test has had. */
    server: () => ({ command: process.execPath, args: [...echoServer().args, `n${++count}`] }),
    connect: (agent: string, body = {}) => yard.toolyard.api.post(`/agents/${agent}/connect`, body),
    disconnect: (agent: string, body = {}) => yard.toolyard.api.post(`/agents/${agent}/disconnect`, body),
    status: async (agent: string) =>
      (await yard.toolyard.api.get("/agents")).agents.find(({ id }: any) => id === agent),
    faults: async (agent: string) => (await machine.status(agent)).faults.map(({ kind }: any) => kind),
    servers: async () => (await yard.toolyard.api.get("/scopes/me/servers")).servers as any[],
    names: async () => (await machine.servers()).map(({ name }) => name),
  };
  const wipe = () => {
    for (const name of readdirSync(home))
      if (![".toolyard", ".pi"].includes(name)) rmSync(join(home, name), { recursive: true });
  };
  afterEach(async () => {
    wipe();
    for (const { id, state } of (await yard.toolyard.api.get("/agents")).agents)
      if (state === "connected" && id !== "pi") await machine.disconnect(id);
    wipe();
    for (const name of await machine.names()) await yard.toolyard.api.delete(`/scopes/me/servers/${name}`);
  });
  return machine;
}
