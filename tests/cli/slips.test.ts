import { expect, test } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { startNode } from "../support/processes.ts";
import { echoServer } from "../support/servers.ts";
import { runToolyard, TOOLYARD_BIN } from "../support/toolyard.ts";

const refusal = (message: string) => ({ code: 1, stderr: expect.stringContaining(message) });

test("a slip in a command fails, and names what to type", async () => {
  const { cli, api } = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }));
  const cases: [string[], string][] = [
    [["mcp", "add", "a", "https://example.com/mcp"], "--url"],
    [["run", "return 1"], "or - to read standard input"],
    [["traces", "--limit", "0"], "1 or more"],
    [["search", "sleep", "--server", "ehco"], '"ehco"'],
    [["secret", "set", "TOKEN"], "no value"],
    [["user", "add", "mate@example.com", "--role", "editor"], "needs --project"],
    [["doctor", "--port", "70000"], "Give a port from 0 to 65535."],
    [["mcp", "undo", "9".repeat(30)], "not in this scope's history"],
  ];
  for (const [words, message] of cases) expect(await cli(words, { input: "" })).toMatchObject(refusal(message));
  expect((await api.get("/people")).people).toHaveLength(1);
  expect(await cli(["search", "pizza", "--server", "echo"])).toMatchObject({ code: 0, stdout: "No tool matches.\n" });
}, 120_000);

test("a header that is typed as for curl is refused, and its value is not repeated", async () => {
  const words = [
    "mcp",
    "add",
    "a",
    "--url",
    "https://example.com/mcp",
    "--header",
    "Authorization: Basic dXNlcjpwdw==",
  ];
  const refused = await runToolyard(freshScratch(), words);
  expect(refused).toMatchObject(refusal("NAME=VALUE"));
  expect(refused.stderr).not.toContain("dXNlcjpwdw");
});

test("a secret that is not UTF-8 is refused, since it would be stored as another value", async () => {
  for (const encoding of ["utf16le", "latin1"] as const) {
    const { child, ended } = startNode(freshScratch(), [TOOLYARD_BIN, "secret", "set", "TOKEN"]);
    child.stdin.end(Buffer.from("\ufeffcafé-pass", encoding));
    expect(await ended).toMatchObject(refusal("UTF-8"));
  }
});

test("in a linked folder, a project's server is changed only with a flag, and the error gives it", async () => {
  const { cli } = await freshToolyard();
  await cli(["mcp", "add", "till", "-l", "--", "absent"]);
  for (const verb of ["pin", "remove"])
    expect(await cli(["mcp", verb, "till"])).toMatchObject(refusal("--project shop"));
  await cli(["mcp", "add", "till", "--", "absent"]);
  expect((await cli(["mcp", "remove", "till"])).code).toBe(0);
  expect((await cli(["mcp", "remove", "till", "--project", "shop"])).code).toBe(0);
}, 120_000);
