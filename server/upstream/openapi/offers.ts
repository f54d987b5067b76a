import { hash } from "node:crypto";
import { documentProblem } from "../../domain/entry-rules.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { giveWay } from "../../domain/large-json.ts";
import { mapValues } from "../../domain/objects.ts";
import { type Caller, mayRunPrograms } from "../../domain/people.ts";
import { type ApiCredential, type Refreshed, servedAt, UPLOADED } from "../../domain/rest-api.ts";
import type { Scope } from "../../domain/scope.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import { shorten } from "../../domain/text.ts";
import { variableName } from "../../domain/values.ts";
import type { UpstreamParts } from "../assemble-upstream.ts";
import { documentPlaceOf } from "../launcher.ts";
import type { Target } from "../surroundings.ts";
import { unusedSecretName } from "../unused-secret-name.ts";
import { type Api, type Operation, toolsOn } from "./api.ts";
import type { ApiDocuments } from "./api-documents.ts";

const DESCRIPTION_MAX_CHARS = 100;

/** A REST API as a server that is ready to be added. */
export interface ApiOffer {
  name: string;
  title: string;
  version: string;
  /** Its `url` is empty where the document names no server. */
  entry: ServerEntry;
  credentials: ApiCredential[];
  /** For the secret of an OAuth client, should it have one. */
  clientSecretName: string;
  /** For a token, should the API want one that its document does not mention. */
  tokenName: string;
  operations: Pick<Operation, "tool" | "method" | "path" | "summary" | "host">[];
  warnings: string[];
}

/** Reads a document, given whole or as its URL, and keeps it for the server that may follow. */
export async function offerApi(
  parts: UpstreamParts<"apiDocuments" | "secrets" | "settings">,
  caller: Caller,
  scope: Scope,
  document: string,
): Promise<ApiOffer> {
  const { source, api } = await read(parts.apiDocuments, caller, scope, document.trim());
  const url = baseUrlOf(api, source);
  const unused = (reference: string, name: string): string =>
    reference.replace(name, unusedSecretName(parts, caller, name));
  const absolute = (value: string, field: string): string =>
    (field.endsWith("Url") && URL.parse(value, url || undefined)?.href) || value;
  const credentials = api.credentials.map(({ label, headers, oauth }) => ({
    label,
    headers: mapValues(headers, (value) => value.replace(/\$\{(\w+)\}/g, unused)),
    oauth: oauth && mapValues(oauth as Record<string, string>, absolute),
  }));
  const { name, title, version, warnings } = api;
  return {
    ...{ name, title, version, credentials, warnings },
    clientSecretName: unusedSecretName(parts, caller, variableName(`${name}_client_secret`)),
    tokenName: unusedSecretName(parts, caller, variableName(`${name}_token`)),
    entry: { type: "openapi", url, openapi: source, description: shorten(title, DESCRIPTION_MAX_CHARS) },
    operations: api.operations.map(({ tool, method, path, summary, host }) => ({ tool, method, path, summary, host })),
  };
}

/** Fetches a server's document again. Its connections list their tools anew, and a pin holds back what changed. */
export async function refreshApi(
  { apiDocuments, connections }: UpstreamParts<"apiDocuments" | "connections">,
  caller: Caller,
  server: Target["server"],
): Promise<Refreshed> {
  const place = documentPlaceOf({ person: caller.person, server });
  if (server.entry.type !== "openapi" || place.source.startsWith(UPLOADED))
    throw new ToolyardError(
      "invalid_input",
      `"${server.name}" has no document at a URL. To replace a file, add it again.`,
    );
  const before = await apiDocuments.kept(place);
  const after = await apiDocuments.fetch(place);
  if (server.enabled) await connections.for(caller, server).warm();
  const [had, has] = [await definitionsOf(before, server.entry), await definitionsOf(after, server.entry)];
  const url = baseUrlOf(after, place.source);
  return {
    added: [...has.keys()].filter((name) => !had.has(name)),
    removed: [...had.keys()].filter((name) => !has.has(name)),
    changed: [...has].flatMap(([name, digest]) => (had.has(name) && had.get(name) !== digest ? name : [])),
    movedTo: before?.serverUrl !== after.serverUrl && url !== server.entry.url ? url : undefined,
  };
}

async function read(
  documents: ApiDocuments,
  { person }: Caller,
  scope: Scope,
  document: string,
): Promise<{ source: string; api: Api }> {
  if (!/^https?:\/\/\S+$/i.test(document)) return documents.upload(scope, document);
  const problem = documentProblem(document);
  if (problem) throw invalidFields({ document: problem });
  const place = { scope, source: document, guarded: !mayRunPrograms(person) };
  // A look at a document must not change a server that uses it.
  const isInUse = scope.servers.some(({ entry }) => entry.openapi === document);
  return { source: document, api: (isInUse && (await documents.kept(place))) || (await documents.fetch(place)) };
}

function baseUrlOf({ serverUrl }: Api, source: string): string {
  const url = /[{}]/.test(serverUrl) ? null : URL.parse(serverUrl, source);
  return url && /^https?:$/.test(url.protocol) ? url.href.replace(/\/$/, "") : "";
}

/** A digest of each, by name. */
async function definitionsOf(api: Api | undefined, { url = "" }: ServerEntry): Promise<Map<string, string>> {
  const served = new Set(servedAt(url, api?.operations ?? []).map(({ tool }) => tool));
  const digests = new Map<string, string>();
  for (const page of api?.pages ?? []) {
    await giveWay();
    for (const tool of toolsOn(page))
      if (served.has(tool.name)) digests.set(tool.name, hash("sha256", JSON.stringify(tool)));
  }
  return digests;
}
