import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectSnippets } from "../../../server/agents/agents.ts";
import { importConfig } from "../../../server/agents/formats/import-config.ts";
import { readSettings } from "../../../server/host/read-settings.ts";
import { interpolate } from "../../../server/domain/values.ts";

const base = "http://[::1]:4747/yard";
const url = `${base}/mcp/projects/shop/servers/files`;
const key = "tyk_a'b\"c $1";
const snippets = connectSnippets(url, key, readSettings()).flatMap(({ client, snippets }) =>
  snippets.map((snippet) => ({ client, ...snippet })),
);

test.each(snippets.filter(({ client }) => client !== "claude-desktop"))(
  "the $language snippet for $client imports back",
  ({ text }) => {
    const { servers, skipped } = importConfig(text);
    expect([servers.map(({ name }) => name), skipped]).toEqual([["toolyard"], []]);
    const { entry } = servers[0]!;
    const resolve = (value = "") => interpolate(value, (name) => name);
    expect([entry.url, resolve(entry.headers?.Authorization)]).toEqual([url, `Bearer ${key}`]);
  },
);

test("no snippet sets a variable in the person's terminal, and another machine is told no path of the host", () => {
  expect(snippets.filter(({ text }) => /\bexport\b/.test(text))).toEqual([]);
  expect(JSON.stringify(connectSnippets("https://yard.example.com/mcp", key, readSettings()))).not.toContain(
    process.execPath,
  );
});

test("the first snippet makes the real Pi write the entry that the second shows", () => {
  const home = mkdtempSync(join(tmpdir(), "toolyard-snippet-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const PATH = [join(import.meta.dirname, "../../../node_modules/.bin"), process.env.PATH].join(delimiter);
  execFileSync("sh", ["-c", snippets[0]!.text], { cwd: home, env: { PATH, HOME: home, PI_CODING_AGENT_DIR: home } });
  expect(JSON.parse(readFileSync(join(home, "mcp.json"), "utf8"))).toEqual(JSON.parse(snippets[1]!.text));
});
