// Installs the real agents, then runs their checks where loopback is the only network. Arguments go to Vitest.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT, writeFile } from "../support/scratch.ts";
import { AGENT_PACKAGES, AGENTS_DIR } from "./packages.ts";

/** No network but loopback, and no process that outlives the run. */
const ISOLATED = "bwrap --unshare-net --unshare-pid --die-with-parent --dev-bind / / --proc /proc".split(" ");

function run([program, ...args]: string[], cwd: string, advice = "") {
  const { status, error } = spawnSync(program!, args, {
    cwd,
    stdio: "inherit",
    env: { ...process.env, TEST_BUILD: "1" },
  });
  if (status === 0) return;
  console.error(`${error?.message ?? `${program} exited with ${status}`}. ${advice}`);
  process.exit(1);
}

run([...ISOLATED, "true"], ROOT, "The agents are run only in a network namespace, which takes Linux and bubblewrap.");

const done = join(AGENTS_DIR, `installed-${Object.values(AGENT_PACKAGES).join("-")}`);
if (!existsSync(done)) {
  writeFile(join(AGENTS_DIR, "package.json"), { private: true, dependencies: AGENT_PACKAGES });
  run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"], AGENTS_DIR);
  // These two put their platform's program in place, and try it.
  run([...ISOLATED, "npm", "rebuild", "@anthropic-ai/claude-code", "opencode-ai"], AGENTS_DIR);
  writeFile(done, "");
}

const vitest = [process.execPath, join(ROOT, "node_modules/vitest/vitest.mjs"), "run"];
run(
  [...ISOLATED, ...vitest, "--config", join(import.meta.dirname, "vitest.config.ts"), ...process.argv.slice(2)],
  ROOT,
);
