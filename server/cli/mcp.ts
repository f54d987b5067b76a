import { type Command, Option } from "commander";
import { WAY_KINDS } from "../domain/registry.ts";
import { describeRefresh } from "../domain/rest-api.ts";
import type { ServerReport } from "../tools/servers/server-reports.ts";
import { answerOf } from "../domain/api-answer.ts";
import { WAIVER_WARNING } from "../domain/confinement.ts";
import { type Exposure, readExposure } from "../domain/exposure.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import { describeTransport, usesOAuth } from "../domain/server-entry.ts";
import { plural } from "../domain/text.ts";
import { withBackend } from "./backend.ts";
import { type ConfineFlags, confineFromFlags, type EntryFlags, entryFromFlags } from "./mcp-entry.ts";
import { addLoginCommands } from "./mcp-login.ts";
import { apiEntry } from "./mcp-openapi.ts";
import { addPinCommands } from "./mcp-pin.ts";
import { addRegistryCommands, registryEntry, type RegistryFlags } from "./mcp-registry.ts";
import { LOCAL_FLAG, projectHere, type ScopeFlags, scopeOf, serverToChange } from "./project-here.ts";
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

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addMcpCommands(program: Command): void {
  const mcp = program.command("mcp").description("add, remove and check servers, with the flags of pi mcp");
  const add = mcp
    .command("add")
    .description("add a server, or replace the one of that name")
    .usage("<name> [options] (--url <url> | --openapi <file|url> | --registry <name> | -- <command> [args...])")
    .argument("<name>")
    .argument("[command...]")
    .option(...PROJECT_FLAG)
    .option(...LOCAL_FLAG)
    .option("--exposure <mode>", "codemode (the default), deferred, direct or hidden")
    .option("--description <text>", "what the server is for, in a sentence")
    .option("--read-only", "hide every tool that is not annotated as read-only")
    .option("--env <NAME=VALUE>", "a variable for the command; repeatable", repeated)
    .option("--cwd <folder>", "where the command runs")
    .addOption(new Option("--runs-on <machine>", "where a project's command runs").choices(["host", "agent"]))
    .option("--per-person", "one process for all your client sessions, in place of one each")
    .option("--confine", "let it reach only the paths that it names, and the folders and hosts given here")
    .option("--allow-folder <folder>", "with --confine: a folder that it may read and write; repeatable", repeated)
    .option("--allow-host <host>", "with --confine: a host that it may reach, or * for any; repeatable", repeated)
    .option("--no-confine", "run it unconfined, also for other people")
    .option("--url <url>", "a remote server, or the base URL of a REST API")
    .option("--openapi <file|url>", "a REST API, by its OpenAPI document")
    .option("--registry <name>", "a server of the MCP registry, by the name that mcp find shows")
    .addOption(new Option("--via <kind>", "with --registry: which of its packages").choices(WAY_KINDS))
    .option("--set <NAME=VALUE>", "with --registry: one of its settings; repeatable", repeated)
    .option("-y, --yes", "with --registry: do not ask")
    .option("--sse", "it speaks only legacy SSE")
    .option("--header <NAME=VALUE>", "a header to send; repeatable", repeated)
    .option("--bearer-token-env-var <NAME>", "send Authorization: Bearer ${NAME}")
    .option("--oauth-client-id <id>", "a registered OAuth client")
    .option("--oauth-client-secret <secret>", "its secret, a ${NAME} or a !command")
    .option("--oauth-callback-port <port>", "the port of its redirect URI")
    .option("--oauth-client-name <name>", "the name to register under")
    .option("--oauth-client-registration <mode>", "auto, dcr or cimd")
    .option("--oauth-grant-type <grant>", "client_credentials, for a client that acts as itself")
    .option("--oauth-scope <scopes>", "the scopes to ask for, with spaces between them")
    .option("--oauth-metadata-url <url>", "the authorization server's metadata, where discovery does not find it")
    .action(
      (
        name: string,
        words: string[],
        flags: EntryFlags &
          ConfineFlags &
          RegistryFlags &
          ScopeFlags & { runsOn?: "host" | "agent"; readOnly?: true; perPerson?: true },
      ) => {
        const given = entryFromFlags(words, flags);
        const confine = confineFromFlags(flags);
        return withBackend(async ({ api }) => {
          const param = await scopeOf(api, flags, { create: true });
          const listed = flags.registry ? await registryEntry({ api }, param, flags) : undefined;
          const entry = flags.openapi
            ? (await apiEntry({ api }, param, { from: flags.openapi }, given)).entry
            : { ...listed?.entry, ...given };
          const { runsOn, readOnly, perPerson } = flags;
          const saved = await answerOf(
            api.scopes[":scope"].servers.$post({
              param,
              json: {
                name,
                entry,
                options: {
                  runsOn,
                  readOnly,
                  perPerson,
                  confine,
                  ...listed?.options,
                },
                replace: true,
              },
            }),
          );
          for (const [name, value] of Object.entries(listed?.secrets ?? {}))
            await answerOf(
              api.scopes[":scope"].secrets[":name"].$put({ param: { scope: OWN_SCOPE, name }, json: { value } }),
            );
          report(`${saved.replaced ? "Replaced" : "Added"} "${name}"`, saved);
          for (const remark of saved.remarks) note(remark);
          const project = param.scope === OWN_SCOPE ? "" : ` --project ${param.scope}`;
          if (saved.dropped.length > 0)
            note(`That dropped ${saved.dropped.join(", ")}. To undo it: toolyard mcp undo ${saved.changeId}${project}`);
          if (confine && !confine.hosts && /^(npx|uvx)$/.test(entry.command ?? ""))
            note(`It may reach no host, and ${entry.command} needs its package registry. Name that with --allow-host.`);
          if (confine === false && param.scope !== OWN_SCOPE) note(WAIVER_WARNING);
          for (const secret of listed?.toStore ?? []) print(`Store its secret with: toolyard secret set ${secret}`);
          if (listed)
            return print(`It is pinned. To start it and accept its tools: toolyard mcp pin ${name}${project}`);
          print(
            `Check it with: toolyard mcp list${usesOAuth(entry) ? `. If it needs a sign-in: toolyard mcp login ${name}` : ""}`,
          );
          if (param.scope !== OWN_SCOPE)
            print(`To hold later changes to its tools for review: toolyard mcp pin ${name} --project ${param.scope}`);
        });
      },
    );

  const parseOptions = add.parseOptions.bind(add);
  add.parseOptions = (words) => parseOptions(withCommandSeparator(words, add));

  mcp
    .command("remove")
    .description("remove a server")
    .argument("<name>")
    .option(...PROJECT_FLAG)
    .option(...LOCAL_FLAG)
    .action((name: string, flags: ScopeFlags) =>
      withBackend(async ({ api }) => {
        const param = await serverToChange(api, name, flags);
        report(`Removed "${name}"`, await answerOf(api.scopes[":scope"].servers[":name"].$delete({ param })));
      }),
    );

  mcp
    .command("refresh")
    .description("fetch a REST API's document again")
    .argument("<name>")
    .option(...PROJECT_FLAG)
    .option(...LOCAL_FLAG)
    .action((name: string, flags: ScopeFlags) =>
      withBackend(async ({ api }) => {
        const param = await serverToChange(api, name, flags);
        print(describeRefresh(await answerOf(api.scopes[":scope"].servers[":name"].openapi.$post({ param }))));
      }),
    );

  mcp
    .command("per-person")
    .description("run one process of a local server for all of a person's client sessions")
    .argument("<name>")
    .option("--off", "give each session its own again, which is the default")
    .option(...PROJECT_FLAG)
    .option(...LOCAL_FLAG)
    .action((name: string, flags: ScopeFlags & { off?: true }) =>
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
    .action((id: string, flags: ScopeFlags) =>
      withBackend(async ({ api }) => {
        const request = { param: { ...scopeParam(flags), id }, json: {} };
        report(`Undid change ${id}`, await answerOf(api.scopes[":scope"].history[":id"].revert.$post(request)));
      }),
    );

  mcp
    .command("list")
    .description("connect to every server and show its state and tools; fails unless all connect")
    .option(...PROJECT_FLAG)
    .option(...JSON_FLAG)
    .action((flags: ScopeFlags & { json?: boolean }) =>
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

/** As in Pi, the `--` may be left out: whatever follows the command is the command's, flags too. */
function withCommandSeparator(words: string[], add: Command): string[] {
  let positionals = 0;
  for (let at = 0; at < words.length && words[at] !== "--"; at++) {
    if (add.options.some(({ long, required }) => required && long === words[at])) at++;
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
