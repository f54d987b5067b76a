import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readJson, writeFile } from "../../support/scratch.ts";
import { madeUpCatalog, serveCatalog } from "../catalogs.ts";
import { check } from "../measure.ts";
import { counted, type Feature, many } from "./stage.ts";

const USUAL_SERVERS = 5;

export const connect: Feature = {
  title: "Connecting Claude Code",
  size: (scale) => `${counted(USUAL_SERVERS * scale, "servers")} in ${counted(100 * scale, "kB")}`,
  async run({ scale, scratch, api, ending, time, once, command, timePage }) {
    const { catalog } = madeUpCatalog(USUAL_SERVERS * scale, 10);
    const served = ending.adopt(await serveCatalog(catalog), ({ close }) => void close());
    const file = join(scratch.home, ".claude.json");
    const history = many(100, (n) => ({ display: `Prompt number ${n}, as the person typed it at the time.` }));
    const entryOf = ({ url }: any, n: number) => ({
      type: "http",
      url,
      headers: { "X-Api-Key": `key-of-server-${n}` },
    });
    writeFile(file, {
      projects: Object.fromEntries(many(10 * scale, (n) => [join(scratch.root, `project${n}`), { history }])),
      mcpServers: Object.fromEntries(Object.entries(served.mcpServers).map(([name, it], n) => [name, entryOf(it, n)])),
    });
    const deny = catalog.map(({ server, tools }) => `mcp__${server}__${tools[0].name}`);
    writeFile(join(scratch.home, ".claude/settings.json"), { permissions: { deny } });
    const before = readFileSync(file, "utf8");

    await time("Command: `connect --dry-run`", async () => {
      const printed = await command(["connect", "claude-code", "--dry-run"]);
      check(catalog.every(({ server }) => printed.includes(server)) && !printed.includes("key-of-server"), printed);
    });
    await time("API: the same preview", async () => {
      const { moves, rules } = await api.post("/agents/claude-code/connect", { dryRun: true });
      check(moves.length === catalog.length && rules.length === catalog.length, { rules, moves });
    });
    await once("Command: `connect`", async () => {
      await command(["connect", "claude-code"]);
      check(String(Object.keys(readJson(file).mcpServers)) === "toolyard", readJson(file).mcpServers);
    });
    await timePage("Agents", "/agents", "main", catalog[0].server);
    await once("Command: `disconnect`", async () => {
      await command(["disconnect", "claude-code"]);
      check(readFileSync(file, "utf8") === before, "not as before");
    });
  },
};
