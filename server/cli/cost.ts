import { type Command, Option } from "commander";
import type { AgentCost } from "../agents/agent-costs.ts";
import type { Figures, ScopeCost } from "../tools/cost/cost-reports.ts";
import type { Tokens } from "../tools/cost/meter.ts";
import { answerOf } from "../domain/api-answer.ts";
import { EXPOSURES } from "../domain/exposure.ts";
import { savingOf } from "../domain/saving.ts";
import { plural } from "../domain/text.ts";
import { withBackend } from "./backend.ts";
import { projectHere } from "./project-here.ts";
import { JSON_FLAG, note, print, printJson, printTable, PROJECT_FLAG, scopeParam, wholeNumber } from "./terminal.ts";

type Client = keyof Tokens;
const CLIENT_NAMES: Record<Client, string> = { pi: "Pi reading the files", gateway: "Gateway client" };
const CLIENTS = Object.keys(CLIENT_NAMES) as Client[];

export function addCostCommand(program: Command): void {
  program
    .command("cost")
    .description("show the tokens that your servers add to each request")
    .option("--max <tokens>", "fail above this many, or when a server cannot be measured", wholeNumber)
    .addOption(new Option("--client <client>", "show and check only this client's figures").choices(CLIENTS))
    .option("--tools", "show each tool too")
    .option(...PROJECT_FLAG)
    .option(...JSON_FLAG)
    .action(({ project, json, tools, max, client }) =>
      withBackend(async ({ api }) => {
        const param = scopeParam({ project: project ?? (await projectHere(api)) });
        const query = { wait: "true", tools: String(Boolean(json || tools)) };
        const cost = await answerOf(api.scopes[":scope"].cost.$get({ param, query }));
        const clients = client ? [client] : CLIENTS;
        const { agents } = await answerOf(api.scopes[":scope"].cost.agents.$get({ param }));
        if (json) printJson({ ...cost, agents });
        else printCost(cost, clients);
        if (!json && !client) printAgents(agents);
        for (const { reason } of cost.unmeasured) note(`Not measured: ${reason}`);
        const failures = max === undefined ? [] : budgetFailures(cost, clients, max);
        failures.forEach(note);
        if (failures.length > 0) process.exitCode = 1;
      }),
    );
}

function budgetFailures({ total, unmeasured }: ScopeCost, clients: readonly Client[], max: number): string[] {
  const over = clients
    .filter((client) => total.now[client] > max)
    .map((client) => `${CLIENT_NAMES[client]} pays ${plural(total.now[client], "token")}, over the budget of ${max}.`);
  const unknown = `The budget cannot be checked: ${plural(unmeasured.length, "server")} could not be measured.`;
  return unmeasured.length > 0 ? [...over, unknown] : over;
}

function printAgents(agents: readonly AgentCost[]): void {
  print("\nEach agent's first request, with these servers in its own settings and behind Toolyard");
  printTable([
    ["agent", "by itself", "through Toolyard", "difference"],
    ...agents.map(({ label, defersTools, byItself, throughToolyard }) => [
      label + (defersTools ? " (defers tools)" : ""),
      ...[byItself, throughToolyard].map((tokens) => tokens.toLocaleString("en")),
      savingOf(byItself, throughToolyard),
    ]),
  ]);
}

function printCost({ tokenizer, servers, shared, total }: ScopeCost, clients: readonly Client[]): void {
  print(`Tokens added to each request, counted with ${tokenizer}: now, and with each exposure.`);
  for (const client of clients) {
    const cell = (tokens: Tokens): string => tokens[client].toLocaleString("en");
    const cells = ({ now, under }: Figures): string[] => [now, ...EXPOSURES.map((one) => under[one])].map(cell);
    print(`\n${CLIENT_NAMES[client]}`);
    printTable([
      ["server", "exposure", "tools", "now", ...EXPOSURES],
      ...servers.flatMap((server) => [
        [
          server.name,
          server.enabled ? server.exposure : "off",
          String(server.toolCount ?? "unknown"),
          ...cells(server),
        ],
        ...(server.tools ?? []).map(({ name, exposure, now, direct }) => [
          ...[`  ${name}`, exposure, "", cell(now)],
          ...EXPOSURES.map((one) => (one === "direct" ? cell(direct) : "0")),
        ]),
      ]),
      ["(shared)", "", "", ...cells(shared)],
      ["(total)", "", "", ...cells(total)],
    ]);
  }
}
