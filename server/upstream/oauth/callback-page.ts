import { hash } from "node:crypto";
import { html, raw } from "hono/html";

/** A browser lets a page close only a tab that a script opened, as the panel's Connect does. */
const SCRIPT = "window.close()";
const STYLE =
  ":root{color-scheme:light dark}body{font:16px/1.5 system-ui;max-width:36em;margin:15vh auto;padding:0 1em}";

const sourceHash = (source: string): string => `'sha256-${hash("sha256", source, "base64")}'`;
const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": `default-src 'none'; script-src ${sourceHash(SCRIPT)}; style-src ${sourceHash(STYLE)}; frame-ancestors 'none'`,
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

export type Outcome = { server: string } | { problem: string };

/** What the browser shows when it comes back from an authorization server. */
export function callbackPage(outcome: Outcome): { status: number; headers: Record<string, string>; body: string } {
  const isDone = "server" in outcome;
  const title = isDone ? `Connected to ${outcome.server}` : "Not connected";
  const head = raw(`<style>${STYLE}</style>${isDone ? `<script>${SCRIPT}</script>` : ""}`);
  const page = html`<!doctype html>
    <html lang="en">
      <meta name="viewport" content="width=device-width" />
      <title>${title}</title>
      ${head}
      <main>
        <h1>${title}</h1>
        <p>${isDone ? "You can close this tab." : outcome.problem}</p>
      </main>
    </html>`;
  return { status: isDone ? 200 : 400, headers: HEADERS, body: String(page) };
}
