import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { PROVIDERS, schemaFor } from "./providers.ts";

const cli = createRequire(import.meta.url).resolve("prisma/build/index.js");
const schema = readFileSync(join(import.meta.dirname, "schema.prisma"), "utf8");

for (const provider of PROVIDERS) {
  const file = join(import.meta.dirname, `generating-${provider}.prisma`);
  writeFileSync(file, schemaFor(provider, schema));
  try {
    execFileSync(process.execPath, [cli, "generate", "--no-hints", "--schema", file], {
      stdio: "inherit",
      // Generating never runs the schema engine, but Prisma downloads one unless this names an executable.
      env: { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: "1" },
    });
  } finally {
    rmSync(file);
  }
}
