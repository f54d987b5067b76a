import { attempt, messageOf, ToolyardError } from "../../domain/errors.ts";
import { revealInvisible } from "../../domain/invisible.ts";
import type { Caller } from "../../domain/people.ts";
import type { RegistryServer, Way } from "../../domain/registry.ts";
import { shorten } from "../../domain/text.ts";
import { variableName } from "../../domain/values.ts";
import type { TeamParts } from "../../team/assemble-team.ts";
import { download } from "../network/download.ts";
import type { Outbound } from "../network/outbound.ts";
import { unusedSecretName } from "../unused-secret-name.ts";
import { type Published, published, publishedPage } from "./published.ts";
import { packageWay, remoteWay, type SecretNamer } from "./ways.ts";

const OFFICIAL_REGISTRY = "https://registry.modelcontextprotocol.io";
const ANSWER_MAX_BYTES = 8 * 1024 * 1024;
const PAGE_SIZE = 30;
/** For one search, while no page holds a match. */
const PAGES_MAX = 5;
const TEXT_MAX_CHARS = 300;

export interface RegistryParts extends TeamParts<"settings" | "secrets"> {
  outbound: Outbound;
}

/** The registry looks for one piece of text in names. The other words are looked for here, in descriptions too. */
export async function searchRegistry(
  parts: RegistryParts,
  caller: Caller,
  query: string,
  cursor?: string,
): Promise<{ servers: RegistryServer[]; nextCursor?: string }> {
  const [search = "", ...others] = query.toLowerCase().split(/\s+/).filter(Boolean);
  for (let pages = 1; ; pages++) {
    const params = new URLSearchParams({
      search,
      version: "latest",
      limit: String(PAGE_SIZE),
      ...(cursor && { cursor }),
    });
    const page = publishedPage.safeParse(await ask(parts, `?${params}`)).data ?? notARegistry(parts);
    const servers = page.servers
      .flatMap((item) => published.safeParse(item).data ?? [])
      .filter(({ _meta }) => _meta?.status !== "deleted")
      .map((item) => describe(parts, caller, item))
      .filter(({ name, description }) => others.every((word) => `${name} ${description}`.toLowerCase().includes(word)))
      .sort((a, b) => Number(a.deprecation !== undefined) - Number(b.deprecation !== undefined));
    const next = page.metadata?.nextCursor;
    cursor = next && next !== cursor ? next : undefined;
    if (servers.length > 0 || !cursor || pages === PAGES_MAX) return { servers, nextCursor: cursor };
  }
}

export async function registryServer(parts: RegistryParts, caller: Caller, name: string): Promise<RegistryServer> {
  const unknown = new ToolyardError(
    "not_found",
    `The registry has no server called ${name}. Look for it with: toolyard mcp find`,
  );
  if (!published.shape.server.shape.name.safeParse(name).success) throw unknown;
  const answer = await ask(parts, `/${encodeURIComponent(name)}/versions/latest`, unknown);
  const found = published.safeParse(answer).data ?? notARegistry(parts);
  if (found._meta?.status === "deleted")
    throw new ToolyardError(
      "not_found",
      `${name} was deleted from the registry. ${plain(found._meta.statusMessage)}`.trim(),
    );
  return describe(parts, caller, found);
}

function baseOf({ settings }: RegistryParts): string {
  return (settings.registryUrl ?? OFFICIAL_REGISTRY).replace(/\/+$/, "");
}

async function ask(parts: RegistryParts, rest: string, whenMissing?: Error): Promise<unknown> {
  // Its address is the installation's own setting, so it may be a private one.
  const fetch = parts.outbound.client({ guarded: false });
  const bytes = await download(fetch, `${baseOf(parts)}/v0.1/servers${rest}`, ANSWER_MAX_BYTES).catch(
    ({ code, message }: ToolyardError) =>
      Promise.reject(
        (code === "not_found" && whenMissing) ||
          new ToolyardError("server_down", `The registry could not be asked. ${message}`),
      ),
  );
  return attempt(() => JSON.parse(bytes.toString()));
}

function notARegistry(parts: RegistryParts): never {
  throw new ToolyardError(
    "server_error",
    `${new URL(baseOf(parts)).host} did not answer as an MCP registry does. TOOLYARD_REGISTRY_URL is the part before /v0.1.`,
  );
}

function describe(parts: RegistryParts, caller: Caller, { server, _meta }: Published): RegistryServer {
  const [namespace = "", ownName = ""] = server.name.split("/");
  const telling = (text: string): string[] => text.split(/[._-]+/).filter((word) => !/^(mcp|server|)$/i.test(word));
  const shortName = (telling(ownName).join("-") || telling(namespace).at(-1) || "server").toLowerCase().slice(0, 40);
  const nameSecret: SecretNamer = (key) =>
    unusedSecretName(parts, caller, variableName(key.toLowerCase().includes(shortName) ? key : `${shortName}_${key}`));
  const unusable: string[] = [];
  const usable = (what: string, make: () => Way): Way[] => {
    try {
      return [make()];
    } catch (error) {
      unusable.push(plain(`${what} cannot be added from here: ${messageOf(error)}.`));
      return [];
    }
  };
  return {
    ...{ name: server.name, namespace, shortName, unusable },
    description: plain(server.description),
    version: plain(server.version),
    repository: plain(server.repository?.url) || undefined,
    deprecation: _meta?.status === "deprecated" ? plain(_meta.statusMessage) : undefined,
    ways: [
      ...server.packages.flatMap((each) => usable(each.identifier, () => packageWay(each, nameSecret))),
      ...server.remotes.flatMap((each) => usable(each.url, () => remoteWay(each, nameSecret))),
    ],
  };
}

/** One line that hides nothing, in a page or a terminal. */
function plain(text = ""): string {
  return shorten(revealInvisible(text.replace(/\s+/g, " ").trim()), TEXT_MAX_CHARS);
}
