import { availableParallelism } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { shareCompileCache } from "./support/scratch.ts";

shareCompileCache();

export default defineConfig({
  test: {
    root: join(import.meta.dirname, ".."),
    include: ["tests/**/*.test.ts"],
    // Most tests start real processes, which a busy machine makes slow.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 20_000 } },
    // Tests spend much of their time waiting for those processes.
    maxWorkers: availableParallelism() + 2,
  },
});
