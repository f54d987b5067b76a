import { execFile } from "node:child_process";
import { closeSync, openSync, readlinkSync } from "node:fs";
import type { Server } from "node:net";
import type { Readable, Writable } from "node:stream";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { attempt, ToolyardError } from "../../domain/errors.ts";
import type { Enclosure, Program } from "../process-group.ts";
import type { HostFilter } from "./host-filter.ts";
import type { View } from "./view.ts";

/** In a network of the program's own, any port is free. */
export const PROXY_PORT = 3128;
const [OPTIONS_FD, INFO_FD, CHANNEL_FD, FIRST_MOUNT_FD] = [3, 4, 5, 6];
const O_PATH = 0o10000000;
const ISOLATION = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"];
/** Runs before the program does. It opens the only port of the inner network, and hands it out to Toolyard. */
const OPEN_PROXY_PORT = `const port = net.createServer().listen(${PROXY_PORT}, "127.0.0.1", () => process.send("", port, () => process.exit()))`;
const WITH_PROXY_PORT = `/usr/bin/env -i NODE_CHANNEL_FD=${CHANNEL_FD} "$0" -e '${OPEN_PROXY_PORT}' </dev/null && exec "$@" ${CHANNEL_FD}>&-`;

/** Why this bubblewrap cannot confine a program here. */
export async function bubblewrapProblem(bwrap: string): Promise<string | undefined> {
  const run = (...args: string[]): Promise<{ stdout: string }> =>
    promisify(execFile)(bwrap, args, { env: {} as never });
  try {
    if (!(await run("--help")).stdout.includes("--bind-fd")) return "its bubblewrap is too old. Install 0.10 or later";
    await run(...ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":");
    return undefined;
  } catch (error) {
    const said = (error as { stderr?: string }).stderr?.trim() || String(error);
    return `bubblewrap may not make namespaces (${said}). See "Where it is available" in docs/confinement.md`;
  }
}

/** Without `filter` the program shares the host's network. */
export function inBubblewrap(
  bwrap: string,
  { command, args, cwd, env }: Program,
  view: View,
  { filter, runMark }: { filter?: HostFilter; runMark: Record<string, string> },
): Program {
  const frames = view.frames.filter((path) => path !== "/" && path !== "/tmp");
  const layers = [
    ...frames.map((path) => ({ path, words: ["--tmpfs", path] })),
    ...view.mounts.map(({ path, writable }, index) => ({
      path,
      words: [writable ? "--bind-fd" : "--ro-bind-fd", String(FIRST_MOUNT_FD + index), path],
    })),
  ].sort((a, b) => a.path.length - b.path.length);
  // They go through a pipe: a command line is public, and a variable such as LD_PRELOAD must not reach bwrap itself.
  const options = [
    ...[...ISOLATION, ...(filter ? [] : ["--share-net"]), "--info-fd", String(INFO_FD)],
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
    ...layers.flatMap(({ words }) => words),
    ...view.symlinks.flatMap(({ path, target }) => ["--symlink", target, path]),
    ...[...frames, "/"].flatMap((path) => ["--remount-ro", path]),
    ...["--chdir", cwd, "--clearenv", ...Object.entries(env).flatMap((pair) => ["--setenv", ...pair])],
  ];
  if (options.some((word) => word.includes("\0")))
    throw new ToolyardError("server_down", "A variable of a confined program cannot hold a null character.");

  const enclose = (): Enclosure => {
    const descriptors = openMounts(view);
    return {
      stdio: ["pipe", "pipe", filter ? "ipc" : "ignore", ...descriptors],
      async attach(child) {
        for (const descriptor of descriptors) closeSync(descriptor);
        if (child?.pid === undefined) return undefined;
        const exited = new Promise((resolve) => child.once("exit", resolve));
        child.once("message", (_, port) => {
          const close = filter?.serve(port as Server);
          void exited.then(close);
          if (child.connected) child.disconnect();
        });
        (child.stdio[OPTIONS_FD] as Writable).on("error", () => {}).end(options.map((word) => `${word}\0`).join(""));
        const info = await json(child.stdio[INFO_FD] as Readable).catch(() => undefined);
        return (info as { "child-pid": number } | undefined)?.["child-pid"];
      },
    };
  };
  const starter = filter ? ["/bin/sh", "-c", WITH_PROXY_PORT, process.execPath] : [];
  return {
    command: bwrap,
    args: ["--args", String(OPTIONS_FD), "--", ...starter, command, ...args],
    cwd: "/",
    env: runMark,
    enclose,
  };
}

/** A running server could swap a checked folder for a link before bwrap looks at it. It cannot swap an open one. */
function openMounts({ mounts }: View): number[] {
  const descriptors: number[] = [];
  for (const { path } of mounts) {
    // One that is gone gets the same refusal.
    const opened = attempt(() => openSync(path, O_PATH));
    if (opened !== undefined) descriptors.push(opened);
    if (attempt(() => readlinkSync(`/proc/self/fd/${opened}`)) === path) continue;
    for (const descriptor of descriptors) closeSync(descriptor);
    throw new ToolyardError("server_down", `${path} changed while a confined program was starting. Try again.`);
  }
  return descriptors;
}
