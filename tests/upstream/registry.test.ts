import { chmodSync, existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import * as fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { entryFor } from "../../server/domain/registry.ts";
import { commandOf, interpolate } from "../../server/domain/values.ts";
import { published } from "../../server/upstream/registry/published.ts";
import { packageWay, remoteWay } from "../../server/upstream/registry/ways.ts";
import { createScratch, readJson, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { type RunningToolyard, startToolyard } from "../support/toolyard.ts";
import { listed, npmPackage, startRegistry } from "./registry-kit.ts";

const named = (key: string) => key.toUpperCase();
const wayOf = (fields: object) =>
  packageWay(published.parse(listed("a/b", { packages: [npmPackage(fields)] })).server.packages[0]!, named);
const commandLine = (fields: object, answers = {}) => {
  const { command, args } = entryFor(wayOf(fields), answers).entry;
  return [command, ...args!].join(" ");
};

describe("entries", () => {
  const digest = `@sha256:${"a".repeat(64)}`;
  test.each([
    [{}, "npx -y @example/notes@1.0.0"],
    [{ registryBaseUrl: "https://npm.example.com" }, "npx -y --registry https://npm.example.com @example/notes@1.0.0"],
    [{ registryType: "pypi", identifier: "notes", version: "1.0rc1" }, "uvx notes@1.0rc1"],
    [{ registryType: "oci", identifier: "host.test:5000/a/b:2.1" }, "docker run -i --rm host.test:5000/a/b:2.1"],
    [{ registryType: "oci", identifier: `a/b:2${digest}` }, `docker run -i --rm a/b:2${digest}`],
    [{ registryType: "oci", identifier: `a/b${digest}` }, `docker run -i --rm a/b${digest}`],
    [
      { registryType: "oci", identifier: "a/b", registryBaseUrl: "https://host.test" },
      "docker run -i --rm host.test/a/b:1.0.0",
    ],
  ])("%j runs at its exact version", (fields, line) => expect(commandLine(fields)).toBe(line));

  test.each([
    [{ version: "^1.0.0" }, "no exact version"],
    [{ version: "latest" }, "no exact version"],
    [{ version: "1.x" }, "no exact version"],
    [{ registryType: "oci", identifier: "a/b:latest" }, "no exact version"],
    [{ identifier: "--call=x" }, "not that of a package"],
    [{ identifier: "someone/repository" }, "not that of a package"],
    [{ registryType: "mcpb" }, "does not run mcpb"],
    [{ transport: { type: "sse" } }, "web server"],
    [
      { packageArguments: [{ type: "named", name: "--key", isSecret: true, isRequired: true }] },
      "secret as an argument",
    ],
    [
      { packageArguments: [{ value: "--key={key}", variables: { key: { isSecret: true, isRequired: true } } }] },
      "secret as an argument",
    ],
  ])("%j is not offered", (fields, cause) => expect(() => wayOf(fields)).toThrow(cause));

  test("arguments take their answers, and a container's secret stays out of them", () => {
    const token = {
      type: "named",
      name: "-e",
      value: "TOKEN={token}",
      variables: { token: { isSecret: true, isRequired: true } },
    };
    const way = wayOf({
      ...{ registryType: "oci", identifier: "a/b:1" },
      runtimeArguments: [{ type: "named", name: "--rm" }, { type: "named", name: "--init" }, token],
      packageArguments: [
        { type: "positional", value: "{kept}" },
        { type: "named", name: "--host", default: "localhost", isRequired: true },
        { type: "named", name: "--port", format: "number" },
        { type: "named", name: "--safe", format: "boolean" },
        { type: "positional", valueHint: "database", isRequired: true },
      ],
    });
    expect(entryFor(way, {}).missing).toEqual(["database"]);
    expect(entryFor(way, { database: "my shop", safe: "true", token: "s3cret" })).toEqual({
      entry: {
        command: "docker",
        args: [
          "run",
          "-i",
          "--rm",
          "--init",
          "-e",
          "TOKEN",
          "a/b:1",
          "{kept}",
          "--host",
          "localhost",
          "--safe",
          "my shop",
        ],
        env: { TOKEN: "${TOKEN}" },
      },
      secrets: { TOKEN: "s3cret" },
      missing: [],
    });
  });

  test.each([{ valueHint: "mode" }, { choices: ["safe"] }])("a flag with %j takes a value", (hint) => {
    const packageArguments = [{ type: "named", name: "--mode", ...hint }];
    expect(commandLine({ packageArguments }, { mode: "safe" })).toBe("npx -y @example/notes@1.0.0 --mode safe");
  });

  test("a blank that is written as in a shell gets no dollar sign before its secret", () => {
    const headers = [{ name: "Authorization", value: "Bearer ${token}", isSecret: true, isRequired: true }];
    const { entry } = entryFor(remoteWay({ type: "sse", url: "https://a.test", headers }, named), {});
    expect(interpolate(entry.headers!.Authorization!, () => "s3cret")).toBe("Bearer s3cret");
  });

  test("no text of the registry's or the person's becomes a variable or a command", async () => {
    const text = fc.string({ unit: fc.constantFrom("$", "!", "${HOME}", "$HOME", "a", " "), minLength: 1 });
    const staysText = fc.property(text, text, text, (before, answer, after) => {
      const headers = [{ name: "H", value: `${before} {x}${after}`, variables: { x: {} } }, { name: "Own" }];
      const way = remoteWay({ type: "sse", url: "https://a.test", headers }, named);
      const values = Object.values(entryFor(way, { x: answer, Own: answer }).entry.headers!);
      expect(values.map((value) => commandOf(value) ?? interpolate(value, () => "LEAK"))).toEqual([
        `${before} ${answer}${after}`,
        answer,
      ]);
      expect(values.map(commandOf)).toEqual([undefined, undefined]);
    });
    await fc.assert(staysText, { seed: 21, numRuns: 500 });
  });
});

describe("the commands", () => {
  const scratch = createScratch();
  const ran = join(scratch.root, "ran");
  const environmentVariables = [{ name: "NOTES_KEY", isSecret: true, isRequired: true }];
  const packageArguments = [
    { type: "positional", valueHint: "folder", isRequired: true, description: "Where they are" },
  ];
  const notes = (version: string, more: object[] = []) =>
    listed("io.example/notes-mcp", {
      version,
      packages: [npmPackage({ version, packageArguments, environmentVariables: [...environmentVariables, ...more] })],
    });
  let registry: Awaited<ReturnType<typeof startRegistry>>;
  let toolyard: RunningToolyard;
  beforeAll(async () => {
    registry = await startRegistry([
      notes("1.0.0"),
      listed("io.example/gone-notes", {}, { status: "deleted", statusMessage: "It was malware." }),
      { server: { name: "notes with no version" } },
      listed("io.example/old-notes", { description: "Old\u001b[2J\ndiary" }, { status: "deprecated" }),
    ]);
    const { command, args } = echoServer();
    writeFile(
      join(scratch.root, "bin/npx"),
      `#!/bin/sh\necho "$* $NOTES_KEY" > '${ran}'\nexec '${command}' '${args[0]}'`,
    );
    chmodSync(join(scratch.root, "bin/npx"), 0o755);
    const PATH = join(scratch.root, "bin") + delimiter + scratch.env.PATH;
    toolyard = await startToolyard(scratch, {
      env: { TOOLYARD_REGISTRY_URL: registry.url, PATH, NOTES_KEY: "for-another" },
    });
  });
  afterAll(() => toolyard.stop().then(scratch.remove));
  const mcp = (...words: string[]) => toolyard.cli(["mcp", ...words]);

  test("a search pages, hides what was deleted, and shows text as text", async () => {
    expect(registry.asked).toEqual([]);
    const first = await mcp("find", "Notes");
    expect(first.stdout).toBe("io.example/notes-mcp 1.0.0 (npm)\n  Keeps notes\n  https://example.com/notes\n");
    expect(first.stderr).toContain('--cursor "a+b/:2"');
    expect((await mcp("find", "notes", "diary")).stdout).toMatch(/old-notes.*Old⟨U\+001B⟩\[2J diary.*Deprecated/s);
    expect((await mcp("add", "x", "--registry", "io.example/gone-notes", "-y")).stderr).toContain(
      "deleted from the registry. It was malware.",
    );
    expect((await mcp("add", "x", "--registry", "io.example/none", "-y")).stderr).toContain("has no server called");
  });

  test("nothing runs before a yes, the tools wait for review, and an update keeps the person's values", async () => {
    const add = (...flags: string[]) => mcp("add", "notes", "--registry", "io.example/notes-mcp", ...flags);
    expect((await add("-y")).stderr).toContain("--set folder=VALUE  Where they are");
    const settings = ["--set", "folder=/srv", "--set", "NOTES_KEY=s3cret-of-notes"];
    expect(await add(...settings)).toMatchObject({
      stdout: expect.stringContaining("@example/notes@1.0.0"),
      stderr: expect.stringContaining("add --yes"),
    });
    expect([(await toolyard.api.get("/scopes/me/servers")).servers, existsSync(ran)]).toEqual([[], false]);

    await add(...settings, "-y");
    const call = async () =>
      (await toolyard.api.request("POST", "/scopes/me/calls", { name: "notes__echo", arguments: { text: "hi" } })).body;
    expect((await call()).error.message).toContain("pinned");
    expect(await mcp("pin", "notes", "--check")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("definitions to review"),
    });
    expect((await mcp("pin", "notes")).stdout).toContain("echo (new)");
    expect((await call()).result.content[0].text).toBe("hi");
    expect(readFileSync(ran, "utf8")).toBe("-y @example/notes@1.0.0 /srv s3cret-of-notes\n");
    const { description, ...inPi } = readJson(scratch.mcpJson).mcpServers.notes;
    expect(inPi).toEqual({ url: `${toolyard.url}/mcp/servers/notes` });

    expect((await mcp("update", "notes")).stdout).toBe("1.0.0 is the latest version.\n");
    registry.servers[0] = notes("1.1.0", [{ name: "REGION", isRequired: true }]);
    expect((await mcp("update", "notes", "-y")).stdout).toMatch(
      /It needs REGION.*\n- npx .*@1.0.0 \/srv\n\+ npx .*@1.1.0 \/srv/,
    );
    await call();
    expect(readFileSync(ran, "utf8")).toBe("-y @example/notes@1.1.0 /srv s3cret-of-notes\n");
  });

  test("a switch is not lost to a misspelled answer, and an image with a digest can be updated", async () => {
    const imageAt = (version: string) => `a/b:${version}@sha256:${`${version}f`.repeat(32)}`;
    const packageArguments = [{ type: "named", name: "--read-only", format: "boolean" }];
    const image = (version: string) =>
      listed("io.example/image", {
        version,
        packages: [{ registryType: "oci", identifier: imageAt(version), packageArguments }],
      });
    const add = (answer: string) =>
      mcp("add", "image", "--registry", "io.example/image", "--set", `read-only=${answer}`, "-y");
    registry.servers = [image("1")];
    expect.soft((await add("yes")).stderr).toContain("read-only takes one of these: true, false");
    await add("true");
    registry.servers = [image("2")];
    expect((await mcp("update", "image", "-y")).stdout).toContain('Updated "image"');
    const { entry, options } = await toolyard.api.get("/scopes/me/servers/image");
    expect([entry.args.slice(-2), options.fromRegistry.target]).toEqual([
      [expect.stringContaining("a/b:2@"), "--read-only"],
      imageAt("2"),
    ]);
  });

  test("a registry that is away is named", async () => {
    await registry.close();
    expect((await mcp("find", "notes")).stderr).toMatch(
      /The registry could not be asked. 127.0.0.1:\d+ cannot be reached/,
    );
  });
});
