// `npm run build` builds the pages, then bundles the backend into dist/. Name `pages` or `backend` to build only that.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build, type Plugin } from "esbuild";
import ts from "typescript";
import manifest from "../package.json" with { type: "json" };

const root = join(import.meta.dirname, "..");
const only = process.argv[2];
/** Start-up needs these, and would spend longer finding their many files than running them. */
const BUNDLED = new Set([
  ...["commander", "diff", "hono", "jsonc-parser", "lru-cache", "p-limit", "porter2", "smol-toml", "zod"],
  ...["@hono/node-server", "@hono/zod-validator", "@opentelemetry/api"],
  ...["@modelcontextprotocol/client", "@modelcontextprotocol/server", "openapi-fetch"],
]);

/** That file runs the compiler, so the bundle gets its result in its place. */
const answerSchemas: Plugin = {
  name: "answer-schemas",
  setup: ({ onLoad }) =>
    onLoad({ filter: /answer-schemas\.ts$/ }, async () => ({
      contents: JSON.stringify((await import("./api/answer-schemas.ts")).default),
      loader: "json",
    })),
};

if (only !== "backend") {
  const next = createRequire(import.meta.url).resolve("next/dist/bin/next");
  execFileSync(process.execPath, [next, "build"], {
    cwd: root,
    stdio: "inherit",
    env: { ...process.env, NEXT_TELEMETRY_DISABLED: "1" },
  });
}

if (only !== "pages") {
  rmSync(join(root, "dist"), { recursive: true, force: true });
  await build({
    absWorkingDir: root,
    // A worker finds its file beside the code that starts it, so all of them land in one folder.
    entryPoints: ["server/cli/toolyard.ts", "server/cli/stdio-main.ts", "server/library.ts", "server/**/*-worker.ts"],
    entryNames: "[name]",
    outdir: "dist",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node24",
    // The SQLite adapter is bundled: installed on its own, it would bring an older better-sqlite3.
    external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }).filter(
      (name) => !BUNDLED.has(name),
    ),
    mainFields: ["module", "main"],
    logLevel: "warning",
    plugins: [answerSchemas],
  });
  writeLibraryTypes();
}

/** The declarations of the library entry and of all that they import, in dist/types. */
function writeLibraryTypes(): void {
  const files = new Set(["library.ts"]);
  for (const file of files) {
    const source = readFileSync(join(root, "server", file), "utf8");
    const { outputText, diagnostics = [] } = ts.transpileDeclaration(source, {
      fileName: file,
      reportDiagnostics: true,
    });
    const [problem] = diagnostics;
    if (problem) throw new Error(`server/${file}: ${ts.flattenDiagnosticMessageText(problem.messageText, " ")}`);
    for (const { fileName } of ts.preProcessFile(outputText).importedFiles) files.add(join(dirname(file), fileName));
    const target = join(root, "dist/types", file.replace(/\.ts$/, ".d.ts"));
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, outputText);
  }
}
