import { structuredPatch } from "diff";
import { hideAll, secretsInArg, secretsInText } from "../domain/secrets.ts";
import { commandOf, variablesIn } from "../domain/values.ts";

const DIFF_MAX_MS = 200;
const JSON_STRING = /"((?:[^"\\\n]|\\.)*)"(\s*:)?|[^"\n]+/g;

export interface DiffLine {
  kind: "same" | "added" | "removed" | "gap";
  text: string;
}

/** Goes string by string, so it also masks a text that does not parse. Only the wanted lines are given, by number. */
function maskedLines(text: string, wanted: ReadonlySet<number>): string[] {
  let name = "";
  let [line, lineEnd] = [0, text.indexOf("\n")];
  // Only the words around it tell -psecret from -pretty.
  const words = [...text.matchAll(JSON_STRING)].flatMap(([, value]) => value ?? []);
  let index = 0;
  const masked = text.replace(
    JSON_STRING,
    (token, value: string | undefined, colon: string | undefined, at: number) => {
      for (; lineEnd !== -1 && lineEnd < at; line++) lineEnd = text.indexOf("\n", lineEnd + 1);
      const isWanted = wanted.has(line);
      if (value === undefined) {
        const bare = /^\s*([^\s,[\]{}]+)/.exec(token)?.[1] ?? "";
        const secrets = isWanted ? [...secretsInText(bare, name), ...secretsInText(token.trim())] : [];
        // TOML has NAME = "value" and NAME = 'value'.
        for (const [, key, literal = ""] of token.matchAll(/([\w-]{1,64}) *= *'([^']+)'/g))
          secrets.push(...secretsInText(literal, key));
        name = /([\w-]{1,64}) *= *$/.exec(token)?.[1] ?? name;
        return hideAll(token, secrets);
      }
      const isReference = commandOf(value) !== undefined || (variablesIn(value).length > 0 && value.includes("${"));
      const secrets = colon || !isWanted ? [] : secretsInText(value, isReference || value.startsWith("--") ? "" : name);
      if (isWanted && (/^-[pu]|^[\w-]+=/.test(value) || /^(?:-[pu]|--user)$/.test(name)))
        secrets.push(...secretsInArg(words, index));
      index++;
      name = colon || /^--?[\w-]+$/.test(value) ? value : "";
      return hideAll(token, secrets);
    },
  );
  return masked.split(/\r?\n/).map((content, number) => (wanted.has(number) ? content : ""));
}

/** Each line behind the names of the objects or the table that it is in, so that one entry's lines never pair with another's. */
function placed(text: string): string {
  const names: string[] = [];
  const placeOf = (line: string): string => {
    const depth = line.search(/\S|$/);
    if (/^\[.*\]/.test(line)) names[0] = line.trim();
    if (/^\s+".*": \{\s*$/.test(line)) names[depth] = line.trim();
    const place = names.slice(0, /^\s*\}|\{\s*$/.test(line) ? depth + 1 : Math.max(depth, 1)).join("");
    if (/^\s+\}/.test(line)) names.splice(depth);
    return line.trim() === "" ? "" : place;
  };
  return text.replace(/[^\n]+/g, (line) => placeOf(line) + line);
}

/** The texts are compared before they are masked, so a changed secret still shows as a changed line. `known` are further secrets. */
export function maskedDiff(
  before: string,
  after: string,
  known: readonly string[] = [],
  { byEntry = false } = {},
): DiffLine[] {
  const compared = byEntry ? placed : String;
  const patch = structuredPatch("", "", compared(before), compared(after), "", "", {
    context: 2,
    timeout: DIFF_MAX_MS,
  });
  if (!patch) return [{ kind: "gap", text: "Too much changed to show here." }];
  const visible = patch.hunks.flatMap(({ lines }) => lines).join("\n");
  const hidden = known.filter((secret) => visible.includes(secret));
  const shownOf = (text: string, side: "old" | "new"): string[] => {
    const numbers = patch.hunks.flatMap((hunk) =>
      Array.from({ length: hunk[`${side}Lines`] }, (_, n) => hunk[`${side}Start`] - 1 + n),
    );
    return maskedLines(hideAll(text, hidden), new Set(numbers));
  };
  const [old, changed] = [shownOf(before, "old"), shownOf(after, "new")];
  return patch.hunks.flatMap(({ oldStart, newStart, lines }, index) => {
    let [oldAt, newAt] = [oldStart - 1, newStart - 1];
    const shown = lines.flatMap((line): DiffLine[] => {
      if (line.startsWith("-")) return [{ kind: "removed", text: old[oldAt++] ?? "" }];
      if (line.startsWith("+")) return [{ kind: "added", text: changed[newAt++] ?? "" }];
      if (!line.startsWith(" ")) return [];
      oldAt++;
      return [{ kind: "same", text: changed[newAt++] ?? "" }];
    });
    return index === 0 ? shown : [{ kind: "gap" as const, text: "…" }, ...shown];
  });
}
