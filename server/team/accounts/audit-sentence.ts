const VERB = /^(\w+)\/(\w+)/;
const NAME = /\{(\w+)\}/g;
const NAME_OR_PART = /\{\w+\}|\[[^\]]*\]/g;

/**
 * A line of the audit log, from a template such as `Stored/store the secret {name}[ of {holder}]`. The second verb is
 * for a refusal: "Tried to store…". A part in brackets is left out unless all its names are known, and a refused
 * request may have had no body read. `{flag}` is known when true, and adds no text.
 */
export function sentenceOf(template: string, names: Record<string, unknown>, refused: boolean): string {
  const filled = (part: string): string => {
    const isKnown = [...part.matchAll(NAME)].every(([, name = ""]) => names[name]);
    return isKnown ? part.replace(NAME, (_, name: string) => (names[name] === true ? "" : String(names[name]))) : "";
  };
  return template
    .replace(VERB, refused ? "Tried to $2" : "$1")
    .replace(NAME_OR_PART, (part) => filled(part.replace(/^\[|\]$/g, "")));
}
