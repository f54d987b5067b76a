import type { ServerIndex } from "./server-index.ts";
import type { Steps } from "./time-slicer.ts";
import { addTo } from "../../domain/words.ts";

const ENTRIES_PER_STEP = 256;

/** A server's index within a list. Tools are numbered through the whole list, and this server's start at `first`. */
export interface ListPart {
  index: ServerIndex;
  first: number;
}

export interface TermEntry {
  parts: ListPart[];
  toolCount: number;
}

/** Joins the vocabularies of one list of servers. The postings stay with their servers, which other lists share. */
export class ListIndex {
  readonly parts: ListPart[] = [];
  readonly terms = new Map<string, TermEntry>();
  readonly words = new Set<string>();
  readonly wordsByInitial = new Map<string, string[]>();
  toolCount = 0;

  static *join(indexes: readonly ServerIndex[]): Steps<ListIndex> {
    const list = new ListIndex();
    let entries = 0;
    for (const index of indexes) {
      const part = { index, first: list.toolCount };
      list.parts.push(part);
      list.toolCount += index.toolNames.length;
      for (const [term, postings] of index.postings) {
        list.#addTerm(term, part, postings.length);
        if (++entries % ENTRIES_PER_STEP === 0) yield;
      }
      for (const word of index.words) {
        if (!list.words.has(word)) addTo(list.wordsByInitial, word.charAt(0), word);
        list.words.add(word);
        if (++entries % ENTRIES_PER_STEP === 0) yield;
      }
    }
    return list;
  }

  /** The root of the inverse document frequency: the plain figure lets one rare word outvote the rest of a query. */
  rarity(term: string): number {
    const holders = this.terms.get(term)?.toolCount ?? 0;
    return Math.sqrt(Math.log(1 + (this.toolCount - holders + 0.5) / (holders + 0.5)));
  }

  /** The position of the server that holds a tool, and the tool's position there. */
  locate(tool: number): { server: number; position: number } {
    const server = this.parts.findLastIndex(({ first }) => first <= tool);
    return { server, position: tool - this.parts[server]!.first };
  }

  #addTerm(term: string, part: ListPart, toolCount: number): void {
    const entry = this.terms.get(term);
    if (!entry) return void this.terms.set(term, { parts: [part], toolCount });
    entry.parts.push(part);
    entry.toolCount += toolCount;
  }
}
