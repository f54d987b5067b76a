import { hash } from "node:crypto";
import { MASK } from "../../../server/domain/secrets.ts";
import { echoServer } from "../../support/servers.ts";
import { check } from "../measure.ts";
import { counted, type Feature, many } from "./stage.ts";

const USUAL_SECRETS = 5;
const PROSE = "An ordinary line of a result, which holds nothing that has to be hidden from anyone.\n".repeat(23);

export const masking: Feature = {
  title: "Masking",
  size: (scale) => `${counted(USUAL_SECRETS * scale, "secrets")} in ${counted(10 * scale, "kB")}`,
  async run({ scale, toolyard, api, client, time, command, timePage }) {
    const secrets = many(USUAL_SECRETS * scale, (n) => hash("sha256", `${n}`, "base64"));
    await api.post("/scopes", { slug: "shop" });
    for (const [n, value] of secrets.entries()) await api.put(`/scopes/shop/secrets/TOKEN_${n}`, { value });
    const env = Object.fromEntries(secrets.map((_, n) => [`TOKEN_${n}`, `\${TOKEN_${n}}`]));
    await toolyard.addServer("db", { ...echoServer(), env, exposure: "direct" }, { runsOn: "host" }, "shop");
    await toolyard.addServer("scripted", echoServer(), {}, "shop");
    const text = secrets.map((secret) => `It has ${secret} in it.\n${PROSE}`).join("");
    const masked = secrets.map(() => `It has ${MASK} in it.\n${PROSE}`).join("");
    /** A result for a model, and a trace, may be cut. */
    const checkMasked = (shown: string) =>
      check(shown.includes(`It has ${MASK} in it.`) && !/It has [\w+/]{6}/.test(shown), shown);

    const gateway = await client("/mcp/projects/shop", await toolyard.createKey({}, "shop"));
    const callGateway = async () =>
      checkMasked(JSON.stringify(await gateway.rpc("tools/call", { name: "db__echo", arguments: { text } })));
    await time("Gateway: a call", callGateway, { rounds: 21 });
    const code = `const { content } = await tools.mcp__db__echo({ text: ${JSON.stringify(text)} });
      return content[0].text.split(/It has \\u2022+ in it/).length - 1 + " masked"`;
    const checkCount = (output: string) => check(output.includes(`${secrets.length} masked`), output);
    await time("Gateway: a script with that call", () => gateway.call("codemode", { code }).then(checkCount));
    let traceId = 0;
    const callApi = async () => {
      const answer = await api.post("/scopes/shop/calls", { name: "db__echo", arguments: { text } });
      check(answer.result.content[0].text === masked, answer);
      traceId = answer.traceId;
    };
    await time("API: a call", callApi, { rounds: 21 });
    await time("API: its trace", async () => checkMasked(JSON.stringify(await api.get(`/traces/${traceId}`))));
    await time("Command: `run`", () => command(["run", "--project", "shop", "-"], { input: code }).then(checkCount));
    await timePage("the trace", `/traces/${traceId}`, "main", `It has ${MASK} in it.`);
  },
};
