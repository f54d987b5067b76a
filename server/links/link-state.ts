import type { ServerEntry } from "../model/server-entry.ts";

/** `gateway` replaces the file's entries with a single one for the scope's gateway. */
export type LinkMode = "native" | "gateway";

/** An entry that points at Toolyard, and the key that Pi was given for it. */
export interface Output {
  name: string;
  url: string;
  keyId: string;
}

/** A value that the file spells as a command, because it needs a secret kept in Toolyard. */
export interface Spelling {
  server: string;
  field: string;
  source: string;
  written: string;
}

/** How Pi's shell starts Toolyard. It is kept while its files exist, so that another PATH rewrites nothing. */
export interface Launch {
  command: string;
  files: string[];
}

/**
 * What Toolyard remembers of one file, stored under the scope and the file's path.
 * `withheld`, `derived`, `outputs` and `spellings` grow before a write and shrink after it, so they fit the file whenever the process dies.
 */
export interface LinkState {
  mode: LinkMode;
  /** The last version of each server on which the file and the scope agreed. */
  agreed: [name: string, entry: ServerEntry][];
  /** Servers that Toolyard keeps out of the file. Their absence is no deletion. */
  withheld: string[];
  /** Read-only servers, whose exposure rules Toolyard works out for the file. Those are never read back. */
  derived: string[];
  outputs: Output[];
  spellings: Spelling[];
  launch?: Launch;
  /** A fingerprint of the scope. While it holds, nobody has edited anything, and an adopted file is only read. */
  untouched?: string;
  /** How many writes there have been. */
  writes: number;
  /** The owner has unlinked their own file. */
  unlinked?: boolean;
}

export const NEW_LINK: LinkState = {
  mode: "native",
  agreed: [],
  withheld: [],
  derived: [],
  outputs: [],
  spellings: [],
  writes: 0,
};
