import { join } from "node:path";
import { defineConfig } from "vitest/config";

// Each check sets its own timeout, from its size.
export default defineConfig({
  test: {
    root: join(import.meta.dirname, "../.."),
    include: ["tests/faults/*.check.ts"],
    fileParallelism: false,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000 } },
  },
});
