import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { ToolyardError } from "../domain/errors.ts";

export const NESTING_MAX_LEVELS = 64;

/** A stretch of the pasted text, with LF line ends. */
export interface Passage {
  text: string;
  firstLine: number;
}

const JSON_CAUSES: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  InvalidSymbol: "This is not JSON. Names and text go in double quotes.",
  PropertyNameExpected: "A name in double quotes is missing.",
  ValueExpected: "A value is missing.",
  ColonExpected: "A colon is missing after the name.",
  CommaExpected: "A comma is missing here, or at the end of the line before.",
  CloseBraceExpected: "A closing } is missing.",
  CloseBracketExpected: "A closing ] is missing.",
  EndOfFileExpected: "The JSON has already ended. Look for a } too many, or paste one file at a time.",
  UnexpectedEndOfComment: "A comment is never closed.",
  UnexpectedEndOfString: "A closing quote is missing.",
  InvalidEscapeCharacter: "A backslash must be doubled, as in C:\\\\tools.",
  InvalidUnicode: "A backslash must be doubled, as in C:\\\\users.",
  InvalidCharacter: "Text in quotes cannot hold a tab or a line break. Write \\t or \\n.",
};

// Strings and comments come first, so that what they hold is left alone. Closers are optional, so no match is retried.
const WEB_MARKS = String.raw`[“”„](?<curly>[^“”"\n]*)[“”"]?|(?<blank>[^\S\n\t ]|[\u200b-\u200d\u2060])`;
const STRING = String.raw`"(?:[^"\\\n]+|\\.)*"?`;
const JSON_TOKEN = new RegExp(String.raw`${STRING}|//.*|/\*[^]*?(?:\*/|$)|[[\]{}]|${WEB_MARKS}|(?:\.{3}|…),?`, "g");
const TOML_TOKEN = new RegExp(
  String.raw`"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${STRING}|'[^'\n]*'?|#.*|[[\]{}]|${WEB_MARKS}`,
  "g",
);

const writtenPairs = new WeakMap<object, [string, unknown][]>();

/** An object's names and values as they were written, repeated names included. */
export function pairsOf(object: object): [string, unknown][] {
  return writtenPairs.get(object) ?? Object.entries(object);
}

export function lineAt({ text, firstLine }: Passage, offset: number): number {
  return firstLine + text.slice(0, offset).split("\n").length - 1;
}

/** Undoes what web pages do to code, and refuses deep nesting before a recursive parser meets it. */
function tidy(text: string, tokens: RegExp): string {
  let depth = 0;
  return text.replace(tokens, (token, curly: string | undefined, blank: string | undefined) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth = Math.max(0, depth - 1);
    if (depth > NESTING_MAX_LEVELS) throw tooDeep();
    if (curly !== undefined) return `"${curly}"`;
    return blank !== undefined || /^[.…]/.test(token) ? " " : token;
  });
}

function tooDeep(): ToolyardError {
  return new ToolyardError("limit_exceeded", `The text is nested more than ${NESTING_MAX_LEVELS} levels deep.`);
}

function valueOf(node: Node | undefined, text: string): unknown {
  const children = node?.children ?? [];
  if (node?.type === "array") return children.map((child) => valueOf(child, text));
  if (node?.type === "number") {
    // 1.10 and a 19-digit ID would change as numbers.
    const written = text.slice(node.offset, node.offset + node.length);
    return String(node.value) === written ? node.value : written;
  }
  if (node?.type !== "object") return node?.value;
  const pairs = children.map(({ children: [key, value] = [] }): [string, unknown] => [
    key?.value,
    valueOf(value, text),
  ]);
  const object = Object.fromEntries(pairs);
  if (Object.keys(object).length < pairs.length) writtenPairs.set(object, pairs);
  return object;
}

function parseJsonTree(text: string, errors: ParseError[]): Node | undefined {
  try {
    return parseTree(text, errors, { allowTrailingComma: true });
  } catch (error) {
    // Mismatched brackets, as in [}[}[}, nest deeper than they count.
    throw error instanceof RangeError ? tooDeep() : error;
  }
}

/** JSON with comments and trailing commas. The outer braces may be missing. */
export function readJson(passage: Passage): unknown {
  const body = tidy(passage.text, JSON_TOKEN);
  const isFragment = /^\s*"/.test(body.replace(/^(?:\s*\/\/.*\n|\s*\/\*[^]*?\*\/)+/, ""));
  const attempts = isFragment ? [`{${body}\n}`, `{${body}`] : [body.trimEnd().replace(/[,;]$/, "")];
  let failure: { line: number; cause: string } | undefined;
  for (const text of attempts) {
    const errors: ParseError[] = [];
    const tree = parseJsonTree(text, errors);
    const [first] = errors;
    if (!first) return valueOf(tree, text);
    failure ??= {
      line: lineAt({ ...passage, text }, Math.min(first.offset, body.trimEnd().length)),
      cause: JSON_CAUSES[printParseErrorCode(first.error)] ?? "This is not valid JSON.",
    };
  }
  throw new ToolyardError("invalid_input", `Line ${failure?.line}: ${failure?.cause}`);
}

/** TOML's dates and large integers become text. Dotted keys nest without brackets, so depth is checked again. */
function plainData(value: unknown, depth = 0): unknown {
  if (depth > NESTING_MAX_LEVELS) throw tooDeep();
  if (typeof value === "bigint") return String(value);
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return value.map((item) => plainData(item, depth + 1));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plainData(item, depth + 1)]));
}

export function readToml({ text, firstLine }: Passage): unknown {
  try {
    return plainData(parseToml(tidy(text, TOML_TOKEN), { integersAsBigInt: "asNeeded" }));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the library's message quotes the text, which may hold a secret.
    const cause = error.message.split("\n", 1)[0]?.replace("Invalid TOML document: ", "");
    throw new ToolyardError("invalid_input", `Line ${firstLine + error.line - 1}: This is not valid TOML: ${cause}.`);
  }
}
