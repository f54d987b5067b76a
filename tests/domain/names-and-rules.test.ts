import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { entryProblems } from "../../server/domain/entry-rules.ts";
import { exposureDecider, matchesGlob } from "../../server/domain/exposure.ts";
import { layeredDecider } from "../../server/domain/layers.ts";
import { ToolNamer } from "../../server/domain/tool-names.ts";
import { typingSlips } from "../../server/domain/typing-slips.ts";
import { escapeValue, interpolate } from "../../server/domain/values.ts";
import piNames from "../fixtures/pi-tool-names.json" with { type: "json" };

const seed = 20_270_102;

describe("tool names", () => {
  test.each(piNames.cases)("are Pi's: $note", ({ server, tools }) => {
    const names = new ToolNamer().name(
      server,
      tools.map(({ tool }) => tool),
    );
    expect(names.map(({ scriptName }) => scriptName)).toEqual(tools.map(({ name }) => name));
  });

  test("are distinct, short and plain for any servers and tools", async () => {
    const word = (maxLength: number) =>
      fc.string({ unit: fc.constantFrom("a", "b", "_", "-", ".", "é", "🙂"), minLength: 1, maxLength, size: "max" });
    const servers = fc.uniqueArray(
      fc.tuple(fc.stringMatching(/^[ab_]{1,4}$/), fc.uniqueArray(fc.oneof(word(4), word(80)))),
      { selector: ([name]) => name },
    );
    await fc.assert(
      fc.property(servers, (listed) => {
        const namer = new ToolNamer();
        const names = listed.flatMap(([server, tools]) => namer.name(server, tools));
        expect(new Set(names.map(({ scriptName }) => scriptName)).size).toBe(names.length);
        expect(new Set(names.map(({ gatewayName }) => gatewayName)).size).toBe(names.length);
        expect(
          names.filter(
            ({ scriptName, gatewayName }) => !/^\w{1,64}$/.test(scriptName) || !/^\w{1,48}$/.test(gatewayName),
          ),
        ).toEqual([]);
      }),
      { seed },
    );
  });
});

describe("exposure", () => {
  test("goes by the exact name, then the first glob, then the server", () => {
    const decide = exposureDecider({
      exposure: "deferred",
      toolExposure: { "get_*": "direct", "*_me": "hidden", get_me: "codemode-deferred" },
    });
    expect(["get_me", "get_you_me", "ask_me", "Get_it", "constructor"].map(decide)).toEqual([
      { exposure: "codemode", rule: "get_me" },
      { exposure: "direct", rule: "get_*" },
      { exposure: "hidden", rule: "*_me" },
      { exposure: "deferred" },
      { exposure: "deferred" },
    ]);
  });

  test("globs agree with a regular expression in which only * is special", async () => {
    const text = (...unit: string[]) => fc.string({ unit: fc.constantFrom(...unit), maxLength: 7 });
    await fc.assert(
      fc.property(text("a", "b", ".", "*"), text("a", "b", "."), (glob, name) => {
        expect(matchesGlob(glob, name)).toBe(
          new RegExp(`^${glob.replaceAll(".", "\\.").replaceAll("*", ".*")}$`).test(name),
        );
      }),
      { seed, numRuns: 5000 },
    );
  });

  test("hidden wins between a project and a person", () => {
    const decide = layeredDecider({
      entry: { exposure: "direct", toolExposure: { drop: "hidden" } },
      personal: { toolExposure: { push: "hidden" } },
      narrowing: { toolExposure: { drop: "direct", push: "direct", read: "deferred" } },
    });
    expect(["drop", "push", "read", "other"].map((name) => decide(name).exposure)).toEqual([
      "hidden",
      "hidden",
      "deferred",
      "direct",
    ]);
  });
});

describe("values", () => {
  test.each([
    ["${A} $A", "<A> <A>"],
    ["$$A $!x", "$A !x"],
    ["${A:-x} ${env:A} $1 ${A", "${A:-x} ${env:A} $1 ${A"],
    ["\\$A$", "\\<A>$"],
  ])("%s is filled in as Pi does", (written, filled) =>
    expect(interpolate(written, (name) => `<${name}>`)).toBe(filled),
  );

  test("any text comes back from its escaped form, and is never a command", async () => {
    await fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom("$", "!", "{", "}", "A", " ") }), (text) => {
        expect(escapeValue(text).startsWith("!")).toBe(false);
        expect(interpolate(escapeValue(text), () => "expanded")).toBe(text);
      }),
      { seed, numRuns: 2000 },
    );
  });
});

describe("an entry", () => {
  test.each([
    [{}, "command"],
    [{ command: "x", url: "" }, "url"],
    [{ type: "stdio", command: "x", url: "https://example.com" }, "url"],
    [{ url: "ftp://example.com" }, "url"],
    [{ command: "x", env: { PORT: 80 } }, "env.PORT"],
    [{ command: "x", description: null }, "description"],
    [{ command: "x", timeout: 0 }, "timeout"],
    [{ command: "x", toolExposure: { a: "off" } }, "toolExposure.a"],
    [{ url: "https://example.com", oauth: false }, "oauth"],
    [
      { url: "https://example.com", oauth: { callbackPort: 1, callbackUrl: "http://localhost:2/callback" } },
      "oauth.callbackPort",
    ],
    [{ url: "http://example.com", auth: { provider: "p" } }, "url"],
  ])("%j is refused at %s", (entry, field) => expect(Object.keys(entryProblems(entry))).toEqual([field]));

  test.each([
    [{ command: "npx -y server" }, "command"],
    [{ command: "/usr/bin/npx --yes" }, "command"],
    [{ url: "https://name:word@example.com" }, "url"],
    [{ url: "https://example.com", headers: { "X Key:": "1" } }, "headers.X Key:"],
    [{ command: "x", toolExposure: { "write_.*": "hidden" } }, "toolExposure.write_.*"],
    [{ command: "x", toolExposure: { "a,b": "hidden" } }, "toolExposure.a,b"],
    [{ command: "x", toolExposure: { mcp__s__t: "hidden" } }, "toolExposure.mcp__s__t"],
  ])("%j is a slip at %s when typed, but not once it is there", (entry: any, field) => {
    expect(Object.keys(typingSlips(entry))).toEqual([field]);
    expect(typingSlips(entry, entry)).toEqual({});
  });

  test("may have a path with spaces, and a rule for a tool with an odd name", () => {
    expect(
      typingSlips(
        { command: "C:\\Program Files\\nodejs\\npx.cmd", toolExposure: { "list[all]": "hidden", "repos.*": "hidden" } },
        {},
        ["list[all]"],
      ),
    ).toEqual({});
  });
});
