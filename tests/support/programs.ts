import { delimiter } from "node:path";
import which from "which";

/** A program that some suites need. Without it they are skipped, which is said; under CI=true they fail. */
export function findProgram(command: string, name: string, moreFolders: string[] = []) {
  const found =
    which.sync(command, { path: [...moreFolders, process.env.PATH].join(delimiter), nothrow: true }) ?? undefined;
  if (!found && process.env.CI === "true")
    throw new Error(`${name} is not installed, and CI must run the tests that need it.`);
  if (!found) process.stderr.write(`SKIPPED: ${name} is not installed, so the tests that need it do not run.\n`);
  return found;
}
