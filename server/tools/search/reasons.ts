import type { QueryWord } from "./query-word.ts";
import { type RankedTool, valueIn } from "./ranking.ts";
import type { SearchableServer, SearchField, SearchReason } from "./searchable.ts";
import { type ServerIndex, WEIGHT_BITS } from "./server-index.ts";
import { eachTerm, serverTexts, toolTexts } from "./tool-text.ts";
import { isUnspaced } from "../../domain/words.ts";

/** Why the tool at `position` of a server got its score, the weightiest reason first. */
export function reasonsFor(
  ranked: RankedTool,
  words: readonly QueryWord[],
  { server, index, position }: { server: SearchableServer; index: ServerIndex; position: number },
): SearchReason[] {
  // The index keeps neither fields nor spellings, so the few tools being explained are read again.
  const sources = new Map<string, { word: string; fields: Set<SearchField> }>();
  for (const [field, text] of [...toolTexts(server.tools[position]!.definition), ...serverTexts(server)]) {
    eachTerm(text, (term, word) => {
      if (!sources.get(term)?.fields.add(field)) sources.set(term, { word, fields: new Set([field]) });
    });
  }
  const reasons = words.flatMap((word) => {
    const matches = [...word.readings.values()].flatMap((reading): SearchReason[] => {
      const source = sources.get(reading.term);
      if (!source) return [];
      const posting = index.postings.get(reading.term)!.find((entry) => entry >> WEIGHT_BITS === position)!;
      const points = valueIn(posting, reading) * ranked.wordScale;
      // The index has Chinese words under their English meaning too.
      const how = isUnspaced(source.word) && !isUnspaced(reading.term) ? "translation" : reading.how;
      return [{ how, word: word.text, term: source.word, fields: [...source.fields], points }];
    });
    return matches.sort(byPoints).slice(0, 1);
  });
  const covered = [...new Set(ranked.coveredTerms.map((term) => sources.get(term)!.word))].join(" ");
  reasons.push(
    { how: "exact-name", fields: ["name"], points: ranked.points["exact-name"] },
    { how: "name-coverage", term: covered, fields: ["name"], points: ranked.points["name-coverage"] },
    { how: "server-topic", fields: [], points: ranked.points["server-topic"] },
    { how: "action", fields: ["name"], points: ranked.points.action },
    { how: "use", fields: [], points: ranked.points.use },
    { how: "meaning", fields: [], points: ranked.points.meaning },
  );
  return reasons.filter(({ points }) => points !== 0).sort(byPoints);
}

function byPoints(a: SearchReason, b: SearchReason): number {
  return b.points - a.points;
}
