import { setTimeout as sleep } from "node:timers/promises";
import { Catalog } from "../../../server/tools/catalog/catalog.ts";
import { namespaceOf, ToolNamer } from "../../../server/domain/tool-names.ts";

const anyObject = { type: "object" };

export function serverWith(name, definitions, more = {}) {
  const names = new ToolNamer().name(
    name,
    definitions.map((definition) => definition.name),
  );
  const tools = definitions.map((definition, index) => ({
    ...names[index],
    server: name,
    definition: { inputSchema: anyObject, ...definition },
    exposure: "codemode",
  }));
  return { name, namespace: namespaceOf(name), listed: true, tools, ...more };
}

/** What the tools of the `shop` server do. */
export const SHOP = {
  echo: async (args) => args,
  add: async ({ a, b }) => ({ content: [{ type: "text", text: String(a + b) }], structuredContent: { sum: a + b } }),
  refuse: async () => ({ content: [{ type: "text", text: "No such order" }], isError: true }),
  explode: async () => Promise.reject(new Error("The till is on fire")),
  slow_echo: async (args, signal) => sleep(args.ms, args, { signal }),
  hang: (_args, signal) => new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason))),
  repeat: async ({ text, times }) => ({ content: [{ type: "text", text: text.repeat(times) }] }),
};

/** An environment with in-process tools, which records what the script did. */
export function createEnvironment({ handlers = SHOP, stored = {}, servers = undefined, ...overrides }: any = {}) {
  const definitions = Object.keys(handlers).map((name) => ({ name, description: `Does ${name}. More about it.` }));
  const catalog = new Catalog(servers ?? [serverWith("shop", definitions, { description: "A small shop" })]);
  const environment = {
    owner: "ann",
    calls: [],
    sleeps: [],
    lookups: [],
    kept: [],
    storesLoaded: [],
    catalog: () => catalog,
    waitForServers: async () => {},
    serverProblem: () => undefined,
    search: async (query, { limit, server }) =>
      environment
        .catalog()
        .tools.filter(
          (tool) =>
            (!server || tool.server === server) && query.split(" ").some((word) => tool.definition.name.includes(word)),
        )
        .slice(0, limit),
    learnedResultType: () => undefined,
    async call(call, signal) {
      environment.calls.push({ ...call, signal });
      const tool = environment.catalog().find(call.name);
      if (!tool) throw new Error(`Unknown tool ${call.name}`);
      return handlers[tool.definition.name](call.args, signal);
    },
    onLookup: (lookup) => environment.lookups.push(lookup),
    onSleep(ms, line) {
      const sleep = { ms, line, woke: false };
      environment.sleeps.push(sleep);
      return () => void (sleep.woke = true);
    },
    onProgress: () => {},
    onClock: () => {},
    mask: String,
    keepFullOutput: async (text) => (environment.kept.push(text), "[Kept]"),
    loadStore: async (name) => (environment.storesLoaded.push(name), stored),
    ...overrides,
  };
  return environment;
}

/** The text after the header. */
export function printed(outcome) {
  return outcome.content
    .slice(1)
    .map((block) => block.text ?? `[${block.mimeType}]`)
    .join("\n");
}
