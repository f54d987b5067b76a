import { join } from "node:path";
import { startNode } from "../../support/processes.ts";
import { createScratch, readJson } from "../../support/scratch.ts";
import { join as joinTeam } from "../../support/team.ts";
import { TOOLYARD_BIN } from "../../support/toolyard.ts";
import { check } from "../measure.ts";
import { entriesOf, USUAL_SERVERS } from "./merge.ts";
import { counted, type Feature } from "./stage.ts";

export const laptop: Feature = {
  title: "A member's laptop",
  size: (scale) => counted(USUAL_SERVERS * scale, "servers"),
  async run({ scale, toolyard, api, ending, time, once, command }) {
    const count = USUAL_SERVERS * scale;
    await api.post("/scopes", { slug: "shop" });
    const member = await joinTeam(toolyard, "member@example.com", { project: "shop", projectRole: "viewer" });
    const on = ending.adopt(createScratch(), ({ remove }) => remove());
    const login = startNode(on, [TOOLYARD_BIN, "login", toolyard.url, "--no-browser"]);
    const [, code] = await login.printed(/Your code is ([A-Z-]+)\./);
    await member.put(`/machine-logins/${code}`, { approve: true });
    await login.ended;
    await command(["link", "--project", "shop"], { on });
    const input = JSON.stringify({ mcpServers: entriesOf(count) });
    await command(["import", "--project", "shop", "-"], { input });

    async function sync(description: string, ...flags: string[]) {
      await command(["sync", ...flags], { on });
      const { mcpServers } = readJson(join(on.shop, ".pi/mcp.json"));
      check(Object.keys(mcpServers).length === count && mcpServers.server0.description === description, mcpServers);
    }
    await once("Command: the first `sync --yes`", () => sync("As it came", "--yes"));
    await time("Command: `sync`, with nothing to do", () => sync("As it came"));
    await time("Command: `sync`, after one edit", (round) => sync(`Edit ${round}`), {
      prepare: (round) => api.patch("/scopes/shop/servers/server0", { entry: { description: `Edit ${round}` } }),
    });
  },
};
