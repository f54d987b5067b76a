import type { JsonObject } from "../../../domain/tools.ts";

/** The keys that lead to a value. */
export type KeyPath = string[];

/** A member as it was written, and the name of the one that followed it when it was cut. */
export interface Cutting {
  source: string;
  next?: string;
}

/** Edits of a config file's text that leave every other character as it is. */
export interface Syntax {
  parse(text: string): JsonObject;
  /** The members must be there, and none inside another. Pasting them from last to first undoes it. */
  cut(text: string, paths: KeyPath[]): { text: string; cuts: { path: KeyPath; cut: Cutting }[] };
  /** The member must not be there. Missing parents are made. */
  paste(text: string, path: KeyPath, cutting: Cutting): string;
  add(text: string, path: KeyPath, value: unknown): string;
}
