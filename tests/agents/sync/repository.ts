import { execFileSync } from "node:child_process";
import type { Scratch } from "../../support/scratch.ts";

/** Makes the scratch machine's shop a real repository. The result runs git there, and throws when git refuses. */
export function repositoryIn({ shop, env }: Scratch) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...words: string[]) =>
    execFileSync("git", [...identity, ...words], { cwd: shop, env, encoding: "utf8", stdio: "pipe" }).trim();
  git("init", "--initial-branch=main");
  const commit = () => (git("add", "--all"), git("commit", "--allow-empty", "--message=Work"));
  commit();
  return Object.assign(git, { commit });
}
