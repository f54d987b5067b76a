import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { builtPages } from "../../server/api/built-pages.ts";
import { createScratch, writeFile } from "../support/scratch.ts";

const scratch = createScratch();
afterAll(scratch.remove);
const SERVERS = "s/page-parameter-scope/servers";
const FILES = {
  "index.html": "start",
  "404.html": "missing",
  "_next/static/a.js": "page-parameter-scope",
  [`${SERVERS}/new.html`]: "new in page-parameter-scope",
  [`${SERVERS}/__next._tree.txt`]: "tree of page-parameter-scope",
  [`${SERVERS}/__next.s/$d$scope/__PAGE__.txt`]: "built on Windows",
  [`${SERVERS}/page-parameter-name.txt`]: "data of page-parameter-name",
  [`${SERVERS}/page-parameter-name.html`]: '<script>"page-parameter-scope page-parameter-name"</script>',
};
for (const [path, text] of Object.entries(FILES)) writeFile(join(scratch.root, "pages", path), text);
writeFile(join(scratch.root, "private.txt"), "private");
const pages = await builtPages(join(scratch.root, "pages"));
const get = async (path: string, accept = "*/*") => pages.request(path, { headers: { accept } });

test.each([
  ["/", 200, "start"],
  ["/s/shop/servers/new", 200, "new in shop"],
  ["/s/shop/servers/__next._tree.txt?_rsc=1", 200, "tree of shop"],
  ["/s/shop/servers/__next.s.$d$scope.__PAGE__.txt", 200, "built on Windows"],
  ["/s/shop/servers/files.txt", 200, "data of files"],
  ["/_next/static/a.js", 200, "page-parameter-scope"],
  ["/s/shop/absent", 404, "missing"],
  ["/..%2Fprivate.txt", 404, "missing"],
  ["/_next/static/..%5C..%5C..%5Cprivate.txt", 404, "missing"],
  ["//other.example/", 404, "missing"],
])("%s answers %d", async (path, status, text) => {
  const response = await get(path);
  expect([response.status, await response.text()]).toEqual([status, text]);
});

test("a browser that opens an address gets its page, however the address ends", async () => {
  expect(await (await get("/s/shop/servers/files.txt", "text/html,*/*")).text()).toContain('"shop files.txt"');
  expect((await get("/s/shop/servers/new/?from=a")).headers.get("location")).toBe("/s/shop/servers/new?from=a");
});

test("each page has a nonce of its own, and only files that are named by their content are cached", async () => {
  const [one, other] = await Promise.all([get("/s/a/servers/b"), get("/s/a/servers/b")]);
  const nonce = /nonce="(.+?)"/.exec(await one.text())![1];
  expect(one.headers.get("content-security-policy")).toContain(`script-src 'nonce-${nonce}'`);
  expect(await other.text()).not.toContain(nonce);
  expect(one.headers.get("cache-control")).toBe("no-store");
  expect((await get("/_next/static/a.js")).headers.get("cache-control")).toContain("immutable");
});

test("whatever an address holds stays text in the page", async () => {
  const unit = fc.constantFrom(..."\"\\<>&$'é ", "%", "%22", "<%2Fscript>", "page-parameter-scope");
  const check = async (raw: string) => {
    const response = await get(`/s/shop/servers/x${raw.replaceAll("\\", "%5C")}x`);
    expect(await response.text()).toMatch(/^<script nonce="[^"]+">"shop x[\w%'-]*x"<\/script>$/);
  };
  await fc.assert(fc.asyncProperty(fc.string({ unit }), check), { seed: 1 });
});
