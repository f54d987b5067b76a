// npm run bench [-- scripts pi gateway stdio openapi large search scale traces pages features] [--suite FOLDER]. It needs Linux, a build, and an idle machine.
import { cpus, loadavg, totalmem } from "node:os";
import { parseArgs } from "node:util";

process.env.TEST_BUILD = "1";
const { values, positionals } = parseArgs({ allowPositionals: true, options: { suite: { type: "string" } } });

const benchmarks: Record<string, () => Promise<void>> = {
  scripts: async () => (await import("./scripts.ts")).benchScripts(),
  pi: async () => (await import("./scripts-in-pi.ts")).benchScriptsInPi(),
  gateway: async () => (await import("./gateway.ts")).benchGateway(),
  openapi: async () => (await import("./rest-apis.ts")).benchRestApis(),
  stdio: async () => (await import("./stdio.ts")).benchStdio(),
  large: async () => (await import("./large-results.ts")).benchLargeResults(),
  search: async () => (await import("./search-speed.ts")).benchSearch(values.suite),
  scale: async () => (await import("./scale.ts")).benchScale(),
  traces: async () => (await import("./trace-filters.ts")).benchTraceFilters(),
  pages: async () => (await import("./pages.ts")).benchPages(),
  features: async () => (await import("./features/features.ts")).benchFeatures(),
};

const unknown = positionals.find((name) => !Object.hasOwn(benchmarks, name));
if (unknown)
  throw new Error(`There is no benchmark called ${unknown}. Choose from: ${Object.keys(benchmarks).join(", ")}`);
console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}, load ${loadavg()[0]}`,
);
for (const name of positionals.length > 0 ? positionals : Object.keys(benchmarks)) await benchmarks[name]();
