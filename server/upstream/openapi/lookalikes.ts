import { posix } from "node:path";
import { unescape } from "node:querystring";
import { matchesGlob } from "../../domain/exposure.ts";
import type { Operation } from "./api.ts";

/** A path's segments, with `*` for each parameter. */
export type Route = string[];

/**
 * The other operations that this one's arguments could spell, as "export" in `/users/{id}` spells `/users/export`.
 * Their tools may be hidden or denied.
 */
export function lookalikesOf({ method, basePath, path }: Operation, operations: Iterable<Operation>): Route[] {
  const [own, start] = [globOf(path), path.indexOf("{")];
  if (start === -1) return [];
  return [...operations]
    .filter((other) => other.method === method && other.basePath === basePath)
    .filter((other) => other.path.startsWith(path.slice(0, start)))
    .map((other) => globOf(other.path))
    .filter((other) => fixedLetters(other) > fixedLetters(own))
    .map(segmentsOf);
}

/** Many servers ignore case, and decode a slash before they route. */
export function takesAnyOf(routes: Route[], path: string): boolean {
  if (routes.length === 0) return false;
  const segments = segmentsOf(posix.normalize(unescape(path)));
  return routes.some(
    (route) => route.length === segments.length && route.every((glob, at) => matchesGlob(glob, segments[at] ?? "")),
  );
}

const globOf = (path: string): string => path.replace(/\?.*/s, "").replace(/\{[^{}]+\}/g, "*");

const segmentsOf = (path: string): string[] => path.toLowerCase().split("/").filter(Boolean);

/** Punctuation does not count: `@scope/name` is a package, also beside `/{name}/{version}`. */
const fixedLetters = (glob: string): number => glob.replace(/[^\p{L}\d]/gu, "").length;
