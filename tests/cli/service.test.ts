import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { servicePlan } from "../../server/cli/service-plans.ts";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { type Scratch, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { runToolyard } from "../support/toolyard.ts";

const HOSTILE = `/o'b "r" \\n $HOME \${X} %h 100% <a&b> ; é’s`;
const service = {
  words: [`${HOSTILE}/node`, `${HOSTILE}/bin.js`, "serve"],
  environment: { PATH: `${HOSTILE}/bin:/usr/bin` },
  home: `${HOSTILE}/.toolyard`,
  user: { home: HOSTILE, id: 501, name: "R&D\\ann" },
};
const python = (code: string, input: Buffer | string) =>
  JSON.parse(execFileSync("/usr/bin/python3", ["-c", `import json, sys\n${code}`], { input, encoding: "utf8" }));
const hasSystemd = existsSync("/usr/bin/systemd-analyze");

/** A `systemctl` that only notes its arguments stands first on the PATH, so that no real service is touched. */
function withFakeSystemctl(scratch: Scratch, body = "") {
  const [program, calls] = [join(scratch.root, "bin/systemctl"), join(scratch.root, "calls")];
  writeFile(program, `#!/bin/sh\necho "$*" >> '${calls}'\n${body}\n`);
  chmodSync(program, 0o755);
  const PATH = `${join(scratch.root, "bin")}:${scratch.env.PATH}`;
  return {
    PATH,
    unit: join(scratch.home, ".config/systemd/user/toolyard.service"),
    calls: () => readFileSync(calls, "utf8").trim().split("\n"),
    run: (verb: string, env = {}) => runToolyard(scratch, ["service", verb], { env: { PATH, ...env } }),
  };
}

test.skipIf(!hasSystemd && !process.env.CI)("systemd reads the unit's hostile paths as they were given", () => {
  const { root } = freshScratch();
  const unit = join(root, "toolyard.service");
  writeFileSync(unit, servicePlan("linux", service).files[0].text);
  const verify = (env = {}) =>
    spawnSync("/usr/bin/systemd-analyze", ["--user", "verify", unit], {
      env: { HOME: root, XDG_RUNTIME_DIR: root, ...env },
      encoding: "utf8",
    });
  expect(verify()).toMatchObject({ status: 0, stderr: "" });
  const dump = verify({ SYSTEMD_LOG_LEVEL: "debug" }).stdout;
  expect(dump).toContain(`Environment: PATH=${service.environment.PATH}\n`);
  // It prints the words quoted for a shell, and turns $$ into $ only when it runs them.
  const [, line] = /Command Line: (.*)/.exec(dump)!;
  const words = execFileSync("/bin/sh", ["-c", `printf '%s\\n' ${line}`], { encoding: "utf8" });
  expect(words.replaceAll("$$", "$").trim().split("\n").slice(4)).toEqual(service.words);
});

test("a property list parser reads the launchd agent's hostile paths as they were given", () => {
  const { files, start } = servicePlan("darwin", service);
  const read = python("import plistlib\nprint(json.dumps(plistlib.loads(sys.stdin.buffer.read())))", files[0].text);
  expect(read).toMatchObject({
    ProgramArguments: service.words,
    EnvironmentVariables: service.environment,
    RunAtLoad: true,
  });
  expect(start).toEqual([
    ["launchctl", "bootstrap", "gui/501", `${HOSTILE}/Library/LaunchAgents/local.toolyard.plist`],
  ]);
});

test("the Windows task names its script and its user, and the script holds each text as a literal", () => {
  const folder = "C:\\Users\\O'B & é’s $x `y 5%";
  const { files } = servicePlan("win32", {
    ...service,
    words: [`${folder}\\node.exe`, "serve"],
    environment: { Path: `${folder};C:\\Windows` },
    home: folder,
  });
  const read = python(
    'import xml.etree.ElementTree as T\nprint(json.dumps({e.tag.split("}")[1]: e.text for e in T.fromstring(sys.stdin.buffer.read()).iter()}))',
    Buffer.from(files[0].text, files[0].encoding),
  );
  expect(read).toMatchObject({ UserId: "R&D\\ann", ExecutionTimeLimit: "PT0S" });
  expect(read.Arguments.split(" -File ")[1]).toBe(`"${folder}\\service.ps1"`);
  const literal = "C:\\Users\\O''B & é’’s $x `y 5%";
  expect(files[1]!.text).toContain(`$env:Path = '${literal};C:\\Windows'\n& '${literal}\\node.exe' 'serve' `);
  expect(() => servicePlan("win32", { ...service, home: "C:\\%TEMP%" })).toThrow("as a variable");
});

test.each(["linux", "darwin", "win32"] as const)("on %s a line break cannot add a line of its own", (platform) => {
  const environment = { PATH: "/bin\nExecStartPre=/bin/false" };
  expect(() => servicePlan(platform, { ...service, environment })).toThrow("line break");
});

test.runIf(process.platform === "linux")("the installed unit serves on the port of last time", async () => {
  const scratch = freshScratch({ mcpServers: { crm: { ...echoServer(), env: { TOKEN: "${CRM_TOKEN}" } } } });
  const { PATH, unit, calls, run } = withFakeSystemctl(scratch);
  const earlier = await freshToolyard(scratch);
  await earlier.stop();

  const places = { GEMINI_CLI_HOME: "/g", PI_CODING_AGENT_SESSION_DIR: "/p", REQUESTS_CA_BUNDLE: "/c" };
  const installed = await run("install", { CRM_TOKEN: "only-in-the-shell", ...places });
  expect(installed).toMatchObject({ code: 0, stderr: expect.stringContaining("toolyard secret set CRM_TOKEN") });
  expect(calls()).toEqual(["--user daemon-reload", "--user enable toolyard", "--user restart toolyard"]);
  const text = readFileSync(unit, "utf8");
  expect([text.includes("only-in-the-shell"), statSync(unit).mode & 0o777]).toEqual([false, 0o600]);
  expect(await run("status")).toMatchObject({ code: 1, stdout: expect.stringContaining("not running") });

  const quotedIn = (key: string) =>
    text.split("\n").flatMap((line) => (line.startsWith(key) ? line.match(/"(\\.|[^"])*"/g)! : []));
  const [program, ...args] = quotedIn("ExecStart=").map((word) => JSON.parse(word).replaceAll("$$", "$"));
  const env = Object.fromEntries(quotedIn("Environment=").map((pair) => JSON.parse(pair).split(/=(.*)/)));
  expect(env).toMatchObject({ PATH, ...places });
  const child = spawn(program, args, { env: { HOME: scratch.home, ...env } });
  onTestFinished(async () => void (child.kill(), await once(child, "exit")));
  // A log is no place for a sign-in link.
  expect(String(await once(child.stdout, "data"))).toBe(`Toolyard is running at ${earlier.url}\n`);
  expect(await run("status")).toMatchObject({ code: 0, stdout: expect.stringContaining(earlier.url) });

  expect(await run("uninstall")).toMatchObject({ code: 0 });
  expect([calls().at(-1), existsSync(unit)]).toEqual(["--user disable --now toolyard", false]);
});

test.runIf(process.platform === "linux")("where systemd refuses, the error says so and nothing is left", async () => {
  const { unit, run } = withFakeSystemctl(freshScratch(), "echo 'Failed to connect to bus' >&2; exit 1");
  expect(await run("install")).toMatchObject({ code: 1, stderr: expect.stringContaining("Failed to connect to bus") });
  expect(existsSync(unit)).toBe(false);
});
