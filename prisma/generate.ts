import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";

const cli = createRequire(import.meta.url).resolve("prisma/build/index.js");

execFileSync(
  process.execPath,
  [cli, "generate", "--no-hints", "--schema", join(import.meta.dirname, "schema.prisma")],
  {
    stdio: "inherit",
    // Generating never runs the schema engine, but Prisma downloads one unless this names an executable.
    env: { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: "1" },
  },
);
