import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { syntaxOf, valueAt } from "../../../server/agents/kit/settings/config-file.ts";
import { type Edit, editFile, undoEdits } from "../../../server/agents/kit/settings/file-edits.ts";

const RUNS = { seed: 19, numRuns: 400 };
const ENTRY = { command: "/usr/bin/node", args: ["C:\\yard\\bin.js", "stdio"], env: { TOOLYARD_HOME: "/h" } };

const fileOf = (path: string, text: string) => ({ path, text, document: syntaxOf(path).parse(text) });
const awkward = fc.constantFrom("x", "a,b", "// no", "/* no */", "}", "# no", "[mcp_servers.x]", "é😀", "$&", "\u2028");
const names = fc.uniqueArray(fc.constantFrom("a", "b-c", "d.e", "f g", "constructor", "7"), { maxLength: 5 });

/** Draws one choice after another, so that every gap of a text can differ. */
type Draw = <T>(...choices: T[]) => T;
const texts = (write: (draw: Draw, servers: string[], word: string) => string) =>
  fc.tuple(fc.array(fc.nat(999), { minLength: 97, maxLength: 97 }), names, awkward).map(([numbers, servers, word]) => {
    let drawn = 0;
    const draw: Draw = (...choices) => choices[numbers[drawn++ % numbers.length]! % choices.length]!;
    const text = write(draw, servers, word).replaceAll("\n", draw("\n", "\n", "\r\n"));
    return { text: draw("", "", "\uFEFF") + text, servers, moved: servers.filter(() => draw(true, true, false)) };
  });

const json = (hasComments: boolean) =>
  texts((draw, servers, word) => {
    let count = 0;
    const spaces = draw([""], ["\n  "], ["", " ", "\n", "\n\n\t"]);
    const gap = (mark: string) =>
      (hasComments ? draw("", "", "", ` /* ${mark}${count++}, */`, ` // ${mark}${count++}, "}\n`) : "") +
      draw(...spaces);
    const object = (members: string[][], mark = "outer") =>
      `{${members.map(([name, value]) => `${gap(mark)}${JSON.stringify(name)}:${draw("", " ")}${value}${gap(mark)}`).join(",")}${
        members.length > 0 && hasComments ? draw("", ",") : ""
      }${gap(mark)}}`;
    const entry = () =>
      object(
        [
          ["command", JSON.stringify(word)],
          ["n", draw("1.0", "12345678901234567890")],
        ],
        "inner",
      );
    const container =
      servers.length > 0 || draw(true, false) ? [["mcpServers", object(servers.map((name) => [name, entry()]))]] : [];
    return (
      gap("outer") +
      object([...draw([], [["theme", '"dark"']]), ...container, ...draw([], [["z", "[1, {}]"]])]) +
      draw("", "\n")
    );
  });

const toml = texts((draw, servers, word) => {
  let count = 0;
  const gap = (mark: string) => draw("", "", "\n", `# ${mark}${count++}\n`, `\n  # ${mark}${count++} [x]\n\n`);
  const value = () => draw(JSON.stringify(word), `'${word}'`, `"""\n[mcp_servers.a]\n${word}\n"""`);
  const key = (name: string) => (/^[\w-]+$/.test(name) ? draw(name, `"${name}"`) : `'${name}'`);
  const table = (name: string) =>
    `[${draw("", " ")}mcp_servers.${key(name)}]${draw("", " # inner")}\n${gap("inner")}command = ${value()}\nargs = [\n  "a", # inner\n["b"],\n]\n` +
    draw("", `${gap("inner")}[mcp_servers.${key(name)}.env]\nA = "1"\n`);
  const bodies = [
    () => servers.map((name) => gap("outer") + table(name) + draw("", "", `[other${count++}]\nx = 1.0\n`)).join(""),
    () => `[mcp_servers]\n${servers.map((name) => `${gap("outer")}${key(name)} = { command = "x" }\n`).join("")}`,
    () => servers.map((name) => `${gap("outer")}mcp_servers.${key(name)}.command = ${value()}\n`).join(""),
  ];
  const text =
    draw("", `model = ${value()}\n`) + draw(bodies[0], ...bodies)!() + gap("outer") + draw("", "[tui]\nn = 1\n");
  return draw(text, text.trimEnd());
});

describe.each([
  [
    "JSON",
    "a.json",
    "mcpServers",
    json(false),
    (text: string) => text.replace(/^(.*?)\{/s, '$1{"added": 1,').replace(/1,(\s*\})/, "1$1"),
  ],
  ["JSONC", "a.jsonc", "mcpServers", json(true), (text: string) => `/* outer */${text.replace("\uFEFF", "")}`],
  ["TOML", "a.toml", "mcp_servers", toml, (text: string) => `added = 1\n${text.replace("\uFEFF", "")}`],
])("%s", (kind, path, container, files, changeElsewhere) => {
  const { parse } = syntaxOf(path);
  const connect = (text: string, moved: string[]) => {
    const edits: Edit[] = [
      { path: [container, "toolyard"], value: ENTRY },
      ...moved.map((name) => ({ path: [container, name] })),
    ];
    return editFile(fileOf(path, text), edits);
  };
  const comments = (text: string, mark: string) => text.match(new RegExp(`${mark}\\d*`, "g"))?.sort() ?? [];

  test("connect and then disconnect gives the same bytes", () =>
    fc.assert(
      fc.property(files, ({ text, servers, moved }) => {
        const edited = connect(text, moved);
        const left = servers.filter((name) => !moved.includes(name));
        expect(Object.keys(valueAt(parse(edited.text), container)!).sort()).toEqual([...left, "toolyard"].sort());
        expect(comments(edited.text, "outer")).toEqual(comments(text, "outer"));
        if (kind === "JSON") JSON.parse(edited.text.replace("\uFEFF", ""));
        expect(undoEdits(fileOf(path, edited.text), edited)).toBe(text);
      }),
      RUNS,
    ));

  test("what changed in between is kept, and every entry and comment comes back", () =>
    fc.assert(
      fc.property(files, fc.boolean(), ({ text, moved }, fits) => {
        const edited = connect(text, moved);
        const undone = undoEdits(fileOf(path, changeElsewhere(edited.text)), {
          ...edited,
          patches: fits ? edited.patches : ["@@ -1 +1 @@\n-no\n+no\n"],
        });
        const expected = changeElsewhere(text);
        expect({ [container]: {}, ...parse(undone) }).toEqual({ [container]: {}, ...parse(expected) });
        for (const mark of ["outer", "inner"]) expect(comments(undone, mark)).toEqual(comments(expected, mark));
      }),
      RUNS,
    ));

  test("an emptied file gets the entries back", () =>
    fc.assert(
      fc.property(files, ({ text, moved }) => {
        const undone = parse(undoEdits(fileOf(path, ""), connect(text, moved)));
        for (const name of moved)
          expect(valueAt(undone, container, name)).toEqual(valueAt(parse(text), container, name));
      }),
      { ...RUNS, numRuns: 100 },
    ));
});

test.each([`${"/".repeat(80)}\n`, "// https://a.example \n".repeat(40), "/* mine */\n"])(
  "a file may begin with %j, or hold only that",
  (comments) => {
    const { parse } = syntaxOf("a.json");
    expect([parse(comments), parse(`${comments}{"a": 1}`)]).toEqual([{}, { a: 1 }]);
  },
);

test("the entry takes on the file's layout", () => {
  const text = '{\r\n\t"mcpServers": {\r\n\t\t// mine\r\n\t\t"a": {"command": "x"},\r\n\t},\r\n}';
  const edits = [{ path: ["mcpServers", "toolyard"], value: { command: "y" } }, { path: ["mcpServers", "a"] }];
  expect(editFile(fileOf("a.json", text), edits).text).toBe(
    '{\r\n\t"mcpServers": {\r\n\t\t// mine\r\n\t\t"toolyard": {\r\n\t\t\t"command": "y"\r\n\t\t},\r\n\t},\r\n}',
  );
});

test.each([
  ["a.json", "mcpServers", '{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}', /written twice/],
  ["a.json", "mcpServers", '{"mcpServers": {}, "mcpServers": {"a": {"command": "y"}}}', /written twice/],
  ["a.json", "mcpServers", '{"mcpServers": []}', /must be an object/],
  [
    "a.toml",
    "mcp_servers",
    'mcp_servers = { a = { command = "x" }, b = { command = "y" } }',
    /of its own|inline table/,
  ],
])("%s with %s as %s is refused", (path, container, text, cause) => {
  const edits = [{ path: [container, "toolyard"], value: ENTRY }, { path: [container, "a"] }];
  expect(() => editFile(fileOf(path, text), edits)).toThrow(cause);
});
