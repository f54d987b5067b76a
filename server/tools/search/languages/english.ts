import { addTo, entriesOf, termOf, termOfEntry } from "../../../domain/words.ts";
import { HINTS, SYNONYMS } from "./english-synonyms.ts";

const SYNONYM_STRENGTH = 0.7;
const HINT_STRENGTH = 0.5;

export const ENGLISH_STOP_WORDS: ReadonlySet<string> = new Set(
  entriesOf(`
    a an the this that these those someone anyone something anything it its i me my mine we us our you your he she his her him they them their
    is are was were be been being am do does did have has had having can could may might must shall should will would
    of to in on at by for from with into onto as about via per than then so and or but if nor not no whether while
    what which who whom whose when where why how there here also just only very too some any each such both either
    please want need like let lets help kindly using use used able s t d ll m re ve don e g etc mcp`),
);

/** Words that nearly any catalog has, so that matching them alone says nothing about the topic. */
const GENERIC_TERMS: ReadonlySet<string> = new Set(
  entriesOf(`
    get fetch retrieve obtain show view display see list read find search look lookup check give tell
    create add new make generate delete remove update edit modify change set put send run start stop open close take turn
    all every many current latest recent last next first best good one two up down out off over between
    tool server data info information detail item thing specific given available now today`).map(termOf),
);

export interface RelatedTerm {
  term: string;
  strength: number;
}

const related = new Map<string, RelatedTerm[]>();
for (const line of SYNONYMS.trim().split("\n")) {
  const group = entriesOf(line).map(termOfEntry);
  relate(group, group, SYNONYM_STRENGTH);
}
for (const line of HINTS.trim().split("\n")) {
  const [from = [], to = []] = line.split(":").map((side) => entriesOf(side).map(termOfEntry));
  relate(from, to, HINT_STRENGTH);
}

function relate(from: string[], to: string[], strength: number): void {
  for (const source of from) for (const term of to) if (term !== source) addTo(related, source, { term, strength });
}

export const ENGLISH_ENTRIES: readonly string[] = entriesOf((SYNONYMS + HINTS).replaceAll(":", ""));

export function relatedTerms(term: string): readonly RelatedTerm[] {
  return related.get(term) ?? [];
}

export function isGeneric(term: string): boolean {
  return GENERIC_TERMS.has(term);
}
