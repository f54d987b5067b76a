import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
// Pi's own codemode tool: its CodemodeSandbox, with its options line, lookups and result layout.
import { executeCodemode } from "../../../node_modules/@earendil-works/pi-coding-agent/dist/extensions/codemode/execute.js";
import { ScriptRunner } from "../../../server/tools/codemode/script-runner.ts";
import { AGREED, FORGIVEN } from "./differential-scripts.ts";
import { createEnvironment, printed, SHOP } from "./script-environment.ts";

const STORED = { cursor: 7, user: { name: "Ada" } };
const runner = new ScriptRunner();
const scratch = mkdtempSync(join(tmpdir(), "toolyard-differential-"));

// Pi saves images and long output in the temporary folder.
beforeAll(() => void vi.stubEnv("TMPDIR", scratch));
afterAll(async () => {
  vi.unstubAllEnvs();
  rmSync(scratch, { recursive: true });
  await runner.sandbox.close();
});

/** Leaves out what differs by design: timing, where files are kept, stack frames, and an error's wording. */
function comparable(content) {
  return content
    .map((block) => block.text ?? `<${block.mimeType} ${block.data}>`)
    .join("\n")
    .replace(/Wall time [\d.]+/, "Wall time")
    .replace(/\[Image saved to .*\]\n/g, "")
    .replace(/\[(Full output: .*|Kept)\]/, "[Kept]")
    .replace(/\n {4}at .*/g, "")
    .replace(/(Script error:\n[\w ]+)[^]*/, "$1");
}

async function runOnPi(code) {
  const calls = [];
  const changes = {};
  const context = {
    tools: Object.keys(SHOP).map((name) => ({
      name: `mcp__shop__${name}`,
      description: `Does ${name}. More about it.`,
      parameters: { type: "object" },
      outputSchema: {},
    })),
    async executeTool(name, args, { signal }) {
      calls.push([name, args]);
      const outcome = await SHOP[name.replace("mcp__shop__", "")](args, signal).then(
        (value) => ({ result: { content: [], structuredContent: value } }),
        (error) => ({ isError: true, result: { content: [{ type: "text", text: error.message }] } }),
      );
      return { toolCall: { id: "call" }, ...outcome };
    },
    sessionManager: {
      getBranch: () => [{ type: "custom", customType: "codemode-store", data: { set: STORED, delete: [] } }],
    },
  };
  const result = await executeCodemode("script", { code }, undefined, undefined, context, {
    getToolNamespace: () => ({ name: "mcp__shop", aliases: ["shop"], description: "A small shop" }),
    appendEntry(_type, { set, delete: deleted }) {
      for (const key of Object.keys(set)) changes[key] = JSON.stringify(set[key]);
      for (const key of deleted) changes[key] = null;
    },
  }).catch(() => undefined);
  return { failed: !result || result.isError === true, shown: result && comparable(result.content), calls, changes };
}

async function runOnToolyard(code) {
  const stored = Object.fromEntries(Object.entries(STORED).map(([key, value]) => [key, JSON.stringify(value)]));
  const environment = createEnvironment({ stored });
  const outcome = await runner.run(code, environment);
  const calls = environment.calls.flatMap(({ name, args }) => {
    const tool = environment.catalog().find(name);
    return tool ? [[tool.scriptName, args]] : [];
  });
  const seen = {
    failed: !!outcome.failure,
    shown: comparable(outcome.content),
    calls,
    changes: { ...outcome.stored?.changes },
  };
  return { outcome, seen };
}

describe("Pi and Toolyard agree on", () => {
  test.each(Object.entries(AGREED))("%s", async (_name, code) => {
    const [pi, { seen }] = await Promise.all([runOnPi(code), runOnToolyard(code)]);
    // Pi refuses a bad options line by throwing, so there is no layout to compare.
    expect(seen).toEqual({ ...pi, shown: pi.shown ?? seen.shown });
  });
});

describe("Toolyard differs, as docs/scripts.md says, on", () => {
  test.each(Object.entries(FORGIVEN))("%s", async (_name, [code, expected]) => {
    const [pi, { seen, outcome }] = await Promise.all([runOnPi(code), runOnToolyard(code)]);
    expect(printed(outcome)).toContain(expected);
    expect(seen.shown).not.toEqual(pi.shown);
  });
});
