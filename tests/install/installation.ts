import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { personsEnvironment } from "../../server/host/read-settings.ts";
import { freePort } from "../support/processes.ts";
import { readJson, type Scratch, writeFile } from "../support/scratch.ts";
import { apiClient } from "../support/toolyard.ts";

/** With the machine's own Node first on the path, not the one that this checkout installed. */
export const shell = personsEnvironment(process.env);

export const run = (command: string, args: string[], cwd: string, env: Record<string, string> = shell) =>
  promisify(execFile)(command, args, { cwd, env, maxBuffer: Infinity });

/** Installs Toolyard in a folder of the scratch machine, where no package of this checkout can be found. */
export async function install(scratch: Scratch, source: string) {
  const folder = join(scratch.root, "installed");
  writeFile(join(folder, "package.json"), { private: true });
  await run("npm", ["install", "--no-audit", source], folder);
  const program = join(folder, "node_modules/.bin/toolyard");
  const env = { ...scratch.env, PATH: shell.PATH };
  return {
    folder,
    cli: async (words: string[], more = {}) => (await run(program, words, scratch.shop, { ...env, ...more })).stdout,
    serve: (more = {}) => serve([program], scratch.root, { ...env, ...more }),
  };
}

/** Starts Toolyard by any command that takes `--port`. */
export async function serve([command, ...args]: string[], cwd: string, env: Record<string, string>) {
  const port = String(await freePort());
  const child = spawn(command, [...args, "--port", port], { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "exit");
  let printed = "";
  await new Promise((resolve, reject) => {
    child.stdout.on("data", (text) => (printed += text).includes("/signin#") && resolve(printed));
    void ended.then(() => reject(new Error(`It ended, and had printed: ${printed}`)));
  });
  const { url, token, pid } = readJson(join(env.TOOLYARD_HOME, "server.json"));
  const signInUrl = /http\S+\/signin#\S+/.exec(printed)![0];
  return { url, token, pid, signInUrl, api: apiClient(url, token), stop: () => (child.kill(), ended) };
}
