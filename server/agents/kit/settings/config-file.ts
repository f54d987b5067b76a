import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { attempt, messageOf, ToolyardError } from "../../../domain/errors.ts";
import { ownMember } from "../../../domain/json-pointer.ts";
import { isJsonObject, type JsonObject, objectOf } from "../../../domain/tools.ts";
import { fileProblem } from "../../../files/file-problem.ts";
import { readTextFile } from "../../../files/text-file.ts";
import { jsonSyntax } from "./json-syntax.ts";
import type { KeyPath, Syntax } from "./syntax.ts";
import { tomlSyntax } from "./toml-syntax.ts";

export interface ConfigFile {
  path: string;
  /** Undefined when there is no such file. */
  text?: string;
  document: JsonObject;
}

export const syntaxOf = (path: string): Syntax => (path.endsWith(".toml") ? tomlSyntax : jsonSyntax);

/** A file that does not parse is an error, since it may hold a rule. */
export function readConfigFile(path: string): ConfigFile {
  const text = readTextFile(path);
  try {
    return { path, text, document: syntaxOf(path).parse(text ?? "") };
  } catch (error) {
    throw new ToolyardError("conflict", `${path} cannot be read. ${messageOf(error)}`);
  }
}

/** The files of a folder whose names end so. A folder that cannot be listed is an error, since it may hold a rule. */
export function filesIn(folder: string, ending: string, { recursive = false } = {}): string[] {
  try {
    return (isFolder(folder) ? readdirSync(folder, { recursive, encoding: "utf8" }) : [])
      .map((name) => join(folder, name))
      .filter((path) => path.endsWith(ending) && !isFolder(path))
      .sort();
  } catch (error) {
    throw fileProblem(folder, "read", error);
  }
}

export function isFolder(path: string): boolean {
  return attempt(() => statSync(path).isDirectory()) ?? false;
}

/** The front matter of each Markdown file in a folder or below it, where agents define their subagents. */
export function frontMatterIn(folder: string): { path: string; text: string }[] {
  return filesIn(folder, ".md", { recursive: true }).map((path) => ({
    path,
    text: /^\s*---\r?\n([^]*?\n)---/.exec(readTextFile(path) ?? "")?.[1] ?? "",
  }));
}

export function valueAt(value: unknown, ...path: KeyPath): unknown {
  return path.reduce((inner, key) => (isJsonObject(inner) ? ownMember(inner, key) : undefined), value);
}

export function objectAt(value: unknown, ...path: KeyPath): JsonObject {
  return objectOf(valueAt(value, ...path));
}

/** A single value counts as a list of one. */
export const listAt = (value: unknown, ...path: KeyPath): unknown[] => [valueAt(value, ...path) ?? []].flat();

export const textsAt = (value: unknown, ...path: KeyPath): string[] =>
  listAt(value, ...path).filter((item) => typeof item === "string");
