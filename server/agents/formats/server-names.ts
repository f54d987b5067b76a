import type { ServerEntry } from "../../domain/server-entry.ts";

/** Leaves room for a suffix within the limit on names. */
const MADE_NAME_MAX_CHARS = 60;
const LAUNCHER =
  /^(?:npx|bunx?|pnpx|pnpm|npm|yarn|node|tsx|deno|uvx?|pipx|py|python[\d.]*|docker|podman|java|dotnet|dnx|go|cargo|ruby|php|cmd|wsl|(?:ba|z)?sh)$/i;
const SUBCOMMAND = /^(?:run|exec|dlx|x|tool|\/c)$/i;
const OPTION_WITH_VALUE =
  /^(?:-[evpwu]|--(?:env|env-file|volume|mount|name|network|publish|user|workdir|platform|entrypoint|pull|from|with|python|directory|project|package|registry))$/;
const FILLER = /^(?:mcp|server|servers|index|main|cli|app|dist|build|src|bin|api|www|sse|v\d+|\.*|~)$/i;

/** A program that only starts the server: its arguments say which. */
export function isLauncher(program: string): boolean {
  return LAUNCHER.test(program.replace(/^.*[/\\]|\.(?:exe|cmd|bat)$/gis, ""));
}

/** A name that Pi accepts, or nothing when no usable character is left. */
export function legalName(name: string): string {
  const unaccented = name
    .slice(0, 10 * MADE_NAME_MAX_CHARS)
    .normalize("NFKD")
    .replace(/\p{M}/gu, "");
  return unaccented
    .replace(/[^\w-]+/g, "-")
    .replace(/^-+/, "")
    .slice(0, MADE_NAME_MAX_CHARS)
    .replace(/-+$/, "");
}

function withoutFiller(text: string): string {
  const telling = text.split(/[-_]/).filter((part) => !FILLER.test(part));
  return legalName(telling.join("-"));
}

function nameFromUrl({ hostname, pathname }: URL): string | undefined {
  const isAddress = !/\.[a-z]/.test(hostname);
  const labels = isAddress ? pathname.split("/").reverse() : hostname.split(".").slice(0, -1);
  return (
    labels.map(withoutFiller).find(Boolean) ??
    (isAddress ? legalName(hostname.replace(/^[\d.]+$|^\[.*/, "local")) : undefined)
  );
}

function nameFromCommand(words: string[]): string | undefined {
  const [target = "", next = ""] = words.filter(
    (word, index) =>
      !isLauncher(word) &&
      !SUBCOMMAND.test(word) &&
      !word.startsWith("-") &&
      !OPTION_WITH_VALUE.test(words[index - 1] ?? ""),
  );
  const bridged = target.startsWith("mcp-remote") ? URL.parse(next) : null;
  if (bridged) return nameFromUrl(bridged);
  // The last telling part of a path, package or image, without its version or extension.
  const parts = target
    .split(/[/\\]/)
    .map((part) => part.replace(/^@/, "").split(/[@:=[]|\.(?:[cm]?[jt]s|py|jar|exe|sh|bat|cmd|dll)$/, 1)[0] ?? "");
  return parts.reverse().map(withoutFiller).find(Boolean);
}

/** `filesystem` for `npx -y @modelcontextprotocol/server-filesystem`, `linear` for `https://mcp.linear.app/mcp`. */
export function deriveName({ url, command = "", args = [] }: ServerEntry): string {
  return (url === undefined ? nameFromCommand([command, ...args]) : nameFromUrl(new URL(url))) || "server";
}
