import { afterAll, expect, test } from "vitest";
import { causeIn, errorIn } from "../../server/upstream/stderr-cause.ts";
import { listen } from "../fixtures/oauth-servers.ts";
import { findProgram } from "../support/programs.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const node = process.execPath;
const [npx, uvx] = [findProgram("npx", "npx"), findProgram("uvx", "uv")];
const python = findProgram("python3", "Python", ["/usr/bin"]);

const emptyRegistry = await listen((_, response) => response.writeHead(404).end("{}"));
afterAll(emptyRegistry.close);
const env = {
  npm_config_registry: emptyRegistry.url,
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
  UV_DEFAULT_INDEX: `${emptyRegistry.url}/simple`,
  UV_NO_CONFIG: "1",
  UV_PYTHON_DOWNLOADS: "never",
};

const DEEP = "Error.stackTraceLimit = 40; (function down(n) { if (!n) throw new TypeError('deep'); down(n - 1) })(40)";
const CHAINED = "try: {}['TOKEN']\nexcept KeyError: raise ValueError('Set TOKEN')";

test.for([
  ["Node, a wrong path", node, ["/wrong/path.js"], /^Error: Cannot find module '\/wrong\/path.js'$/],
  ["Node, a missing package", node, ["--input-type=module", "-e", "import 'nope'"], /Cannot find package 'nope'/],
  ["Node, a long stack", node, ["-e", DEEP], /^TypeError: deep$/],
  ["Node, a thrown string", node, ["-e", "throw 'no licence'"], /^no licence$/],
  ["npx, a wrong package", npx, ["-y", "no-such-server"], /^404 Not Found - GET \S+\/no-such-server/],
  ["uvx, a wrong package", uvx, ["no-such-server"], /^(?:error: )?No solution found.*no-such-server was not found/],
  ["uvx, a wrong flag", uvx, ["--nope"], /^error: unexpected argument '--nope' found$/],
  ["Python, a wrong path", python, ["/wrong/path.py"], /can't open file '\/wrong\/path.py'/],
  ["Python, a missing module", python, ["-c", "import nope"], /^ModuleNotFoundError: No module named 'nope'$/],
  ["Python, one error from another", python, ["-c", CHAINED], /^ValueError: Set TOKEN$/],
] as const)("%s", async ([, command, args, cause], { skip }) => {
  if (!command) skip();
  const server = await yard.add({ command, args, env });
  const { problem } = await yard.toolyard.api.post(`${server.path}/reconnect`, {});
  expect(/before it was ready\. It said: “(.*)”$/.exec(problem.message)?.[1]).toMatch(cause);
});

test("a caller and `mcp list` get the same line, with its secrets masked", async () => {
  const args = ["-e", "throw new Error(`${process.env.API_TOKEN} was refused`)"];
  const server = await yard.add({ command: node, args, env: { API_TOKEN: "a-token-of-some-length" } });
  const said = "It said: “Error: •••••• was refused”";
  expect((await server.call("any")).error.message).toContain(said);
  expect((await yard.toolyard.cli(["mcp", "list"])).stdout).toContain(said);
});

const DENIED = "docker: Error response from daemon: pull access denied for shop, repository does not exist";

test.for([
  [["Unable to find image 'shop:latest' locally", DENIED, "Run 'docker run --help' for more information"], DENIED],
  [
    ["  × No solution found:", "  ╰─▶ Because shop was not found in the", "      package registry"],
    "No solution found: Because shop was not found in the package registry",
  ],
  [["npm ERR! code ETARGET", "npm ERR! notarget No matching version found"], "No matching version found"],
  [["Error: no database", "npm error code 1", "npm error command failed"], "Error: no database"],
  [["  | ExceptionGroup: 1 sub-exception", "    | OSError: port in use", "    +-------"], "OSError: port in use"],
] as const)("the forms of Docker and of other versions: %j", ([lines, cause]) => {
  expect(causeIn(lines)).toBe(cause);
});

test("an ordinary line is not blamed for the end of a server that was running", () => {
  expect(errorIn(["Listening on stdio"])).toBeUndefined();
});
