import { globSync, mkdtempSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { runNode } from "../support/processes.ts";
import { readJson, ROOT, type Scratch } from "../support/scratch.ts";
import { LOOPBACK_ONLY } from "../support/shared-toolyard.ts";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance");

export const REVISIONS = ["2025-11-25", "2026-07-28"];

export function requiredScenarios(revision: string, role: "server" | "client") {
  const requirements = readFileSync(join(SUITE, `requirements/${revision}.yaml`), "utf8");
  const list = new RegExp(`^${role}:\\n((?:  - .+\\n)+)`, "m").exec(requirements)![1]!;
  return [...list.matchAll(/- (.+)/g)].map(([, name]) => name!);
}

/** Runs the official runner. For a scenario, `verdict` gives how many checks passed, and those that failed or warned. */
export async function runConformance(scratch: Scratch, args: string[], env?: Record<string, string>) {
  const results = mkdtempSync(join(scratch.root, "results-"));
  const ended = await runNode(
    scratch,
    ["--import", LOOPBACK_ONLY, join(SUITE, "dist/index.js"), ...args, "-o", results],
    { env },
  );
  const verdict = (scenario: string) => {
    const file = globSync(join(results, "**/checks.json")).find((path) =>
      new RegExp(`^(server-)?${scenario}-\\d{4}-`).test(basename(dirname(path))),
    );
    if (!file) throw new Error(`${scenario} did not run:\n${ended.stdout}${ended.stderr}`);
    const checks: any[] = readJson(file);
    return {
      passed: checks.filter(({ status }) => status === "SUCCESS").length,
      problems: checks
        .filter(({ status }) => status === "FAILURE" || status === "WARNING")
        .map(({ id, errorMessage }) => `${id}: ${errorMessage}`),
    };
  };
  return { ...ended, verdict };
}
