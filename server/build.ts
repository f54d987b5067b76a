// `npm run build` builds the pages, then bundles the backend into dist/. Name `pages` or `backend` to build only that.
import { execFileSync } from "node:child_process";
import { globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build, type Plugin } from "esbuild";
import ts from "typescript";
import manifest from "../package.json" with { type: "json" };
import { licenceNotices } from "./licence-notices.ts";

const root = join(import.meta.dirname, "..");
const only = process.argv[2];
/**
 * All else is bundled. A library is a dependency only if it reads files of its own or loads through createRequire.
 * Next itself runs only in development.
 */
const EXTERNAL = [...Object.keys(manifest.dependencies), "next"];

/** For `import()` of a CommonJS package esbuild gives `default` alone. This adds the names that Node gives from source. */
const commonJsExports: Plugin = {
  name: "common-js-exports",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[@\w][^:]*$/ }, async ({ kind, importer, path }) => {
      if (kind !== "dynamic-import" || !importer.startsWith(import.meta.dirname) || EXTERNAL.includes(path)) return;
      const { "module.exports": isCommonJs, ...exported } = (await import(path)) as Record<string, unknown>;
      if (!isCommonJs) return;
      const contents = `export { ${Object.keys(exported).join()} } from "${path}";`;
      return { namespace: "common-js", path: `${path}.mjs`, pluginData: contents };
    });
    onLoad({ filter: /./, namespace: "common-js" }, ({ pluginData }) => ({ contents: pluginData, resolveDir: root }));
  },
};

/** That file runs the compiler, so the bundle gets its result in its place. */
const answerSchemas: Plugin = {
  name: "answer-schemas",
  setup: ({ onLoad }) =>
    onLoad({ filter: /answer-schemas\.ts$/ }, async () => ({
      contents: JSON.stringify((await import("./api/answer-schemas.ts")).default),
      loader: "json",
    })),
};

/** zod's namespace holds its messages in every language, which is half of its code. Only English is used. */
const zodInEnglish: Plugin = {
  name: "zod-in-english",
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export { default as en } from "./en.js";' })),
};

/** To import one of these, Node reads every getter on it. Those of `http` load all of `fetch`, which takes 10 ms. */
const builtinsOnDemand: Plugin = {
  name: "builtins-on-demand",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:(http|process)$/ }, ({ kind, path }) =>
      kind === "import-statement" ? { namespace: "builtin", path } : undefined,
    );
    onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("${path}");`,
    }));
  },
};

if (only !== "backend") {
  const next = createRequire(import.meta.url).resolve("next/dist/bin/next");
  execFileSync(process.execPath, [next, "build"], {
    cwd: root,
    stdio: "inherit",
    env: { ...process.env, NEXT_TELEMETRY_DISABLED: "1", NODE_ENV: "production" },
  });
  writeFileSync(join(root, "dist/pages/LICENSES.txt"), licenceNotices(root, await packagesOfPages()));
}

if (only !== "pages") {
  for (const path of globSync("dist/!(pages)", { cwd: root })) rmSync(join(root, path), { recursive: true });
  const { metafile } = await build({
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
    external: EXTERNAL,
    // Bundled CommonJS still asks for Node's own modules, and for its place.
    banner: { js: 'var require = globalThis.process.getBuiltinModule("module").createRequire(import.meta.url);' },
    define: { __filename: "import.meta.filename", __dirname: "import.meta.dirname" },
    metafile: true,
    mainFields: ["module", "main"],
    logLevel: "warning",
    plugins: [answerSchemas, commonJsExports, zodInEnglish, builtinsOnDemand],
  });
  writeLibraryTypes();
  const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  writeFileSync(join(root, "dist/LICENSES.txt"), licenceNotices(root, bundled));
}

/** Next does not tell what it bundled, so esbuild follows the same imports. */
async function packagesOfPages(): Promise<string[]> {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["app/**/page.tsx", "app/layout.tsx"],
    outdir: "unwritten",
    write: false,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    loader: { ".woff2": "empty" },
    metafile: true,
  });
  return Object.keys(metafile.inputs);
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
