import { posix } from "node:path";
import { unescape } from "node:querystring";
import { matchesGlob } from "../../domain/exposure.ts";
import type { Operation } from "./api.ts";

export interface Route {
  operation: Operation;
  /** Its path's segments, with `*` for each parameter. */
  globs: string[];
}

/**
 * The other operations that this one's arguments could spell, as "export" in `/users/{id}` spells `/users/export`.
 * Their tools may be hidden or denied. The most exact come first.
 */
export function lookalikesOf({ method, basePath, path }: Operation, operations: Iterable<Operation>): Route[] {
  const start = path.indexOf("{");
  if (start === -1) return [];
  return [...operations]
    .filter((other) => other.method === method && other.basePath === basePath)
    .filter((other) => other.path.startsWith(path.slice(0, start)))
    .filter((other) => fixedLetters(other.path) > fixedLetters(path))
    .sort((a, b) => fixedLetters(b.path) - fixedLetters(a.path))
    .map((operation) => ({ operation, globs: segmentsOf(globOf(operation.path)) }));
}

/** Many servers ignore case, and decode a slash before they route. */
export function reachedBy(path: string, routes: Route[]): Operation | undefined {
  if (routes.length === 0) return undefined;
  const segments = segmentsOf(posix.normalize(unescape(path)));
  return routes.find(
    ({ globs }) => globs.length === segments.length && globs.every((glob, at) => matchesGlob(glob, segments[at] ?? "")),
  )?.operation;
}

const globOf = (path: string): string => path.replace(/\?.*/s, "").replace(/\{[^{}]+\}/g, "*");

const segmentsOf = (path: string): string[] => path.toLowerCase().split("/").filter(Boolean);

/** Punctuation does not count: `@scope/name` is a package, also beside `/{name}/{version}`. */
const fixedLetters = (path: string): number => globOf(path).replace(/[^\p{L}\d]/gu, "").length;
