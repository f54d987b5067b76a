import { join } from "node:path";
import { startNode } from "../../support/processes.ts";
import { writeFile } from "../../support/scratch.ts";
import { check } from "../measure.ts";
import { API, documentOf } from "../rest-apis.ts";
import { counted, type Feature } from "./stage.ts";

const USUAL_OPERATIONS = 100;
/** Past 1,000 operations the types shrink, so that the document stays within 16 MiB. */
const FIELDS_MAX = 40_000;

export const openapi: Feature = {
  title: "OpenAPI",
  size: (scale) => counted(USUAL_OPERATIONS * scale, "operations"),
  async run({ scale, scratch, toolyard, api, ending, client, time, once, command, timePage }) {
    const operations = USUAL_OPERATIONS * scale;
    const text = documentOf(operations, Math.min(40, FIELDS_MAX / operations));
    const file = join(scratch.root, "openapi.json");
    writeFile(file, text);
    const served = ending.adopt(startNode(scratch, ["-e", API, file]), ({ child }) => void child.kill());
    const [url] = await served.printed(/http\S+(?=\n)/);
    const checkAnswer = (answer: unknown) => check(JSON.stringify(answer).includes("/things0/a"), answer);

    await once("API: add it, to its first result", async () => {
      const { entry } = await api.post("/scopes/me/openapi", { document: `${url}/openapi.json` });
      await toolyard.addServer("stock", { ...entry, url });
      checkAnswer(await api.post("/scopes/me/calls", { name: "stock__first", arguments: { id: "a" } }));
    });
    const gateway = await client("/mcp", await toolyard.createKey());
    const script = (code: string) => gateway.call("codemode", { code });
    await once("Gateway: the first script that looks an operation up", async () => {
      const found = await script('return api("thing42")');
      check(found.includes("mcp__stock__thing42"), found);
    });
    const callOne = () => script('return tools.mcp__stock__first({ id: "a" })').then(checkAnswer);
    await time("Gateway: a script with one call", callOne, { rounds: 21 });
    await timePage("its tools", "/s/me/servers/stock", ".exposure", "first");
    await once("Command: `mcp pin`", async () => {
      const printed = await command(["mcp", "pin", "stock"]);
      check(printed.replaceAll(",", "").includes(`accepted ${operations + 1} definitions`), printed);
    });
    writeFile(file, text.replace('"/things2/', '"/moved/'));
    await once("API: fetch it again, with one change", async () => {
      const { changed } = await api.post("/scopes/me/servers/stock/openapi");
      check(String(changed) === "thing2", changed);
    });
    await once("Command: `mcp add --openapi FILE`", async () => {
      await command(["mcp", "add", "copy", "--openapi", file, "--url", url]);
    });
    checkAnswer(await api.post("/scopes/me/calls", { name: "copy__first", arguments: { id: "a" } }));
  },
};
