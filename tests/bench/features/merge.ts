import { readJson, writeFile } from "../../support/scratch.ts";
import { check } from "../measure.ts";
import { counted, type Feature, many, until } from "./stage.ts";

export const USUAL_SERVERS = 10;

/** Entries with what people put in them. Their program does not exist, so a page that opens only tries to start them. */
export const entriesOf = (count: number, description = "As it came") =>
  Object.fromEntries(
    many(count, (n) => [
      `server${n}`,
      {
        ...{ command: "a-server", args: ["--name", `server${n}`], description, exposure: "codemode" },
        env: { REGION: "north", MODE: "quiet" },
        toolExposure: { "delete_*": "hidden", "get_*": "direct", "list_*": "deferred" },
      },
    ]),
  );

export const merge: Feature = {
  title: "The merge",
  size: (scale) => counted(USUAL_SERVERS * scale, "servers"),
  async run({ scale, scratch, api, time, once, command, timePage }) {
    const count = USUAL_SERVERS * scale;
    const path = "/scopes/me/servers/server0";
    const inFile = () => readJson(scratch.mcpJson).mcpServers;
    const described = async (description: string) =>
      (await api.get("/scopes/me/servers")).servers.filter(({ entry }: any) => entry.description === description)
        .length;
    function describeInFile(names: string[], description: string) {
      const mcpServers = inFile();
      for (const name of names) mcpServers[name].description = description;
      writeFile(scratch.mcpJson, { mcpServers });
    }

    await once("Command: `import` them all", async () => {
      await command(["import", "-"], { input: JSON.stringify({ mcpServers: entriesOf(count) }) });
      check(Object.keys(inFile()).length === count, inFile());
    });
    await time("File: one entry is edited, until Toolyard has it", async (round) => {
      describeInFile(["server0"], `One ${round}`);
      await until(async () => (await api.get(path)).entry.description === `One ${round}`);
    });
    const { revision } = await api.get(path);
    await once("Command: `sync`, after every entry was edited", async () => {
      describeInFile(Object.keys(inFile()), "All");
      await command(["sync"]);
      check((await described("All")) === count, "not merged");
    });
    const changeIds: number[] = [];
    await time("API: save from a form that was opened before that", async (round) => {
      const entry = { env: { REGION: "north", MODE: "quiet", [`ADDED_${round}`]: "yes" } };
      changeIds.push((await api.patch(path, { revision, entry })).changeId);
      const { env, description } = inFile().server0;
      check(Object.keys(env).length === 3 + round && description === "All", inFile().server0);
    });
    await time("API: undo a change, and keep the later ones", async (round) => {
      await api.post(`/scopes/me/history/${changeIds[round]}/revert`, {});
      const { env } = inFile().server0;
      check(!(`ADDED_${round}` in env) && Object.keys(env).length === 1 + changeIds.length - round, env);
    });
    await timePage("History", "/s/me/history", "main", "server0");
    await timePage("Files", "/s/me/files", "main", "mcp.json");
  },
};
