import { join } from "node:path";
import { writeFile } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";
import { check } from "../measure.ts";
import { counted, type Feature, many } from "./stage.ts";

export const confined: Feature = {
  title: "Confined servers",
  size: (scale) => counted(scale, scale === 1 ? "server" : "servers"),
  async run({ scale, scratch, toolyard, api, client, time, once, command, timePage }) {
    const names = many(scale, (n) => `boxed${n}`);
    for (const name of names) {
      const folders = many(5, (n) => join(scratch.root, name, `folder${n}`));
      for (const folder of folders) writeFile(join(folder, "notes.txt"), "");
      const confine = { folders, hosts: many(5, (n) => `host${n}.example`) };
      await toolyard.addServer(name, { ...echoServer(), exposure: "direct" }, { confine });
    }
    const checkConfined = (about: string) => check(JSON.parse(about).env.HOME !== scratch.home, about);
    const gateway = await client("/mcp", await toolyard.createKey());
    await once("Gateway: start them all, and call each", () =>
      Promise.all(names.map((name) => gateway.call(`${name}__about`).then(checkConfined))),
    );
    await time("Gateway: one call", () => gateway.call("boxed0__about").then(checkConfined), { rounds: 21 });
    await time("API: restart one, and call it", async () => {
      await api.post("/scopes/me/servers/boxed0/reconnect");
      checkConfined((await api.post("/scopes/me/calls", { name: "boxed0__about" })).result.content[0].text);
    });
    await once("Command: `mcp list`, which starts them all in its folder", async () => {
      const { servers } = JSON.parse(await command(["mcp", "list", "--json"]));
      check(servers.filter(({ state }: any) => state === "connected").length === scale, servers);
    });
    await timePage("a confined server", "/s/me/servers/boxed0", "main", "Confined");
  },
};
