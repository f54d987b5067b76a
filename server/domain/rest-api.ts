import type { OAuthSettings } from "./server-entry.ts";
import { plural } from "./text.ts";

export const API_DOCUMENT_MAX_BYTES = 16 * 1024 * 1024;
/** An entry names an uploaded document by this and its digest. */
export const UPLOADED = "uploaded:";
/** Marks an output schema that describes answers without binding them, so that no client may hold one to it. */
export const UNCHECKED = "x-unchecked";

/** One way to be let into an API, as fields of an entry. Their values name the secrets that they need. */
export interface ApiCredential {
  label: string;
  headers: Record<string, string>;
  oauth?: OAuthSettings;
}

/** An entry's header whose name starts with `?` is a query parameter, so that all rules for secrets hold for it. */
export function queryNameOf(header: string): string | undefined {
  return header.startsWith("?") ? header.slice(1) : undefined;
}

/** A server has one destination for its secrets, so an operation that names a host is only for a server there. */
export function servedAt<T extends { host?: string }>(url: string, operations: T[]): T[] {
  const host = URL.parse(url)?.host;
  return operations.filter((operation) => !operation.host || operation.host === host);
}

export function isApiDocument(text: string): boolean {
  return /(^\uFEFF?|[{,]\s*)["']?(openapi|swagger)["']?[ \t]*:\s*["']?\d\.\d/m.test(text);
}

/** MCP endpoints have no file name, so an address with one is taken for a document's. */
export function isApiDocumentUrl(text: string): boolean {
  const url = /^https?:\/\/\S+$/.test(text.trim()) ? URL.parse(text.trim()) : null;
  return /(\.json|\.ya?ml|\/(openapi|swagger|api-docs))\/?$/i.test(url?.pathname ?? "");
}

/** Whether a `$ref` may lead out of the document. */
export function mayHaveParts(text: string): boolean {
  return /\$ref["']?\s*:\s*["']?[^#"'\s]/.test(text);
}

/** What fetching a document again brought, by tool name. */
export interface Refreshed {
  added: string[];
  removed: string[];
  changed: string[];
  /** The base URL that the document now names, if that is a new one. */
  movedTo?: string;
}

export function describeRefresh({ movedTo, ...tools }: Refreshed): string {
  const counts = Object.entries(tools).flatMap(([what, { length }]) =>
    length > 0 ? `${plural(length, "operation")} ${length === 1 ? "was" : "were"} ${what}.` : [],
  );
  const move =
    movedTo && ` The document now says that the API is at ${movedTo}. Calls go there once you change the server's URL.`;
  return `${counts.join(" ") || "The operations are as they were."}${move ?? ""}`;
}
