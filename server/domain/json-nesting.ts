import { closingQuote } from "./json.ts";

/** Whether a JSON text opens more than that many objects and arrays inside each other. It stops at the first that is too deep. */
export function nestsDeeperThan(json: string, levels: number): boolean {
  let depth = 0;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') at = closingQuote(json, at);
    else if (char === "}" || char === "]") depth--;
    else if ((char === "{" || char === "[") && ++depth > levels) return true;
  }
  return false;
}
