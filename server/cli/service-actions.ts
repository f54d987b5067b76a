import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { delimiter, dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { ToolyardError } from "../domain/errors.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import type { Settings } from "../domain/settings.ts";
import { readSettings } from "../host/read-settings.ts";
import { readRunningServer } from "../host/running-server.ts";
import { CERTIFICATES } from "../upstream/safe-environment.ts";
import { activeLogin, ask } from "./backend.ts";
import { servicePlan, type ServicePlan } from "./service-plans.ts";
import { note, print, printJson } from "./terminal.ts";

/** What finds programs, agents' files and the network. The rest of a shell's variables may be anybody's secrets. */
const CARRIED = new RegExp(
  `^(${[
    "PATH|OTEL_\\w+|(HTTPS?|ALL|NO)_PROXY|NODE_USE_ENV_PROXY",
    CERTIFICATES.source,
    "(XDG_CONFIG|XDG_DATA|CODEX|COPILOT|GEMINI_CLI)_HOME|(CLAUDE|CURSOR|OPENCODE)_CONFIG_DIR|PI_CODING_AGENT_SESSION_DIR",
  ].join("|")})$`,
  "i",
);

export async function install(): Promise<void> {
  const settings = readSettings();
  const login = activeLogin(settings);
  if (login)
    throw new ToolyardError("conflict", `This machine is signed in to ${login.url}, and runs no Toolyard of its own.`);
  const plan = planFor(settings);
  const missed = await variablesOnlyInShell();
  if (existsSync(plan.files[0].path)) remove(plan);
  const other = readRunningServer(settings.home);
  for (const { path, text, encoding } of plan.files) {
    mkdirSync(dirname(path), { recursive: true });
    await writeFileAtomic(path, text, { mode: 0o600, encoding });
  }
  for (const [program, ...args] of plan.start) {
    const { status, stderr, error } = spawnSync(program, args, { encoding: "utf8" });
    if (status === 0) continue;
    remove(plan);
    const cause = error?.message ?? stderr.trim();
    throw new ToolyardError(
      "conflict",
      `The service is not installed, since ${[program, ...args].join(" ")} failed: ${cause}`,
    );
  }
  print(`Installed ${plan.files[0].path}. Toolyard now starts when you log in, on port ${settings.port}.`);
  if (other && !other.temporary) note(`Another Toolyard runs as process ${other.pid}. The service needs it stopped.`);
  for (const name of missed)
    note(`A server needs ${name}, which the service does not get from your shell. Run: toolyard secret set ${name}`);
}

export function uninstall(): void {
  const plan = planFor(readSettings());
  if (!existsSync(plan.files[0].path)) return print("The service is not installed.");
  remove(plan);
  print("Toolyard no longer starts when you log in.");
}

export function status({ json }: { json?: boolean }): void {
  const settings = readSettings();
  const { files, log } = planFor(settings);
  const file = files[0].path;
  const installed = existsSync(file);
  const found = readRunningServer(settings.home);
  const running = found && !found.temporary ? { url: found.url, pid: found.pid } : null;
  if (!installed || !running) process.exitCode = 1;
  if (json) return printJson({ installed, file, running });
  print(
    installed ? `The service is installed: ${file}` : "The service is not installed. Run: toolyard service install",
  );
  if (running) print(`Toolyard is running at ${running.url} (process ${running.pid}).`);
  else print(`Toolyard is not running.${installed ? ` See why in: ${log}` : ""}`);
}

function planFor({ home, agentDir, environment, ...settings }: Settings): ServicePlan {
  const own = {
    TOOLYARD_HOME: home,
    PI_CODING_AGENT_DIR: agentDir,
    TOOLYARD_FOLDERS: settings.folders,
    TOOLYARD_HOOKS: settings.hookModules?.join(delimiter),
  };
  const variables = [
    ...Object.entries(environment).filter(([name]) => CARRIED.test(name)),
    ...Object.entries(process.env).filter(([name]) => /^TOOLYARD_(?!KEY$)\w+$/.test(name)),
    ...Object.entries(own),
  ];
  const { uid: id, username } = userInfo();
  const { USERDOMAIN, XDG_CONFIG_HOME: configHome } = environment;
  return servicePlan(process.platform, {
    words: [process.execPath, realpathSync(process.argv[1] as string), "serve", "--service"],
    environment: Object.fromEntries(variables.filter((pair): pair is [string, string] => pair[1] !== undefined)),
    home,
    user: { home: homedir(), configHome, id, name: USERDOMAIN ? `${USERDOMAIN}\\${username}` : username },
  });
}

function remove({ stop, files }: ServicePlan): void {
  for (const [program, ...args] of stop) spawnSync(program, args);
  for (const { path } of files) rmSync(path, { force: true });
}

/** The variables that the person's servers refer to, that this shell exports, and that are not stored as secrets. */
async function variablesOnlyInShell(): Promise<string[]> {
  const { names, needs } = await ask((api) => api.scopes[":scope"].secrets.$get({ param: { scope: OWN_SCOPE } }));
  const needed = new Set(needs.flatMap(({ secrets }) => secrets.map(({ name }) => name)));
  return [...needed].filter(
    (name) => process.env[name] && !names.includes(name) && !/^(HOME|USER)$/.test(name) && !CARRIED.test(name),
  );
}
