import type { Command } from "commander";
import { answerOf } from "../domain/api-answer.ts";
import { WAIVER_WARNING } from "../domain/confinement.ts";
import { type Exposure, readExposure } from "../domain/exposure.ts";
import { describeRefresh } from "../domain/rest-api.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import { describeTransport } from "../domain/server-entry.ts";
import { plural } from "../domain/text.ts";
import type { ServerReport } from "../tools/servers/server-reports.ts";
import { ask, withBackend } from "./backend.ts";
import { addCommand, type AddFlags, confineFromFlags, entryFromFlags, plainAddition } from "./mcp-entry.ts";
import { addLoginCommands } from "./mcp-login.ts";
import { apiAddition } from "./mcp-openapi.ts";
import { addPinCommands } from "./mcp-pin.ts";
import { addRegistryCommands, registryAddition } from "./mcp-registry.ts";
import { projectHere, scopeOf, serverCommand, serverToChange } from "./project-here.ts";
import { indented, JSON_FLAG, note, print, printJson, PROJECT_FLAG, scopeParam } from "./terminal.ts";

/** One server in the shape of `pi mcp list --json`. */
interface Listed {
  name: string;
  scope: "global" | "project";
  source: string;
  override?: string;
  enabled: boolean;
  exposure: Exposure;
  transport: string;
  authProvider?: string;
  state: string;
  tools: string[];
  toolExposure?: Record<string, Exposure>;
  resources?: true;
  error?: string;
}

export function addMcpCommands(program: Command): void {
  const mcp = program.command("mcp").description("add, remove and check servers, with the flags of pi mcp");
  mcp.addCommand(addCommand.copyInheritedSettings(mcp).action(addServer));
  const parseOptions = addCommand.parseOptions.bind(addCommand);
  addCommand.parseOptions = (words) => parseOptions(withCommandSeparator(words));

  serverCommand(mcp, "remove", "remove a server").action((name, flags) =>
    withBackend(async ({ api }) => {
      const param = await serverToChange(api, name, flags);
      report(`Removed "${name}"`, await answerOf(api.scopes[":scope"].servers[":name"].$delete({ param })));
    }),
  );

  serverCommand(mcp, "refresh", "fetch a REST API's document again").action((name, flags) =>
    withBackend(async ({ api }) => {
      const param = await serverToChange(api, name, flags);
      print(describeRefresh(await answerOf(api.scopes[":scope"].servers[":name"].openapi.$post({ param }))));
    }),
  );

  serverCommand(mcp, "per-person", "run one process of a local server for all of a person's client sessions")
    .option("--off", "give each session its own again, which is the default")
    .action((name, flags) =>
      withBackend(async ({ api }) => {
        const param = await serverToChange(api, name, flags);
        const json = { options: { perPerson: flags.off ? null : true } };
        await answerOf(api.scopes[":scope"].servers[":name"].$patch({ param, json }));
        print(`"${name}" now runs one process for each ${flags.off ? "client session" : "person"}.`);
      }),
    );

  mcp
    .command("undo")
    .description("undo one change to a server, and keep later ones")
    .argument("<change>", "its number, as add printed it")
    .option(...PROJECT_FLAG)
    .action(async (id, flags) => {
      const request = { param: { ...scopeParam(flags), id }, json: {} };
      report(`Undid change ${id}`, await ask((api) => api.scopes[":scope"].history[":id"].revert.$post(request)));
    });

  mcp
    .command("list")
    .description("connect to every server and show its state and tools; fails unless all connect")
    .option(...PROJECT_FLAG)
    .option(...JSON_FLAG)
    .action((flags) =>
      withBackend(async ({ api }) => {
        const param = scopeParam({ project: flags.project ?? (await projectHere(api)) });
        const { servers: reports, files } = await answerOf(api.scopes[":scope"].check.$post({ param }));
        const fileOf = (scope: string | undefined): string =>
          files.find((file) => file.scope === scope)?.file ?? "toolyard";
        const servers = (reports as ServerReport[]).map((server) =>
          listed(server, fileOf(server.definedIn), fileOf(files.at(-1)?.scope)),
        );
        const errors = files.flatMap(({ problems }) => problems);
        if (errors.length > 0 || servers.some(({ state }) => state === "failed" || state === "needs-auth"))
          process.exitCode = 1;
        for (const notice of files.flatMap(({ notices }) => notices)) note(notice);
        if (flags.json) return printJson({ servers, errors });
        if (servers.length === 0) print("No servers yet. Add one with: toolyard mcp add <name> -- <command>");
        for (const server of servers) print(describe(server));
        for (const error of errors) note(error);
      }),
    );

  addLoginCommands(mcp);
  addPinCommands(mcp);
  addRegistryCommands(mcp);
}

async function addServer(name: string, words: string[], flags: AddFlags): Promise<void> {
  const [given, confine] = [entryFromFlags(words, flags), confineFromFlags(flags)];
  const { runsOn, readOnly, perPerson } = flags;
  await withBackend(async ({ api }) => {
    const param = await scopeOf(api, flags, { create: true });
    const project = param.scope === OWN_SCOPE ? "" : ` --project ${param.scope}`;
    const source = flags.registry ? registryAddition : flags.openapi ? apiAddition : plainAddition;
    const { entry, options, secrets = {}, nextSteps } = await source(api, param, flags, given);
    const { servers, secrets: stored } = api.scopes[":scope"];
    const json = { name, entry, options: { runsOn, readOnly, perPerson, confine, ...options }, replace: true };
    const saved = await answerOf(servers.$post({ param, json }));
    for (const [name, value] of Object.entries(secrets))
      await answerOf(stored[":name"].$put({ param: { scope: OWN_SCOPE, name }, json: { value } }));
    report(`${saved.replaced ? "Replaced" : "Added"} "${name}"`, saved);
    for (const remark of saved.remarks) note(remark);
    if (saved.dropped.length > 0)
      note(`That dropped ${saved.dropped.join(", ")}. To undo it: toolyard mcp undo ${saved.changeId}${project}`);
    if (confine) print("It runs confined. Pi reaches it only through Toolyard, which must then be running.");
    if (confine && !confine.hosts && /^(npx|uvx)$/.test(entry.command ?? ""))
      note(`It may reach no host, and ${entry.command} needs its package registry. Name that with --allow-host.`);
    if (confine === false && project) note(WAIVER_WARNING);
    for (const step of nextSteps(name, project)) print(step);
  });
}

/** As in Pi, the `--` may be left out: whatever follows the command is the command's, flags too. */
function withCommandSeparator(words: string[]): string[] {
  let positionals = 0;
  for (let at = 0; at < words.length && words[at] !== "--"; at++) {
    if (addCommand.options.some(({ long, required }) => required && long === words[at])) at++;
    else if (!words[at]?.startsWith("-") && ++positionals === 2) return words.toSpliced(at, 0, "--");
  }
  return words;
}

function report(what: string, status: { file?: string; problems: string[]; notices: string[] }): void {
  const remarks = [...status.problems, ...status.notices];
  print(status.file && remarks.length === 0 ? `${what}. ${status.file} is up to date.` : `${what}.`);
  for (const remark of remarks) note(remark);
}

function listed(
  { name, entry, state, problem, tools, about, definedIn, override }: ServerReport,
  source: string,
  projectFile: string,
): Listed {
  const exposure = readExposure(entry.exposure);
  const live = state === "connected" ? tools : [];
  const differing = live
    .filter((tool) => tool.exposure !== exposure)
    .map((tool) => [tool.definition.name, tool.exposure]);
  return {
    name,
    scope: definedIn === OWN_SCOPE ? "global" : "project",
    source,
    ...(override && { override: projectFile }),
    enabled: state !== "disabled",
    exposure,
    transport: describeTransport(entry),
    ...(entry.auth && { authProvider: entry.auth.provider }),
    state: state === "stopped" || state === "connecting" ? "failed" : state,
    tools: live.map(({ definition }) => definition.name),
    ...(differing.length > 0 && { toolExposure: Object.fromEntries(differing) }),
    ...(state === "connected" && about?.capabilities.resources && { resources: true }),
    ...(problem && { error: [problem.message, problem.stderr].filter(Boolean).join("\n") }),
  };
}

function describe({ name, state, tools, toolExposure = {}, exposure, scope, transport, error }: Listed): string {
  const words: Record<string, string> = {
    connected: `connected, ${plural(tools.length, "tool")}`,
    "needs-auth": "needs sign-in",
    elsewhere: "runs on your own machine",
  };
  const toolNames = tools.map((tool) => (Object.hasOwn(toolExposure, tool) ? `${tool} [${toolExposure[tool]}]` : tool));
  const details = [transport, toolNames.length > 0 && `tools: ${toolNames.join(", ")}`, error]
    .filter(Boolean)
    .join("\n");
  return `${name}: ${words[state] ?? state} (${exposure}, ${scope})\n${indented(details)}`;
}
