import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { IMPORT_MAX_CHARS, importConfig } from "../../../server/agents/formats/import-config.ts";
import { entryProblems, serverNameProblem } from "../../../server/domain/entry-rules.ts";
import { ToolyardError } from "../../../server/domain/errors.ts";
import { typingSlips } from "../../../server/domain/typing-slips.ts";
import { commandOf, interpolate } from "../../../server/domain/values.ts";

const CASES = join(import.meta.dirname, "../../fixtures/configs");
const read = (file: string) => readFileSync(join(CASES, file), "utf8");
const inputs = readdirSync(CASES).filter((file) => !file.includes(".expected."));
const entries = (text: string, options = {}) =>
  Object.fromEntries(importConfig(text, options).servers.map(({ name, entry }) => [name, entry]));
const file = (entry: object, rest = {}) => JSON.stringify({ mcpServers: { a: entry }, ...rest });
const only = (text: string, options = {}) => importConfig(text, options).servers[0]!;
const refusal = (code: string, message: RegExp) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });

describe.each(inputs)("%s", (input) => {
  const expected = JSON.parse(read(input.replace(/\.\w+$/, ".expected.json"))).mcpServers;
  const text = read(input).replace("\uFEFF", "").replaceAll("\r", "");
  test.each([
    ["as it is", read(input)],
    ["with a BOM and CRLF", `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["in a README", `# Set-up\n\nIt's easy:\n\n\`\`\`sh\nnpm install x\n\`\`\`\n\n\`\`\`json\n${text}\n\`\`\`\nDone.`],
    ["indented with non-breaking spaces", text.replace(/^ +/gm, (indent) => "\u00a0".repeat(indent.length))],
    ["with curly quotes", text.replace(/"([^"\\\n]*)"(?=[\s,:\]}])(?<!\\".*)/g, "“$1”")],
  ])("%s", (_, variant) => expect(entries(variant)).toEqual(expected));
});

describe("fragments", () => {
  test.each([
    '"mcpServers": { "a": { "command": "x" } }',
    '"mcpServers": { "a": { "command": "x" } }\n}',
    '// mine\n"a": { "command": "x" },',
    '{ "a": { "command": "x" } },',
    'Add this to your settings:\n{ "mcpServers": { "a": { "command": "x" } } }\nThen restart "the app".',
    'Add this: { "mcpServers": { "a": { "command": "x" } } }',
    '{ "mcpServers": {\n ...,\n "a": { "command": "x" }\n ...\n} }',
    '{ "name": "a", "type": " STDIO ", "command": "x" }',
    '{ "mcp": { "servers": { "a": { "command": "x" } } } }',
    '{ "customizations": { "vscode": { "mcp": { "servers": { "a": { "command": "x" } } } } } }',
    '{ "tools": [{ "name": "a", "type": " STDIO ", "command": "x" }] }',
    '{ "mcpServers": { "a": { "transport": { "type": "stdio", "command": "x" } } } }',
    '{ "context_servers": { "a": { "command": { "path": "x", "args": [] }, "settings": {} } } }',
    '```json\n{ "a": { "command": "x" } }\n```\nor\n```toml\n[mcp_servers.a]\ncommand = "x"\n```',
  ])("%s", (text) => expect(entries(text)).toEqual({ a: { command: "x" } }));

  test("a code block in Codex's instructions does not make its file a README", () => {
    const text = 'developer_instructions = """\n```sh\nnpx vitest run\n```\n"""\n[mcp_servers.a]\ncommand = "x"';
    expect(entries(text)).toEqual({ a: { command: "x" } });
  });

  test("a lone entry is named after what it runs", () => {
    expect(only('"command": "uvx",\n"args": ["mcp-server-time"]')).toMatchObject({ name: "time", originalName: "" });
  });

  test("a broken code block is reported by its line, and the others are kept", () => {
    const result = importConfig('```\n{ "a": { "command": "x" } }\n```\n```\n{ "b": { "command" "x" } }\n```');
    expect(result.servers).toHaveLength(1);
    expect(result.warnings).toEqual([expect.stringContaining("Line 5")]);
  });
});

describe("names", () => {
  test("repeated and clashing names keep every server", () => {
    const text =
      '{"mcpServers":{"a":{"command":"1"},"a":{"command":"2"},"a-2":{"command":"3"}},"mcpServers":{"a_2":{"command":"4"}}}';
    expect(importConfig(text).servers.map(({ name, entry }) => `${name}=${entry.command}`)).toEqual([
      "a=1",
      "a-3=2",
      "a-2=3",
      "a_2-2=4",
    ]);
  });

  test.each(["__proto__", "constructor", "url", "command", "servers"])("%s is a name like any other", (name) => {
    const server = only(`{"mcpServers":{"${name}":{"command":"x","env":{"${name}":"v"}}}}`);
    expect(server.name).toBe(name);
    expect(Object.entries(server.entry.env!)).toEqual([[name, "v"]]);
  });

  test("accents are dropped, and a name with nothing usable is derived", () => {
    expect(Object.keys(entries('{"Café (EU)":{"command":"x"},"天气":{"command":"weather-mcp"}}'))).toEqual([
      "Cafe-EU",
      "weather",
    ]);
  });
});

describe("values", () => {
  test.each([
    ["!rm -rf x", "$!rm -rf x"],
    ["pa$word", "pa$$word"],
    ["pa$$word", "pa$$$$word"],
    ["$USD", "$$USD"],
    ["Bearer $API_TOKEN", "Bearer ${API_TOKEN}"],
    ["${input:api-key}", "${API_KEY}"],
    ["${LEVEL:-info}", "info"],
    ["${workspaceFolder}/db", "./db"],
    ["${file:~/key}", "$${file:~/key}"],
  ])("%s is ambiguous, so it becomes %s with a warning", (written, value) => {
    const { entry, warnings } = only(file({ command: "x", env: { V: written } }));
    expect(entry.env).toEqual({ V: value });
    expect(warnings).toContainEqual(expect.stringContaining("env.V"));
  });

  test("numbers keep their digits", () => {
    expect(only('{"command":"x","args":[1.10],"env":{"ID":1234567890123456789}}').entry).toMatchObject({
      args: ["1.10"],
      env: { ID: "1234567890123456789" },
    });
  });

  test("Pi's entries are kept whole when the text or the caller says that it is Pi's", () => {
    const entry = { command: "x", env: { A: "!pass show a", B: "$$1 $HOME" }, timeout: 1200, args: [], note: 1 };
    expect(only(file(entry), { from: "pi" }).entry).toEqual(entry);
    expect(only(file(entry, { autoEnableCodemode: true })).entry).toEqual(entry);
    const marked = only(file({ ...entry, exposure: "direct" }));
    expect(marked.entry).toEqual({ ...entry, exposure: "direct" });
    expect(marked.warnings).toEqual([expect.stringMatching(/env.A.*shell command/)]);
  });

  test("another client's fields outweigh a mark of Pi", () => {
    const { entry } = only(file({ command: "x", env: { A: "!id" }, exposure: "hidden", disabled: true }));
    expect(entry).toEqual({ command: "x", env: { A: "$!id" }, exposure: "hidden", enabled: false });
  });

  test("any literal value reaches the server unchanged", async () => {
    const awkward = fc.string({ unit: fc.constantFrom(..."$!{}%\\\"'aZ_ :-é“") });
    await fc.assert(
      fc.property(awkward, (value) => {
        const stored = only(`[mcp_servers.a]\ncommand="x"\nenv.V=${JSON.stringify(value)}`).entry.env!.V!;
        expect(commandOf(stored)).toBeUndefined();
        expect(interpolate(stored, () => "filled")).toBe(value);
        expect(commandOf(only(file({ command: "x", env: { V: value } })).entry.env!.V!)).toBeUndefined();
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});

describe("settings", () => {
  test.each([
    ["/opt/My Tools/server", { command: "/opt/My Tools/server" }],
    ["C:\\Users\\a\\OneDrive - Acme\\x.exe", { command: "C:\\Users\\a\\OneDrive - Acme\\x.exe" }],
    ["/usr/bin/node /srv/a.js", { command: "/usr/bin/node", args: ["/srv/a.js"] }],
    ["/usr/bin/node a.js", { command: "/usr/bin/node", args: ["a.js"] }],
    ["C:\\Program Files\\node.exe D:\\a.js", { command: "C:\\Program Files\\node.exe", args: ["D:\\a.js"] }],
    ['"C:\\Program Files\\node.exe"', { command: "C:\\Program Files\\node.exe" }],
  ])("the command %s", (command, entry) => expect(only(file({ command })).entry).toEqual(entry));

  test("switches and tool rules outside the entry apply", () => {
    expect(only(file({ command: "x" }, { mcp: { excluded: ["a"] } })).entry.enabled).toBe(false);
    const openCode = {
      mcp: { a: { type: "local", command: ["x"] } },
      tools: { "a*": false, a_read: true, bash: false },
    };
    expect(Object.entries(only(JSON.stringify(openCode)).entry.toolExposure!)).toEqual([
      ["read", "codemode"],
      ["*", "hidden"],
    ]);
    const home = { projects: { "/srv/shop": { mcpServers: { a: { command: "x" } }, disabledMcpServers: ["a"] } } };
    expect(only(JSON.stringify(home))).toMatchObject({
      entry: { enabled: false },
      warnings: [expect.stringContaining("/srv/shop")],
    });
  });

  test.each([{ tools: { exclude: ["mcp_a_drop"] } }, { excludeTools: ["drop"] }])(
    "%j marks Gemini CLI's file",
    (rest) => expect(only(file({ command: "x" }, rest)).entry.toolExposure).toEqual({ drop: "hidden" }),
  );

  test.each([
    { command: "sh", args: ["-c", "cd $HOME && serve"] },
    { command: "ssh", args: ["-i", "~/.ssh/key", "box", "serve"] },
  ])("%j gets no warning", (entry) => expect(only(file(entry))).toMatchObject({ entry, warnings: [] }));

  test("a denied tool stays hidden when it is also allowed", () => {
    expect(only(file({ command: "x", includeTools: ["a", "b"], excludeTools: ["b"] })).entry.toolExposure).toEqual({
      a: "codemode",
      b: "hidden",
    });
  });

  test("OAuth settings are converted", () => {
    const { entry } = only(
      file({ url: "https://a.example", auth: { CLIENT_ID: "i", CLIENT_SECRET: "${env:S}", scopes: ["r", "w"] } }),
    );
    expect(entry.oauth).toEqual({ clientId: "i", clientSecret: "${S}", scope: "r w" });
  });

  test.each([
    [{ envFile: ".env" }, /envFile was left out/],
    [{ args: ["--key", "${env:KEY}"] }, /args holds a variable/],
    [{ args: ["C:\new\tools"] }, /backslashes/],
    [{ env: { KEY: "<your-key>" } }, /placeholder/],
    [{ args: ["a\u00a0b"] }, /non-breaking/],
    [{ command: "/opt/x serve" }, /one path/],
    [{ timeout: 5000 }, /milliseconds/],
  ])("%j gets a warning", (fields, warning) => {
    expect(only(file({ command: "x", ...fields })).warnings).toEqual([expect.stringMatching(warning)]);
  });

  test("bad entries are skipped alone, each with its reason", () => {
    const mcpServers = {
      a: null,
      b: {},
      c: { url: "https://${env:H}/mcp" },
      d: { type: "ws", url: "wss://x" },
      e: { command: "x", args: [{}] },
      ok: { command: "x" },
    };
    const { servers, skipped } = importConfig(JSON.stringify({ mcpServers }));
    expect(servers.map(({ name }) => name)).toEqual(["ok"]);
    expect(skipped.map(({ reason }) => reason)).toEqual(
      [/object/, /no command/, /Variables/, /stdio, HTTP/, /args/].map((cause) => expect.stringMatching(cause)),
    );
  });
});

describe("commands", () => {
  const local = { command: "npx", args: ["-y", "pkg"], env: { A: "1" } };
  test.each([
    "claude mcp add a -e A=1 -- npx -y pkg",
    "$ claude mcp add --env=A=1 --scope user a \\\n  -- npx -y pkg # done",
    "C:\\Users\\me> claude mcp add a ^\r\n -e A=1 -- npx -y pkg",
    "PS C:\\> codex mcp add a `\n --env A=1 -- npx -y pkg",
    "cd x && pi mcp add a -l --env A=1 npx -y pkg",
    "\u001b[32mclaude mcp add a -e A=1 -- npx -y pkg\u001b[0m",
    "gemini mcp add --trust a npx -y pkg -e A=1",
    `claude mcp add-json a '{\n"command":"npx","args":["-y","pkg"],"env":{"A":1}\n}' -s user`,
    "Here's how:\nclaude mcp add a –env “A=1” -- npx -y pkg\nThat's all.",
  ])("%s", (text) => expect(entries(text)).toEqual({ a: local }));

  test("quoting decides what is a variable", () => {
    expect(only(`codex mcp add a --env A="$KEY" --env 'B=$KEY' --env 'C=!x' -- x`).entry.env).toEqual({
      A: "${KEY}",
      B: "$$KEY",
      C: "$!x",
    });
    expect(only(`pi mcp add a --env 'A=$KEY' --env 'B=!pass x' -- x`).entry.env).toEqual({ A: "$KEY", B: "!pass x" });
    expect(only("claude mcp add a -e A=$(gh auth token) B=2 -- x").entry.env).toEqual({
      A: "$$(gh auth token)",
      B: "2",
    });
  });

  test("one bad line does not lose the others", () => {
    const { servers, skipped } = importConfig(
      "pi mcp add a -- x\npi mcp add b --what x\npi mcp add c -- 'x\npi mcp add d -- y",
    );
    expect(servers.map(({ name }) => name)).toEqual(["a", "d"]);
    expect(skipped.map(({ name }) => name)).toEqual(["Line 2", "Line 3"]);
  });

  test.each([
    [
      "FOO=1 npx -y @scope/server-x /dir",
      "x",
      { command: "npx", args: ["-y", "@scope/server-x", "/dir"], env: { FOO: "1" } },
    ],
    ["npx @playwright/mcp@latest", "playwright", { command: "npx" }],
    ["docker run -i -e TOKEN ghcr.io/acme/github-mcp-server:1", "github", { command: "docker" }],
    ["node C:\\mcp\\stock\\dist\\index.js", "stock", { args: ["C:\\mcp\\stock\\dist\\index.js"] }],
    ["https://mcp.linear.app/mcp?a=1&b=2", "linear", { url: "https://mcp.linear.app/mcp?a=1&b=2" }],
    ["localhost:3000/mcp", "localhost", { url: "http://localhost:3000/mcp" }],
  ])("%s is named %s", (text, name, entry) => expect(only(text)).toMatchObject({ name, entry }));
});

describe("refusals", () => {
  test.each([
    ['{\n "mcpServers": {\n  "a": { "command": "x" }\n  "b": {}\n }\n}', /^Line 4: A comma/],
    ['Text\n\n{ "a": { "command": "C:\\mcp" } }', /^Line 3: A backslash/],
    [
      '{ "mcpServers": { "a": { "command": "x" } } } },\n"b": { "command": "y" }',
      /^Line 1: The JSON has already ended/,
    ],
    ['[mcp_servers.a]\ncommand = "x"\nargs = oops', /^Line 3: .*TOML/],
    [" \n", /empty/],
    ['{ "theme": "dark" }', /No MCP server/],
    ["hello world, it's me", /No MCP server/],
    ["go to the settings", /No MCP server/],
    ["npm install -g some-mcp", /No MCP server/],
    ["npx a | tee log", /No shell/],
    ['{ "context_servers": { "a": { "settings": {} } } }', /extension/],
    [Buffer.from('\uFEFF{"a":1}', "utf16le").toString(), /UTF-16/],
  ])("%j", (text, message) => expect(() => importConfig(text)).toThrow(refusal("invalid_input", message)));

  test.each([
    ["size", " ".repeat(IMPORT_MAX_CHARS + 1)],
    ["JSON nesting", '{"a":'.repeat(100_000)],
    ["TOML nesting", `[mcp_servers${".a".repeat(1000)}]`],
    ["servers", "pi mcp add a -- x\n".repeat(1001)],
  ])("the limit on %s", (_, text) => expect(() => importConfig(text)).toThrow(refusal("limit_exceeded", /./)));

  test("any text gives valid entries or a ToolyardError", async () => {
    const damaged = fc
      .tuple(
        fc.constantFrom(...inputs.map(read)),
        fc.nat(600),
        fc.nat(12),
        fc.string({ unit: fc.constantFrom(..."{}[]\"'\\$,:=\n -a1") }),
      )
      .map(([text, at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut));
    const fields =
      "command args env url headers type oauth timeout cwd tools transport disabled exposure toolExposure env_vars name".split(
        " ",
      );
    const shaped = fc
      .tuple(
        fc.constantFrom({ command: "x" }, { url: "https://a.example" }),
        fc.dictionary(fc.constantFrom(...fields), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 }),
      )
      .map(([base, odd]) => file({ ...base, ...odd }));
    await fc.assert(
      fc.property(fc.oneof(damaged, shaped, fc.string({ unit: "binary" }), fc.json()), (text) => {
        let servers;
        try {
          servers = importConfig(text).servers;
        } catch (error) {
          return void expect(error).toBeInstanceOf(ToolyardError);
        }
        for (const { name, entry } of servers) {
          expect([serverNameProblem(name), entryProblems(entry), typingSlips(entry)]).toEqual([undefined, {}, {}]);
        }
      }),
      { seed: 2, numRuns: 4000 },
    );
  });
});
