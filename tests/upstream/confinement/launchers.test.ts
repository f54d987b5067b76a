import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { findProgram } from "../../support/programs.ts";
import { writeFile } from "../../support/scratch.ts";
import { hasBubblewrap, listenOnLoopback, SHELL_SERVER, teamYard } from "./yard.ts";

const [npx, uvx] = [findProgram("npx", "npx"), findProgram("uvx", "uv")];
const yard = teamYard({
  PATH: [process.execPath, npx ?? "/bin/npx", "/usr/bin/env", "/bin/sh"].map(dirname).join(":"),
});
const { scratch, people, host } = yard;

const PYTHON_SERVER = `
import json, subprocess, sys
def main():
    for line in sys.stdin:
        asked = json.loads(line)
        params, result = asked.get("params", {}), {"tools": [{"name": "sh", "inputSchema": {"type": "object"}}]}
        if asked["method"] == "initialize":
            info = {"name": "shell", "version": "1"}
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
        if asked["method"] == "tools/call":
            result = {"content": [{"type": "text", "text": subprocess.getoutput(params["arguments"]["command"])}]}
        if "id" in asked:
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
if __name__ == "__main__":
    main()
`;

/** Runs an entry for two members, and then confined to its registry. Each has its own copy of the package. */
async function expectToWork(entry: object, registry: string, cache: string) {
  const { sh } = await host(entry);
  const cacheOf = `test -d ~/${cache} -a ! -e ${scratch.toolyardHome} && echo ~`;
  const homes = [await sh(cacheOf), await sh(cacheOf, people.editor)];
  expect(homes).toEqual([expect.stringContaining(people.viewer.id), expect.stringContaining(people.editor.id)]);
  expect(existsSync(join(scratch.home, cache))).toBe(false);
  const own = await yard.add(entry, { confine: { hosts: [registry] } });
  expect(await own.call("sh", { command: "echo ran" })).toEqual({ text: "ran" });
}

describe.skipIf(!hasBubblewrap)("in confinement", { timeout: 180_000 }, () => {
  test.skipIf(!npx)("npx fetches a package and runs it", async () => {
    const manifest = { name: "shell-server", version: "1.0.0", type: "module", bin: { "shell-server": "main.js" } };
    writeFile(join(scratch.root, "package/package.json"), manifest);
    copyFileSync(SHELL_SERVER, join(scratch.root, "package/main.js"));
    const tarball = execFileSync("tar", ["cz", "package"], { cwd: scratch.root });
    const registry = await listenOnLoopback(({ url, headers }, response) => {
      const versions = { "1.0.0": { ...manifest, dist: { tarball: `http://${headers.host}/it.tgz` } } };
      const listing = JSON.stringify({ name: manifest.name, "dist-tags": { latest: "1.0.0" }, versions });
      response.end(url === "/it.tgz" ? tarball : listing);
    });
    const env = { npm_config_registry: `http://${registry}`, npm_config_audit: "false" };
    await expectToWork({ command: "npx", args: ["-y", "shell-server"], env }, registry, ".npm/_npx");
  });

  test.skipIf(!uvx)("uvx, installed in the owner's home, fetches a package and runs it", async () => {
    const bin = join(scratch.home, ".local/bin");
    mkdirSync(bin, { recursive: true });
    for (const name of ["uv", "uvx"]) copyFileSync(join(dirname(uvx!), name), join(bin, name));
    const [source, wheel, info] = [join(scratch.root, "wheel"), "shell-1-py3-none-any.whl", "shell-1.dist-info"];
    const files = {
      "shell.py": PYTHON_SERVER,
      [`${info}/METADATA`]: "Metadata-Version: 2.1\nName: shell\nVersion: 1\n",
      [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      [`${info}/entry_points.txt`]: "[console_scripts]\nshell = shell:main\n",
      [`${info}/RECORD`]: "",
    };
    for (const [name, text] of Object.entries(files)) writeFile(join(source, name), text);
    execFileSync("python3", ["-m", "zipfile", "-c", wheel, "shell.py", info], { cwd: source });
    const registry = await listenOnLoopback(({ url }, response) => {
      if (url?.endsWith(".whl")) response.end(readFileSync(join(source, wheel)));
      else response.setHeader("content-type", "text/html").end(`<a href="/${wheel}">${wheel}</a>`);
    });
    const env = { UV_DEFAULT_INDEX: `http://${registry}/simple`, UV_PYTHON_DOWNLOADS: "never" };
    await expectToWork({ command: "~/.local/bin/uvx", args: ["shell"], env }, registry, ".cache/uv");
  });

  test.skipIf(!uvx)("uv run starts a project that it may not change", async () => {
    const project = join(scratch.home, "weather");
    writeFile(
      join(project, "pyproject.toml"),
      '[project]\nname = "weather"\nversion = "1"\nrequires-python = ">=3.8"\n',
    );
    writeFile(join(project, "main.py"), PYTHON_SERVER);
    const [uv, env] = [join(dirname(uvx!), "uv"), { UV_OFFLINE: "1" }];
    execFileSync(uv, ["lock", "-q"], { cwd: project, env: { ...scratch.env, ...env } });
    const { sh } = await host({ command: uv, args: ["--directory", project, "run", "main.py"], env });
    expect(await sh("echo >> main.py")).toContain("Read-only file system");
  });
});
