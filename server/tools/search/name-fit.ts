import { type Action, actionOf } from "./actions.ts";
import { isGeneric } from "./languages/english.ts";
import type { QueryWord } from "./query-word.ts";
import type { ToolName } from "./server-index.ts";

const COVERAGE_POINTS = 0.35;
const PLURAL_POINTS = 0.08;
const ACTION_SHARE = 0.08;

export interface NameFit {
  /** The terms of the name that the query accounts for. */
  covered: string[];
  coveragePoints: number;
  /** A share of what the tool's words scored. Negative for a tool that would make a change which the query did not ask for. */
  actionShare: number;
}

/** Judges how well a tool's name says what the query asks, which a sum over single words cannot see. */
export function nameJudge(words: readonly QueryWord[]): (name: ToolName) => NameFit {
  const asked = new Set<Action>(words.flatMap(({ action }) => action ?? []));
  // "My playlists" asks to see them.
  if (asked.size === 0) asked.add("read");
  const strengths = new Map<string, number>();
  const askedInPlural = new Set<string>();
  for (const { readings, plural } of words) {
    for (const { term, strength } of readings.values()) {
      for (const part of term.split(" ")) {
        strengths.set(part, Math.max(strength, strengths.get(part) ?? 0));
        if (plural) askedInPlural.add(part);
      }
    }
  }
  return ({ terms, plurals }) => {
    const covered = terms.filter((term) => strengths.has(term));
    // "Open a page" does not ask for `open_devtools`: so vague a verb says nothing while its object goes unmentioned.
    const isVerbAlone = covered.length < terms.length && covered.every((term) => isGeneric(term) && !actionOf(term));
    const share = isVerbAlone ? 0 : covered.reduce((sum, term) => sum + strengths.get(term)! / terms.length, 0);
    const bothPlural = (terms.includes("list") ? terms : plurals).some((term) => askedInPlural.has(term));
    const action = terms.map(actionOf).find(Boolean);
    const unaskedShare = action && action !== "read" ? -ACTION_SHARE : 0;
    return {
      covered,
      coveragePoints: COVERAGE_POINTS * share + (bothPlural ? PLURAL_POINTS : 0),
      actionShare: action && asked.has(action) ? ACTION_SHARE : unaskedShare,
    };
  };
}
