import { headOf } from "../../domain/text.ts";
import { isJsonObject, type JsonObject, type ToolDefinition } from "../../domain/tools.ts";
import { chineseWordsIn } from "./languages/chinese.ts";
import { ENGLISH_STOP_WORDS } from "./languages/english.ts";
import { KNOWN_TERMS, PHRASE_STARTS } from "./languages/known-words.ts";
import type { SearchableServer, SearchField } from "./searchable.ts";
import { isUnspaced, pairsOf, termOf, termOfEntry, wordsOf } from "../../domain/words.ts";

// These bound the work for one tool, which is never interrupted.
export const NAME_MAX_CHARS = 256;
const SUMMARY_MAX_CHARS = 300;
const FIELD_MAX_CHARS = 3000;
const SCHEMA_MAX_NODES = 300;

const SENTENCE_END = /(?<!\be\.g|\bi\.e)[.!?](?=\s)|[。！？]|\n\s*[\n*-]|\n\s*\w+:/;

export type FieldTexts = [field: SearchField, text: string][];

export function serverTexts({ name, description = "", instructions = "" }: SearchableServer): FieldTexts {
  const about = [description, instructions].map((text) => headOf(text, FIELD_MAX_CHARS / 2));
  return [
    ["server", headOf(name, NAME_MAX_CHARS)],
    ["serverDescription", about.join("\n")],
  ];
}

export function toolTexts(tool: ToolDefinition): FieldTexts {
  const description = headOf(tool.description ?? "", FIELD_MAX_CHARS).trim();
  const opening = headOf(description, SUMMARY_MAX_CHARS);
  const summaryEnd = SENTENCE_END.exec(opening)?.index ?? opening.length;
  const title = headOf(tool.title ?? tool.annotations?.title ?? "", NAME_MAX_CHARS);
  return [
    ["name", headOf(tool.name, NAME_MAX_CHARS)],
    ["summary", `${title}\n${description.slice(0, summaryEnd)}`],
    ["description", description.slice(summaryEnd)],
    ["parameters", parameterText(tool.inputSchema)],
  ];
}

/** Names, descriptions and allowed values, outermost first, so that the limits cut the deepest. */
function parameterText(schema: JsonObject): string {
  const nodes: unknown[] = [schema];
  let text = "";
  const note = (value: unknown): void => {
    if (typeof value === "string" && text.length < FIELD_MAX_CHARS) text += `${headOf(value, SUMMARY_MAX_CHARS)}\n`;
  };
  const take = (list: unknown): unknown[] => (Array.isArray(list) ? list.slice(0, SCHEMA_MAX_NODES) : [list]);
  for (let index = 0; index < Math.min(nodes.length, SCHEMA_MAX_NODES); index++) {
    const node = nodes[index];
    if (!isJsonObject(node)) continue;
    [node.description, node.const, ...take(node.enum)].forEach(note);
    for (const members of [node.properties, node.$defs, node.definitions]) {
      if (!isJsonObject(members)) continue;
      for (const name of Object.keys(members).slice(0, SCHEMA_MAX_NODES)) {
        note(name);
        nodes.push(members[name]);
      }
    }
    for (const child of [node.items, node.anyOf, node.oneOf, node.allOf]) if (child) nodes.push(...take(child));
  }
  return text;
}

/** Reports each term of a text with the word it came from. */
export function eachTerm(text: string, found: (term: string, word: string) => void): void {
  let previousWord = "";
  let previousTerm = "";
  for (const word of wordsOf(text)) {
    if (isUnspaced(word)) {
      for (const pair of pairsOf(word)) found(pair, pair);
      for (const known of chineseWordsIn(word)) found(termOfEntry(known.english[0]!), known.word);
      previousTerm = "";
      continue;
    }
    const term = termOf(word);
    if (!ENGLISH_STOP_WORDS.has(word)) found(term, word);
    if (PHRASE_STARTS.has(previousTerm) && KNOWN_TERMS.has(`${previousTerm} ${term}`)) {
      found(`${previousTerm} ${term}`, `${previousWord} ${word}`);
    }
    previousWord = word;
    previousTerm = term;
  }
}
