import { isSecretName } from "../../domain/secrets.ts";
import { escapeValue } from "../../domain/values.ts";
import { dialectOf, type Format, type Warn } from "./found-server.ts";

export interface ValueContext {
  format: Format;
  /** Such as `env.API_KEY`. Warnings name the field and never quote its value, which may be a secret. */
  field: string;
  warn: Warn;
}

type Meaning = { variable: string } | { text: string };

const REFERENCE = /\$\{([^{}]{1,200})\}|\{((?:env|file):[^{}]{1,200})\}|\$([A-Za-z_]\w*)|%([A-Za-z_]\w+)%/g;
const HOME_PREFIX = /^(?:\$\{(?:userHome|(?:env:)?HOME)\}|\{env:HOME\}|\$HOME)(?=\/|$)/;
const CHOOSE_FORMAT = "If that is wrong, edit it, or name the format when you import.";

export function variableNameFor(text: string): string {
  return text.replace(/\W+/g, "_").replace(/^(?=\d|$)/, "_");
}

/** What stands between the braces of `${…}`. */
function bracedMeaning(inside: string, { field, warn }: ValueContext): Meaning | undefined {
  if (inside === "userHome") return { variable: "HOME" };
  if (inside === "/" || inside === "pathSeparator") return { text: "/" };
  if (inside === "workspaceFolder" || inside === "workspaceRoot") {
    warn(`${field}: \${${inside}} became ".", the folder that the server runs in.`);
    return { text: "." };
  }
  if (inside.startsWith("input:")) {
    const id = variableNameFor(inside.slice("input:".length));
    const variable = id === inside.slice("input:".length) ? id : id.toUpperCase();
    warn(`${field}: the editor asked for this value. Store it as the secret ${variable}.`);
    return { variable };
  }
  const [, variable, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/.exec(inside) ?? [];
  if (variable === undefined || variable === "workspaceFolderBasename") {
    warn(`${field} refers to a file or a setting of the client, and was kept as plain text. Write the value in.`);
    return undefined;
  }
  if (fallback) warn(`${field}: a variable cannot have a default here, so the default of ${variable} was used.`);
  if (fallback === "") warn(`${field}: ${variable} was optional, and now has to be set.`);
  return fallback ? { text: fallback } : { variable };
}

/** Pi and Gemini CLI fill in `$NAME`, and the others do not. `$API_KEY` is hardly meant as text, nor `pa$word` as a variable. */
function bareMeaning(
  match: RegExpExecArray,
  variable: string,
  { format, field, warn }: ValueContext,
): Meaning | undefined {
  if (dialectOf(format).variables === "bare") return { variable };
  const standsAlone = /(?:^|[\s:=])$/.test(match.input.charAt(match.index - 1));
  const isTelling = variable.includes("_") || isSecretName(variable) || /^(?:HOME|PATH|USER)$/.test(variable);
  if (format === "unknown" && standsAlone && isTelling && variable === variable.toUpperCase()) {
    warn(`${field}: $${variable} was read as a variable, though some clients take it as text. ${CHOOSE_FORMAT}`);
    return { variable };
  }
  if (format === "unknown")
    warn(`${field}: $ was kept as plain text, though Pi and Gemini CLI would read a variable. ${CHOOSE_FORMAT}`);
  return undefined;
}

function meaningOf(match: RegExpExecArray, context: ValueContext): Meaning | undefined {
  const [, braced, openCode, bare, windows] = match;
  const { format, field, warn } = context;
  if (windows !== undefined) {
    // Percent-encoding, as in %C3%A9, looks alike.
    if (/^[\da-f]{2}/i.test(windows)) return undefined;
    if (dialectOf(format).variables === "bare") return { variable: windows };
    warn(`${field}: a name between % signs is not filled in, and was kept as plain text.`);
    return undefined;
  }
  if (dialectOf(format).variables === "none") {
    if (braced) warn(`${field}: \${…} was kept as plain text, because this client fills in no variables.`);
    return undefined;
  }
  if (bare !== undefined) return bareMeaning(match, bare, context);
  if (openCode !== undefined && dialectOf(format).variables !== "unsigned" && format !== "unknown") return undefined;
  return bracedMeaning(braced ?? openCode ?? "", context);
}

/** Another client's `env` or header value in Pi's syntax: its references are kept, and the rest is escaped. */
export function toPiValue(value: string, context: ValueContext): string {
  const { format, field, warn } = context;
  if (format === "pi") return value;
  if (format === "unknown" && /^!|\$[$!]/.test(value)) {
    warn(`${field} was kept as plain text, though Pi gives a leading !, $$ and $! a meaning. ${CHOOSE_FORMAT}`);
  }
  let converted = "";
  let literal = "";
  let from = 0;
  for (const match of value.matchAll(REFERENCE)) {
    const meaning = meaningOf(match, context) ?? { text: match[0] };
    literal += value.slice(from, match.index) + ("text" in meaning ? meaning.text : "");
    from = match.index + match[0].length;
    if ("text" in meaning) continue;
    converted += `${escapeValue(literal)}\${${meaning.variable}}`;
    literal = "";
  }
  return converted + escapeValue(literal + value.slice(from));
}

/** A command, an argument, a folder or a URL. Pi fills in no variable there, only a leading `~/`. */
export function toPlainText(value: string, context: ValueContext): string {
  const { format, field, warn } = context;
  if (format === "pi") return value;
  const text = value.replace(HOME_PREFIX, "~");
  return text.replace(REFERENCE, (written, braced?: string, openCode?: string, bare?: string, windows?: string) => {
    const inside = braced ?? openCode;
    const meaning =
      inside !== undefined &&
      dialectOf(format).variables !== "none" &&
      bracedMeaning(inside, { ...context, warn: () => {} });
    if (meaning && "text" in meaning) {
      bracedMeaning(inside, context);
      return meaning.text;
    }
    const isFilledIn = inside !== undefined || (bare !== undefined && dialectOf(format).variables === "bare");
    if (isFilledIn || /^(?![\dA-F]{2}$)[A-Z_][A-Z\d_]+$/.test(bare ?? windows ?? "")) {
      warn(
        `${field} holds a variable, which is not filled in there. Unless the program does that, write the value in.`,
      );
    }
    return written;
  });
}
