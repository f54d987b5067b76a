import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { isListedHost } from "../../../server/domain/confinement.ts";
import { inBubblewrap } from "../../../server/upstream/confinement/bubblewrap.ts";
import { confine } from "../../../server/upstream/confinement/confine.ts";
import { hostLayout } from "../../../server/upstream/confinement/host-layout.ts";
import { namedPaths } from "../../../server/upstream/confinement/named-paths.ts";
import { trace } from "../../../server/upstream/confinement/paths.ts";
import { seatbeltProfile } from "../../../server/upstream/confinement/seatbelt.ts";
import { viewOf } from "../../../server/upstream/confinement/view.ts";
import { contains } from "../../../server/upstream/folders.ts";
import { createScratch, writeFile } from "../../support/scratch.ts";
import { hasBubblewrap } from "./yard.ts";

const scratch = createScratch();
const { root, home, toolyardHome, agentDir, shop } = scratch;
vi.stubEnv("HOME", home);
afterAll(() => (vi.unstubAllEnvs(), scratch.remove()));
writeFile(join(toolyardHome, "secret.key"), "");
mkdirSync(`${toolyardHome}-folders/someone`, { recursive: true });
symlinkSync(toolyardHome, join(shop, "in"));
symlinkSync("..", join(shop, "up"));
symlinkSync("loop", join(shop, "loop"));

test("whatever is wished for, no mount holds or lies in a hidden folder", () => {
  const layout = hostLayout({ home: toolyardHome, agentDir, host: "", port: 0, logLevel: "", environment: {} });
  const steps = "home shop in up loop .. . .pi agent .toolyard .toolyard-folders someone secret.key".split(" ");
  const path = fc
    .tuple(fc.constantFrom(root, home, shop), fc.array(fc.constantFrom(...steps), { maxLength: 4 }))
    .map(([start, rest]) => [start, ...rest].join("/"))
    // The machine's own temporary folder is large, and not this test's.
    .filter((it) => contains(root, trace(it).real));
  const paths = fc.array(path, { maxLength: 3 });
  const hidden = [toolyardHome, agentDir, `${toolyardHome}-folders`];
  let shown = 0;
  fc.assert(
    fc.property(paths, paths, paths, path, (named, programs, granted, cwd) => {
      const { mounts } = viewOf({ named, programs, granted, cwd, own: [], guardsCode: true }, layout);
      shown += mounts.filter((mount) => contains(root, mount.path)).length;
      return mounts.every((mount) => hidden.every((it) => !contains(it, mount.path) && !contains(mount.path, it)));
    }),
    { seed: 16, numRuns: 200 },
  );
  expect(shown).toBeGreaterThan(100);
});

test.each([
  [["--root=~/.pi", "src"], [], [join(home, ".pi"), join(shop, "src")]],
  [
    [`sqlite:///${shop}/README.md`, `${shop}/src,${shop}/test`],
    [],
    ["README.md", "src", "test"].map((it) => join(shop, it)),
  ],
  [["-c", `cd "${shop}/test" && node src/envio.js`], [join(shop, "src/envio.js")], [join(shop, "test")]],
  [["https://usr/bin", "a / b", "@scope/name", ""], [], []],
])("the arguments %j name their paths", (args, programs, data) => {
  expect(namedPaths("tool", args, Object.entries({ PREFIX: "/", MODE: "src" }), shop)).toMatchObject({
    programs,
    data,
  });
});

test("a folder that became a link after it was checked is not mounted", () => {
  const view = { mounts: [{ path: join(shop, "in"), writable: true }], frames: [], symlinks: [] };
  const program = inBubblewrap("bwrap", { command: "true", args: [], cwd: "/", env: {} }, view, { runMark: {} });
  expect(program.enclose).toThrow("changed while");
});

test.each([
  ["api.example.com", 443, true],
  ["a.b.cdn.example", 80, true],
  ["localhost", 5432, true],
  ["localhost", 4747, false],
  ["cdn.example", 443, false],
  ["evilcdn.example", 443, false],
  ["api.example.com.evil.example", 443, false],
])("%s:%d is listed: %s", (hostname, port, listed) => {
  expect(isListedHost(["api.example.com", "*.cdn.example", "localhost:5432"], hostname, port)).toBe(listed);
});

test("the Seatbelt profile denies by default, and allows the view and the proxy alone", () => {
  const mounts = [
    { path: "/srv/shop", writable: true },
    { path: "/srv/shop/.pi", writable: false },
    { path: '/srv/a") (allow default) ("\\', writable: false },
  ];
  const view = { mounts, frames: ["/Users/o"], symlinks: [] };
  const rules = seatbeltProfile(view, 5000).split("\n");
  expect(rules.slice(0, 2)).toEqual(["(version 1)", "(deny default)"]);
  expect(rules.filter((rule) => rule.includes("file-write*"))).toEqual([
    '(allow file-write* (subpath "/srv/shop"))',
    '(deny file-write* (subpath "/srv/shop/.pi"))',
    '(deny file-write* (subpath "/srv/a\\") (allow default) (\\"\\\\"))',
  ]);
  expect(rules.filter((rule) => rule.includes('(subpath "/Users'))).toEqual([]);
  expect(rules.filter((rule) => rule.includes("network"))).toEqual([
    '(allow network-outbound (remote ip "localhost:5000"))',
  ]);
  expect(seatbeltProfile(view)).toContain('(allow network-outbound (remote ip "*:*")');
});

test.skipIf(!hasBubblewrap)("of many servers that start at once, one looks at the host's files in a turn", async () => {
  const settings = { home: toolyardHome, agentDir, environment: scratch.env } as never;
  const program = { command: process.execPath, args: [], cwd: shop, env: {} };
  const turns = new Set<number>();
  let turn = 0;
  let timer = setImmediate(function next() {
    turn++;
    timer = setImmediate(next);
  });
  const start = () =>
    confine(
      program,
      {
        ...{ subject: "It", naming: {}, folders: [], granted: [], hosts: ["*"], guardsCode: false, runMark: {} },
        // A path that is withheld tells when the files are looked at.
        ...{ own: [`${toolyardHome}-folders/someone`], listed: [toolyardHome], note: () => turns.add(turn) },
      },
      settings,
    );
  await start();
  turns.clear();
  await Promise.all(Array.from({ length: 5 }, start)).finally(() => clearImmediate(timer));
  expect(turns.size).toBe(5);
});
