import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { freshScratch } from "../support/fresh.ts";
import { runNode } from "../support/processes.ts";
import { writeFile } from "../support/scratch.ts";

test.each(["missing", "refusing"])("with bubblewrap %s, no agent is installed or run", async (state) => {
  const scratch = freshScratch();
  const env = { PATH: join(scratch.root, "bin"), TEST_AGENTS_DIR: join(scratch.root, "agents") };
  if (state === "refusing") {
    writeFile(join(env.PATH, "bwrap"), "#!/bin/sh\nexit 1\n");
    chmodSync(join(env.PATH, "bwrap"), 0o755);
  }
  const { code, stderr } = await runNode(scratch, [join(import.meta.dirname, "run.ts")], { env });
  expect([code, existsSync(env.TEST_AGENTS_DIR)]).toEqual([1, false]);
  expect(stderr).toContain("only in a network namespace");
});
