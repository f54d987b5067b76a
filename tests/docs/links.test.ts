import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked, type Token } from "marked";
import { expect, test } from "vitest";
import { ROOT } from "../support/scratch.ts";

function tokensOf(file: string) {
  const tokens: Token[] = [];
  void marked.walkTokens(marked.lexer(readFileSync(file, "utf8")), (token) => void tokens.push(token));
  return tokens;
}

const plainText = (token: Token): string =>
  "tokens" in token && token.tokens ? token.tokens.map(plainText).join("") : "text" in token ? token.text : "";

/** The anchors that GitHub gives a page's headings. A repeated heading gets a number. */
function anchorsOf(file: string) {
  const slugs = tokensOf(file)
    .filter(({ type }) => type === "heading")
    .map((heading) =>
      plainText(heading)
        .toLowerCase()
        .replace(/[^\p{L}\p{N}_ -]/gu, "")
        .replaceAll(" ", "-"),
    );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier ? `${slug}-${earlier}` : slug;
  });
}

function linksOf(page: string) {
  const file = join(ROOT, page);
  return tokensOf(file)
    .flatMap((token) => (token.type === "link" || token.type === "image" ? [token.href as string] : []))
    .filter((href) => !URL.canParse(href))
    .map((href) => {
      const [path, anchor] = href.split("#").map(decodeURIComponent);
      return { href, anchor, target: path ? join(dirname(file), path) : file };
    });
}

const PAGES = globSync(["*.md", "docs/**/*.md"], { cwd: ROOT });

test.each(PAGES)("every link in %s leads to a file and a heading that exist", (page) => {
  const broken = linksOf(page).filter(
    ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken.map(({ href }) => href)).toEqual([]);
});

test("the README leads to every page", () => {
  const linked = linksOf("README.md").map(({ target }) => target);
  expect(PAGES.filter((page) => page !== "README.md" && !linked.includes(join(ROOT, page)))).toEqual([]);
});
