import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { isAbsolute, join } from "node:path";
import which from "which";
import type { ServerSummary } from "../tools/servers/server-reports.ts";
import { answerOf } from "../domain/api-answer.ts";
import { WAIVER_WARNING } from "../domain/confinement.ts";
import { messageOf } from "../domain/errors.ts";
import { secretsInText } from "../domain/secrets.ts";
import type { Settings } from "../domain/settings.ts";
import { damageIn, databaseFile } from "../store/database-file.ts";
import { confiningTool } from "../upstream/confinement/confine.ts";
import { expandHome } from "../upstream/folders.ts";
import { type ApiClient, withBackend } from "./backend.ts";
import { checkAgents } from "./doctor-agents.ts";
import type { Finding } from "./doctor-finding.ts";
import { readRunningServer } from "../host/running-server.ts";
import { readSettings } from "../host/read-settings.ts";

const LAUNCHERS = new Map([
  ["npx", "It comes with Node.js."],
  ["uvx", "It comes with uv: https://docs.astral.sh/uv/"],
]);

export async function runChecks(port?: number): Promise<Finding[]> {
  const settings = readSettings({ port });
  // Before the home folder is opened, which would mend its mode.
  const findings = [await checkPort(settings), ...checkModes(settings)];
  for (const [launcher, advice] of LAUNCHERS) {
    const found = findProgram(launcher, settings.environment.PATH);
    findings.push(
      found
        ? { level: "ok", message: `${launcher} is at ${found}` }
        : { level: "note", message: `${launcher} is not installed, and many servers need it. ${advice}` },
    );
  }
  const confining = await confiningTool(settings);
  const canConfine = "tool" in confining;
  findings.push(
    canConfine
      ? { level: "ok", message: `Servers can be confined, with ${confining.tool}` }
      : { level: "note", message: `Servers cannot be confined on this host, because ${confining.problem}.` },
  );
  if (!settings.databaseUrl && existsSync(databaseFile(settings.home))) {
    const damage = damageIn(settings.home);
    if (damage) return [...findings, { level: "problem", message: damage.message }];
    findings.push({ level: "ok", message: "The database is whole" });
  }
  const servers = await withBackend(({ api }) => checkServers(api, settings, canConfine)).catch(
    (error: unknown): Finding[] => [{ level: "problem", message: messageOf(error) }],
  );
  return [...findings, ...servers, ...(await checkAgents(settings))];
}

function findProgram(command: string, path: string | undefined): string | null {
  return which.sync(expandHome(command), { path: path ?? "", nothrow: true });
}

async function checkPort({ home, host, port }: Settings): Promise<Finding> {
  const running = readRunningServer(home);
  if (running && !running.temporary) return { level: "ok", message: `Toolyard is running at ${running.url}` };
  const probe = createServer().listen(port, host);
  try {
    await once(probe, "listening");
    return { level: "ok", message: `Port ${port} is free` };
  } catch {
    return { level: "problem", message: `Port ${port} is in use by another program. Stop it, or serve with --port.` };
  } finally {
    probe.close();
  }
}

function checkModes({ home, agentDir }: Settings): Finding[] {
  if (process.platform === "win32") return [];
  const config = join(agentDir, "mcp.json");
  const holdsSecret =
    existsSync(config) && secretsInText(readFileSync(config, "utf8").replace(/"[/~][^"]*"/g, "")).length > 0;
  const paths = [
    home,
    join(home, "secret.key"),
    join(home, "toolyard.db"),
    join(agentDir, "mcp-auth.json"),
    ...(holdsSecret ? [config] : []),
  ];
  const open = paths.flatMap((path): Finding[] => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats || !(stats.mode & 0o077)) return [];
    const message = `${path} holds secrets, and others can read it. Run: chmod ${stats.isDirectory() ? 700 : 600} ${path}`;
    return [{ level: "problem", message }];
  });
  return open.length > 0 ? open : [{ level: "ok", message: "Files with secrets are private" }];
}

async function checkServers(api: ApiClient, settings: Settings, canConfine: boolean): Promise<Finding[]> {
  const problems = new Set<string>();
  const notes: Finding[] = [];
  for (const { slug } of (await answerOf(api.scopes.$get())).scopes) {
    const param = { scope: slug };
    const listed = await answerOf(api.scopes[":scope"].servers.$get({ param }));
    const { needs } = await answerOf(api.scopes[":scope"].secrets.$get({ param }));
    const servers = listed.servers as ServerSummary[];
    for (const problem of listed.problems) problems.add(problem);
    for (const problem of servers.flatMap((server) => programProblems(server, settings))) problems.add(problem);
    for (const { name, definedIn, transport, state, options } of servers) {
      if (definedIn !== slug || transport !== "stdio" || state === "disabled") continue;
      if (options.runsOn === "host" && options.confine === false)
        notes.push({
          level: "note",
          message: `Server "${name}" in ${slug} has its confinement waived. ${WAIVER_WARNING}`,
        });
      else if (!canConfine && (options.confine || options.runsOn === "host"))
        problems.add(`Server "${name}" does not start where it has to be confined, since this host cannot do that.`);
    }
    for (const { server, secrets } of needs.filter(({ enabled }) => enabled)) {
      for (const { name, state } of secrets) {
        if (state === "missing")
          problems.add(
            `Server "${server}" needs ${name}, which is unset or empty. Export it before starting Toolyard, or run: toolyard secret set ${name}`,
          );
        if (state === "withheld")
          problems.add(`Server "${server}" needs ${name}, which has not been granted to it. Review it under Secrets.`);
      }
    }
  }
  if (problems.size === 0)
    return [...notes, { level: "ok", message: "Every enabled server has its program and its variables" }];
  return [...notes, ...[...problems].map((message): Finding => ({ level: "problem", message }))];
}

function programProblems(
  { name, state, entry: { command, cwd, env } }: ServerSummary,
  { environment }: Settings,
): string[] {
  if (command === undefined || state === "disabled") return [];
  if (cwd !== undefined && isAbsolute(expandHome(cwd)) && !existsSync(expandHome(cwd)))
    return [`Server "${name}" runs in ${cwd}, which does not exist.`];
  // A relative path depends on the client's folder, and a PATH of its own may hold references.
  const cannotTell = (/[/\\]/.test(command) && !isAbsolute(expandHome(command))) || env?.PATH !== undefined;
  if (cannotTell || findProgram(command, environment.PATH)) return [];
  return [
    `Server "${name}" needs ${command}, which was not found. ${LAUNCHERS.get(command) ?? "Install it, or give its full path."}`,
  ];
}
