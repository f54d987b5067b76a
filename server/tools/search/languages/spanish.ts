import { oneSlipFrom } from "../near-words.ts";
import { addTo, entriesOf, readGlossary } from "../../../domain/words.ts";
import { SPANISH_IRREGULAR_FORMS, SPANISH_VERBS } from "./spanish-verbs.ts";
import { SPANISH_STOP_WORDS as STOP_WORD_LIST, SPANISH_WORDS } from "./spanish-words.ts";

const PHRASE_MAX_WORDS = 5;
const STEM_MIN_CHARS = 2;
const ENDINGS = entriesOf(`
  ar er ir a e o as es an en amos emos imos ais eis ad ed id ando iendo endo ado ada ados adas ido ida idos idas
  i io aste iste aron ieron aba aban ia ian are ara aran ere era eran ire ira iran aria eria iria`);
/** Pronouns written onto a verb: muestra-me, envia-se-lo. */
const CLITICS = [/(?:me|te|se|nos|l[aeo]s?)$/, /(?:me|te|se|nos)l[ao]s?$/];
const ARTICLES = new Set(entriesOf("el la los las un una"));
/** How Spanish spellings of shared Latin and Greek words turn into English ones. */
const COGNATE_RULES: [RegExp, string][] = [
  [/cion(es)?$/, "tion"],
  [/dad(es)?$/, "ty"],
  [/ncias?$/, "nce"],
  [/i[ao]s?$/, "y"],
  [/iv[ao]s?$/, "ive"],
  [/izar?$/, "ize"],
  [/dor(es)?$/, "tor"],
  [/mente$/, "ly"],
  [/(ear|[aei]r|[aeo]s?)$/, ""],
  [/^es(?=[cpt])/, "s"],
  [/f/g, "ph"],
];

export const SPANISH_STOP_WORDS: ReadonlySet<string> = new Set(entriesOf(STOP_WORD_LIST));

const words = readGlossary(SPANISH_WORDS);
const verbs = readGlossary(SPANISH_VERBS);
const irregularForms = readGlossary(SPANISH_IRREGULAR_FORMS);
const verbsByStem = new Map<string, string[]>();
for (const verb of verbs.keys()) for (const stem of stemsOf(verb)) addTo(verbsByStem, stem, verb);
for (const [stem, [verb]] of irregularForms) addTo(verbsByStem, stem, verb);

const phrasesByLength = [...words]
  .filter(([entry]) => entry.includes("_"))
  .map(([entry, english]) => ({ parts: entry.split("_"), english }))
  .sort((a, b) => b.parts.length - a.parts.length);

export const SPANISH_TRANSLATIONS: readonly string[] = [...words.values(), ...verbs.values()].flat();

/** The English entries for a word in any of its forms. `previous` tells "la cuenta" (account) from "cuenta" (count). */
export function translateSpanish(word: string, previous?: string): string[] {
  const asNoun = singulars(word).flatMap((form) => words.get(form) ?? []);
  const followsDeterminer = previous !== undefined && (ARTICLES.has(previous) || /^(mis?|del?|al)$/.test(previous));
  const asVerb = infinitives(word).flatMap((verb) => verbs.get(verb)!);
  if (asNoun.length > 0 && (followsDeterminer || asVerb.length === 0)) return asNoun;
  if (asNoun.length + asVerb.length > 0) return [...asNoun, ...asVerb];
  return words.get(word.replace(/[ao]s?$/, "o")) ?? [];
}

export function translateMistypedSpanish(word: string): string[] {
  const isListed = (form: string): boolean => verbs.has(form) || words.has(form) || words.has(form.replace(/e?s$/, ""));
  return oneSlipFrom(word, isListed).flatMap((form) => translateSpanish(form));
}

/** The fixed phrase that starts at `at`, such as "bases de datos", and how many words it takes. */
export function spanishPhraseAt(
  query: readonly string[],
  at: number,
): { length: number; english: string[] } | undefined {
  const firstForms = [...singulars(query[at]!), ...infinitives(query[at]!)];
  for (const { parts, english } of phrasesByLength) {
    if (!firstForms.includes(parts[0]!)) continue;
    let matched = 1;
    for (const [offset, word] of query.slice(at + 1, at + PHRASE_MAX_WORDS).entries()) {
      if (singulars(word).includes(parts[matched]!)) matched++;
      else if (!ARTICLES.has(word)) break;
      if (matched === parts.length) return { length: offset + 2, english };
    }
  }
  return undefined;
}

/** Guesses at the English spelling of a word that the glossary lacks. */
export function spanishCognates(word: string): string[] {
  const guesses = [word];
  for (const [pattern, english] of COGNATE_RULES) {
    guesses.push(
      ...guesses.map((guess) => guess.replace(pattern, english)).filter((guess) => !guesses.includes(guess)),
    );
  }
  return guesses.slice(1).filter((guess) => guess.length > 3);
}

function singulars(word: string): string[] {
  if (!word.endsWith("s")) return [word];
  return [word, word.slice(0, -1), ...(word.endsWith("es") ? [word.slice(0, -2).replace(/c$/, "z")] : [])];
}

function infinitives(word: string): string[] {
  if (verbs.has(word)) return [word];
  for (const form of [word, ...CLITICS.map((clitic) => word.replace(clitic, ""))]) {
    const found = verbs.has(form) ? [form] : (irregularForms.get(form) ?? conjugatedFrom(form));
    if (found.length > 0) return found;
  }
  return [];
}

function conjugatedFrom(form: string): string[] {
  return ENDINGS.filter((ending) => form.endsWith(ending) && form.length - ending.length >= STEM_MIN_CHARS).flatMap(
    (ending) => verbsByStem.get(form.slice(0, -ending.length)) ?? [],
  );
}

/** Every stem that a verb could take (cierr-, muestr-, pid-, busqu-). One that it does not take is merely never met. */
function stemsOf(infinitive: string): Set<string> {
  const stem = infinitive.slice(0, -2);
  const stressed = [stem, stem.replace(/e(?=[^aeiou]+$)/, "ie"), stem.replace(/o(?=[^aeiou]+$)/, "ue")];
  if (infinitive.endsWith("ir")) stressed.push(stem.replace(/e(?=[^aeiou]+u?$)/, "i"), stem.replace(/u$/, "uy"));
  const respelled = stressed.map((form) => form.replace(/c$/, "qu").replace(/g$/, "gu").replace(/z$/, "c"));
  return new Set([...stressed, ...respelled]);
}
