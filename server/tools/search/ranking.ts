import type { ListIndex, ListPart } from "./list-index.ts";
import { nameJudge } from "./name-fit.ts";
import type { QueryWord, Reading } from "./query-word.ts";
import { WEIGHT_BITS, WEIGHT_MAX } from "./server-index.ts";

/** Words give the best tool 1 point; the other signals are sized against that. */
const MEANING_POINTS = 0.8;
const EXACT_NAME_POINTS = 3;
const USE_POINTS = 1.2;
/** How much of a word's best match in a server goes to all of that server's tools, if all of them have the word. */
const SERVER_TOPIC_SHARE = 0.3;
const SHORTLIST_MIN_TOOLS = 50;
/**
 * Evidence is how firmly a tool matches the query's topical words: about 0.7 for a word in its name, 0.2 for one deep
 * in its description. Each such word that the catalog lacks is a sign that the query is about something else.
 */
const EVIDENCE_PER_MISSING_WORD = 0.2;
const EVIDENCE_ALWAYS_ENOUGH = 0.5;
const EVIDENCE_MIN_SHARE_OF_BEST = 0.15;
/** The closeness in meaning at which a tool is a hit without sharing a word. */
const CLOSENESS_MIN = 0.3;

export interface RankingInput {
  list: ListIndex;
  words: readonly QueryWord[];
  /** Tools that the query names, with 2 for a name to the letter and 1 for a loose spelling. */
  named: ReadonlyMap<number, number>;
  /** Tools that this person chose after such a query, from 0 to 1. */
  used: ReadonlyMap<number, number>;
  /** For each tool, from about 0 for unrelated text to 1. */
  closeness?: Float32Array;
  /** The range of tool numbers to rank. */
  from: number;
  to: number;
  limit: number;
}

export interface RankedTool {
  tool: number;
  score: number;
  /** Turns the value of a word's match into points. */
  wordScale: number;
  coveredTerms: string[];
  points: Record<"exact-name" | "name-coverage" | "server-topic" | "action" | "meaning" | "use", number>;
}

export function rank(input: RankingInput): RankedTool[] {
  const { list, words, named, used, closeness, from, to, limit } = input;
  const { values, evidence, topics } = matchWords(list, words);
  const evidenceMin = evidenceNeeded(words, evidence.subarray(from, to));
  const candidates: number[] = [];
  let bestValue = 0;
  let bestCloseness = CLOSENESS_MIN;
  for (let tool = from; tool < to; tool++) {
    const close = closeness?.[tool] ?? 0;
    if (!(values[tool]! > 0 && evidence[tool]! >= evidenceMin) && close < CLOSENESS_MIN) continue;
    candidates.push(tool);
    bestValue = Math.max(bestValue, values[tool]!);
    bestCloseness = Math.max(bestCloseness, close);
  }
  const wordScale = bestValue > 0 ? 1 / bestValue : 0;
  const meaningOf = (tool: number): number => (MEANING_POINTS * Math.max(0, closeness?.[tool] ?? 0)) / bestCloseness;
  const baseScore = (tool: number): number => values[tool]! * wordScale + meaningOf(tool);
  const shortlist = new Set(best(candidates, baseScore, Math.max(limit, SHORTLIST_MIN_TOOLS)));
  for (const tool of [...named.keys(), ...used.keys()]) if (tool >= from && tool < to) shortlist.add(tool);

  const judge = nameJudge(words);
  const ranked = [...shortlist].map((tool): RankedTool => {
    const { server, position } = list.locate(tool);
    const { covered, coveragePoints, actionShare } = judge(list.parts[server]!.index.toolNames[position]!);
    const points = {
      "exact-name": EXACT_NAME_POINTS * (named.get(tool) ?? 0),
      "name-coverage": coveragePoints,
      "server-topic": topics[server]! * wordScale,
      action: actionShare * values[tool]! * wordScale,
      meaning: meaningOf(tool),
      use: USE_POINTS * (used.get(tool) ?? 0),
    };
    const score = baseScore(tool) + points["exact-name"] + coveragePoints + points.action + points.use;
    return { tool, score, wordScale, coveredTerms: covered, points };
  });
  return ranked.sort((a, b) => b.score - a.score || a.tool - b.tool).slice(0, limit);
}

/** What a tool needs to be a hit by its words. Out of reach when even the best match looks like chance. */
function evidenceNeeded(words: readonly QueryWord[], evidence: Float32Array): number {
  const topical = words.filter((word) => word.topical);
  if (topical.length === 0) return 0;
  const missing = topical.filter(({ readings }) => ![...readings.values()].some(({ strength }) => strength === 1));
  let best = 0;
  for (let tool = 0; tool < evidence.length; tool++) best = Math.max(best, evidence[tool]!);
  const enough = Math.min(EVIDENCE_PER_MISSING_WORD * missing.length, EVIDENCE_ALWAYS_ENOUGH);
  return best > 0 && best >= enough ? EVIDENCE_MIN_SHARE_OF_BEST * best : Infinity;
}

/** What a reading is worth in the tool of this posting. */
export function valueIn(posting: number, reading: Reading): number {
  return (reading.value * (posting & WEIGHT_MAX)) / WEIGHT_MAX;
}

interface WordMatches {
  /** By tool, with its server's topic included. */
  values: Float32Array;
  evidence: Float32Array;
  /** By server: how far the query's words are what it is about. */
  topics: Float32Array;
}

/** Each word counts once for a tool, by its best reading, so that piling up synonyms earns nothing. */
function matchWords(list: ListIndex, words: readonly QueryWord[]): WordMatches {
  const values = new Float32Array(list.toolCount);
  const evidence = new Float32Array(list.toolCount);
  const wordValues = new Float32Array(list.toolCount);
  const topics = new Float32Array(list.parts.length);
  for (const word of words) {
    if (word.readings.size === 0) continue;
    wordValues.fill(0);
    for (const reading of word.readings.values()) {
      const evidencePerValue = word.topical ? reading.strength / reading.value : 0;
      for (const { index, first } of list.terms.get(reading.term)!.parts) {
        for (const posting of index.postings.get(reading.term)!) {
          const tool = first + (posting >> WEIGHT_BITS);
          const gain = valueIn(posting, reading) - wordValues[tool]!;
          if (gain <= 0) continue;
          wordValues[tool]! += gain;
          values[tool]! += gain;
          evidence[tool]! += gain * evidencePerValue;
        }
      }
    }
    if (!word.topical) continue;
    for (const [server, part] of list.parts.entries()) topics[server]! += topicValue(wordValues, part);
  }
  for (const [server, { index, first }] of list.parts.entries())
    for (let tool = first; tool < first + index.toolNames.length; tool++) values[tool]! += topics[server]!;
  return { values, evidence, topics };
}

/** A word that runs through a server's tools says what the server is for, even where one tool leaves it unsaid. */
function topicValue(wordValues: Float32Array, { index, first }: ListPart): number {
  const toolCount = index.toolNames.length;
  let highest = 0;
  let holders = 0;
  for (let tool = first; tool < first + toolCount; tool++) {
    if (wordValues[tool] === 0) continue;
    highest = Math.max(highest, wordValues[tool]!);
    holders++;
  }
  return holders && SERVER_TOPIC_SHARE * highest * Math.sqrt(holders / toolCount);
}

/** The `count` highest, without sorting the thousands of tools that a common word matches. */
function best(tools: number[], scoreOf: (tool: number) => number, count: number): number[] {
  const highest = (some: number[]): number[] => some.sort((a, b) => scoreOf(b) - scoreOf(a)).slice(0, count);
  let kept: number[] = [];
  let floor = -1;
  for (const tool of tools) {
    if (scoreOf(tool) <= floor || kept.push(tool) < 2 * count) continue;
    kept = highest(kept);
    floor = scoreOf(kept.at(-1)!);
  }
  return highest(kept);
}
