import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";

const ENTRY = "server/cli/toolyard.ts";

test("before it knows which command to run, the program loads only the libraries that all of them need", async () => {
  const { metafile } = await build({
    absWorkingDir: join(import.meta.dirname, "../.."),
    entryPoints: [ENTRY],
    bundle: true,
    write: false,
    metafile: true,
    format: "esm",
    platform: "node",
    packages: "external",
  });
  const loaded = new Set([ENTRY]);
  for (const file of loaded)
    for (const { kind, path } of metafile.inputs[file]?.imports ?? [])
      if (kind === "import-statement") loaded.add(path);
  const libraries = [...loaded].filter((path) => !metafile.inputs[path] && !/^(node:|\.)/.test(path));
  expect(libraries.sort()).toEqual(["better-sqlite3", "commander", "hono/client"]);
});
