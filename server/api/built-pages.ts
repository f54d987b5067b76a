import { randomBytes } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { unescape } from "node:querystring";
import { Hono } from "hono";
import { compress } from "hono/compress";
import { getMimeType } from "hono/utils/mime";
import { PLACEHOLDERS } from "../domain/page-parameters.ts";

interface BuiltFile {
  /** Within the folder, with forward slashes. */
  path: string;
  address: RegExp;
}

/** Serves the files that `next build` exported to a folder. Only those that it lists can be asked for. */
export async function builtPages(folder: string): Promise<Hono> {
  const files = await listFiles(folder);
  return new Hono().use(compress()).get("*", async (context) => {
    const { pathname, search } = new URL(context.req.url);
    // The page of a session named "notes.txt" is not the data that Next keeps for the page of "notes".
    const wantsPage = context.req.header("accept")?.startsWith("text/html");
    const found = files.find(({ path, address }) => address.test(pathname) && !(wantsPage && path.endsWith(".txt")));
    if (!found && /^\/[^/].*\/$/.test(pathname)) return context.redirect(pathname.slice(0, -1) + search, 308);
    const path = found?.path ?? "404.html";
    const content = await readFile(join(folder, path));
    const isNamedByContent = path.startsWith("_next/static/");
    context.header("content-type", getMimeType(path));
    context.header("cache-control", isNamedByContent ? "public, max-age=31536000, immutable" : "no-store");
    if (!/\.(?:html|txt)$/.test(path)) return context.body(content);

    const values = found?.address.exec(pathname)?.groups ?? {};
    const text = content.toString().replace(PLACEHOLDERS, (_, name: string) => asParameter(values[name] ?? ""));
    if (path.endsWith(".txt")) return context.body(text);
    const nonce = randomBytes(16).toString("base64");
    context.header("content-security-policy", contentSecurityPolicy(`'nonce-${nonce}'`));
    return context.body(text.replace(/<script|<link rel="preload"/g, `$& nonce="${nonce}"`), found ? 200 : 404);
  });
}

/** In the order in which to try them: neither `servers/new` nor the data in `servers/shop.txt` is a server's page. */
async function listFiles(folder: string): Promise<BuiltFile[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const rank = (path: string): number => 2 * (path.match(PLACEHOLDERS)?.length ?? 0) + Number(path.endsWith(".html"));
  return entries
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)).replaceAll(sep, "/"))
    .sort((one, other) => rank(one) - rank(other))
    .map((path) => {
      // Built on Windows, the name of such a file comes out with folders in place of its dots.
      const name = path.replace(/__next\..*/, (it) => it.replaceAll("/", "."));
      const literal = name.replace(/(?:^index)?\.html$/, "").replace(/[^\w/-]/g, "\\$&");
      return { path, address: new RegExp(`^/${literal.replace(PLACEHOLDERS, "(?<$1>[^/]+)")}$`) };
    });
}

/** Spelled as Next spells it. No character of the result means anything in HTML or in a JSON string. */
function asParameter(segment: string): string {
  return encodeURIComponent(unescape(segment));
}

function contentSecurityPolicy(nonce: string): string {
  return [
    "default-src 'self'",
    `script-src ${nonce} 'strict-dynamic'`,
    `style-src 'self' ${nonce}`,
    // Bars and time lines are sized by style attributes, which can run nothing.
    "style-src-attr 'unsafe-inline'",
    "img-src 'self' data:",
    "object-src 'none'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}
