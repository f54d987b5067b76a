import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import which from "which";
import { ANY_HOST } from "../../domain/confinement.ts";
import { attempt, ToolyardError } from "../../domain/errors.ts";
import type { Settings } from "../../domain/settings.ts";
import { Proxies } from "../network/proxies.ts";
import { findExecutable, interpreterProblem } from "../executables.ts";
import { contains } from "../folders.ts";
import { ownTurn } from "../own-turn.ts";
import type { Program } from "../process-group.ts";
import { certificateVariables } from "../safe-environment.ts";
import { bubblewrapProblem, inBubblewrap, PROXY_PORT } from "./bubblewrap.ts";
import { HostFilter } from "./host-filter.ts";
import { type HostLayout, hostLayout } from "./host-layout.ts";
import { namedPaths } from "./named-paths.ts";
import { realOf, statOf } from "./paths.ts";
import { codeOf, executableOf, installationOf } from "./program-paths.ts";
import { inSeatbelt, SANDBOX_EXEC } from "./seatbelt.ts";
import { makeRoomFor, storageOf } from "./storage-paths.ts";
import { isWithin, viewOf, whyWithheld, type Wishes } from "./view.ts";

/** Wrappers start these by name, and they are often installed in the owner's home. */
const LAUNCHERS = ["node", "npx", "uv", "uvx"];
/** An entry cannot move these: one person's process would fill a cache that another's runs. */
const CACHE_VARIABLE = /^(npm_config_cache|uv_cache_dir|pip_cache_dir|xdg_cache_home)$/i;

export interface Confinement {
  /** Begins each refusal, as in `Server "shop"`. */
  subject: string;
  /** The variables whose values may name paths. A member must not have chosen any of them. */
  naming: Record<string, string>;
  /** Folders that it works in, if they are fit to be shown. */
  folders: string[];
  /** Folders that an admin gave to this one server. */
  granted: string[];
  /** What an admin lets every confined program read. */
  listed: string[];
  /** Its folders under `foldersRoot`. The first is its `HOME`. */
  own: [home: string, ...others: string[]];
  hosts: readonly string[];
  guardsCode: boolean;
  runMark: Record<string, string>;
  /** Is told of each path and host that is withheld. */
  note(message: string): void;
}

let workingTool: string | undefined;

/** The program that confines others here, or why there is none. */
export async function confiningTool({ environment }: Settings): Promise<{ tool: string } | { problem: string }> {
  if (process.platform === "darwin") return { tool: SANDBOX_EXEC };
  if (process.platform !== "linux") return { problem: "it takes Linux or macOS" };
  const tool = which.sync("bwrap", { path: environment.PATH ?? "", nothrow: true });
  if (!tool) return { problem: "bubblewrap is not installed. Install the system's bubblewrap package" };
  const problem = tool === workingTool ? undefined : await bubblewrapProblem(tool);
  if (problem) return { problem };
  return { tool: (workingTool = tool) };
}

/** The same program, to be run where it sees only what `confinement` gives it. */
export async function confine(program: Program, confinement: Confinement, settings: Settings): Promise<Program> {
  const { subject, hosts, own, note } = confinement;
  const found = await confiningTool(settings);
  if ("problem" in found)
    throw new ToolyardError(
      "server_down",
      `${subject} cannot start: it has to be confined, and this host cannot do that, because ${found.problem}. An admin can also turn confinement off for one server, in its settings.`,
    );
  await ownTurn();
  const layout = hostLayout(settings);
  const view = viewOf(wishesOf(program, confinement, layout, settings), layout);
  const inner = { ...program, cwd: realOf(program.cwd), env: environmentOf(program, own[0]) };
  symlinkIntoHome(confinement);
  const filter = hosts.includes(ANY_HOST) ? undefined : new HostFilter(hosts, new Proxies(settings.environment), note);
  if (process.platform === "linux")
    return inBubblewrap(found.tool, filter ? behindProxy(inner, PROXY_PORT) : inner, view, { ...confinement, filter });
  if (!filter) return inSeatbelt(inner, view);
  const port = await loopbackPort(own[0], filter);
  return inSeatbelt(behindProxy(inner, port), view, port);
}

function wishesOf(
  { command, args, cwd }: Program,
  { subject, naming, folders, granted, listed, own, guardsCode, note }: Confinement,
  layout: HostLayout,
  { environment }: Settings,
): Wishes {
  const path = naming.PATH ?? environment.PATH ?? "";
  const find = (name: string): string | undefined => findExecutable(name, cwd, path);
  const executable = find(command);
  if (!executable)
    throw new ToolyardError(
      "server_down",
      `${subject} cannot start: the program "${command}" was not found, or is not executable. Install it, or give its full path.`,
    );
  const problem = interpreterProblem(executable);
  if (problem) throw new ToolyardError("server_down", `${subject} cannot start: ${problem}`);
  const absent = granted.find((folder) => !statOf(folder));
  if (absent) throw new ToolyardError("server_down", `${subject} cannot start: its folder ${absent} does not exist.`);

  const isShown = (named: string): boolean => {
    const reason = isWithin(own.map(realOf), realOf(named)) ? undefined : whyWithheld(named, layout);
    if (reason) note(`Toolyard keeps ${named} from this server: ${reason}.`);
    return !reason;
  };
  const variables = Object.entries(naming).filter(
    ([name]) => !CACHE_VARIABLE.test(name) && !/^(PATH|HOME|TMPDIR)$/.test(name),
  );
  const named = namedPaths(command, args, variables, cwd);
  const missing = named.missing.filter(({ path }) => !whyWithheld(path, layout));
  for (const { path, isFolder } of missing) makeRoomFor(path, isFolder, layout);
  const data = [...named.data.filter(isShown), ...missing.map(({ path }) => path)];
  const launchers = [...LAUNCHERS, ...(basename(command) === "uvx" ? [join(dirname(executable), "uv")] : [])];
  return {
    named: [
      ...folders.filter((folder) => !layout.isCommon(realOf(folder)) && isShown(folder)),
      ...data.flatMap((it) => storageOf(it, layout, note)),
    ],
    programs: [
      ...layout.searched
        .filter((folder) => !contains(layout.ownersHome, folder) && !layout.isCommon(folder))
        .flatMap((folder) => [folder, ...installationOf(folder, layout)]),
      ...[executable, ...launchers.flatMap((name) => find(name) ?? [])].flatMap((it) => executableOf(it, layout, find)),
      ...named.programs.filter(isShown).flatMap((it) => codeOf(it, layout)),
      ...Object.values(certificateVariables(environment)).filter(isAbsolute),
      ...listed.filter(isShown),
      process.execPath,
    ],
    granted: granted.filter(isShown),
    ...{ own, cwd, guardsCode },
  };
}

function environmentOf({ command, env }: Program, home: string): Record<string, string> {
  const temporary = process.platform === "linux" ? "/tmp" : join(home, "tmp");
  attempt(() => mkdirSync(temporary));
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !CACHE_VARIABLE.test(name))),
    ...{ HOME: home, TMPDIR: temporary },
    // The project that uv runs is read-only.
    ...(basename(command) === "uv" && { UV_PROJECT_ENVIRONMENT: join(home, ".venv") }),
  };
}

/** A listed `~/.npmrc` is of use only where npm looks for it. */
function symlinkIntoHome({ listed, own: [home] }: Confinement): void {
  for (const path of listed)
    if (dirname(path) === homedir()) attempt(() => symlinkSync(path, join(home, basename(path))));
}

function behindProxy(program: Program, port: number): Program {
  const proxy = `http://127.0.0.1:${port}`;
  const kept = Object.entries(program.env).filter(([name]) => !/^(https?|all|no)_proxy$/i.test(name));
  const names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
  const env = Object.fromEntries([...kept, ...names.map((name) => [name, proxy]), ["NODE_USE_ENV_PROXY", "1"]]);
  return { ...program, env };
}

const openPorts = new Map<string, number>();

/** macOS gives a program no network of its own, so each server's filter takes a port of the host's, and keeps it. */
async function loopbackPort(home: string, filter: HostFilter): Promise<number> {
  const key = `${home} ${filter.hosts}`;
  const known = openPorts.get(key);
  if (known) return known;
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  filter.serve(server);
  openPorts.set(key, port);
  return port;
}
