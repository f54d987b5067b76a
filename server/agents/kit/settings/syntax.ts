import type { JsonObject } from "../../../domain/tools.ts";

/** The keys that lead to a value. */
export type KeyPath = string[];

/** A member as it was written, and the name of the one that followed it. */
export interface Cutting {
  source: string;
  next?: string;
}

/** Edits of a config file's text that leave every other character as it is. */
export interface Syntax {
  parse(text: string): JsonObject;
  /** The member must be there. */
  cut(text: string, path: KeyPath): Cutting & { text: string };
  /** The member must not be there. Missing parents are made. */
  paste(text: string, path: KeyPath, cutting: Cutting): string;
  add(text: string, path: KeyPath, value: unknown): string;
}
