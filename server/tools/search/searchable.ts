import type { Masker } from "../../domain/masker.ts";
import type { ToolDefinition } from "../../domain/tools.ts";

export interface SearchableTool {
  definition: ToolDefinition;
  scriptName?: string;
  gatewayName?: string;
}

/** Never changes: the index of a server is kept for as long as this object lives. */
export interface SearchableServer<T extends SearchableTool = SearchableTool> {
  /** May be empty. */
  name: string;
  description?: string;
  instructions?: string;
  tools: readonly T[];
}

export type SearchField = "name" | "server" | "summary" | "description" | "parameters" | "serverDescription";

/** How a query word led to a term of the catalog. */
export type WordMatch = "exact" | "synonym" | "translation" | "compound" | "initials" | "prefix" | "typo";

/** One part of a hit's score. The points of a hit's reasons add up to its score. */
export interface SearchReason {
  /**
   * The last six judge the whole query: it is the tool's name, it covers much of the name, it is what the tool's
   * server is about, it asks for what the name's verb does (negative points when the tool would make another change),
   * it is close in meaning, or this person called the tool after a query like it.
   */
  how: WordMatch | "exact-name" | "name-coverage" | "server-topic" | "action" | "meaning" | "use";
  /** The query's word, in lower case and without accents. Absent when the whole query is judged. */
  word?: string;
  /** The tool's word or words that matched. */
  term?: string;
  fields: SearchField[];
  points: number;
}

export interface SearchHit<T> {
  tool: T;
  /** Comparable only among the hits of one search. */
  score: number;
  reasons?: SearchReason[];
}

export interface SearchOptions {
  limit: number;
  /** Only tools of the server with exactly this name. */
  server?: string;
  explain?: boolean;
  /** By script name, from 0 to 1: how surely earlier use says that the tool is meant. */
  favoured?: ReadonlyMap<string, number>;
  /** For the query on its way to the embeddings endpoint. Ranking by words needs it whole: a secret may be `postgres`. */
  masker?: Masker;
}
