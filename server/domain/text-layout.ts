import { isFieldName, namesLookLikeData } from "./field-names.ts";

const SAMPLED_CHARS = 4_096;
const MAX_LABELS = 60;
const MAX_PATTERNS = 6;
const PATTERN_MAX_CHARS = 120;
/** The only words of a line that are kept as they are: a script that misses them reads one page of many. */
const PAGING_WORD = /^(?:pages?|next|more|cursor|offset|showing|total|truncated)$/i;
const WORD = /[^\s[\](),;|=:*`"#]+/g;
const TABLE_RULE = /^\|?[ :|-]*--[ :|-]*$/;

export interface TextLayout {
  /** Its kinds of lines, with words and numbers masked. Empty when the results share none. */
  patterns: string[];
  /** Set while every result has been `label: value` lines with these labels. */
  labels?: string[];
  multiline: boolean;
}

export function learnLayout(previous: TextLayout | undefined, text: string): TextLayout {
  const lines = sampledLines(text);
  const found = lines.map((line) => /^(\w+): /.exec(line)?.[1] ?? "");
  const labelled =
    found.length > 1 &&
    found.length <= MAX_LABELS &&
    new Set(found).size === found.length &&
    found.every(isFieldName) &&
    !namesLookLikeData(found);
  const labels = labelled ? (previous ? previous.labels?.filter((label) => found.includes(label)) : found) : undefined;
  const masked = lines.map((line, at) => (namesColumns(line, lines[at + 1]) ? line : maskLine(line)));
  const patterns = [...new Set([...(previous?.patterns ?? []), ...masked])];
  // Text with no steady layout, such as the contents of files, stays without patterns.
  const steady =
    previous?.patterns.length !== 0 &&
    patterns.length <= MAX_PATTERNS &&
    patterns.every(({ length }) => length <= PATTERN_MAX_CHARS);
  return {
    patterns: steady ? patterns : [],
    ...(labels && labels.length > 1 && { labels }),
    multiline: previous?.multiline === true || lines.length > 1,
  };
}

export function describeLayout({ patterns, labels, multiline }: TextLayout): string {
  if (labels) return `"label: value" lines for ${labels.join(", ")}`;
  const like = patterns.length ? ` like ${patterns.map((pattern) => JSON.stringify(pattern)).join(", ")}` : "";
  return `${multiline ? "lines" : "one line"}${like}`;
}

/** The start, and the last line, which is where a text says that there is more. */
function sampledLines(text: string): string[] {
  const linesOf = (part: string): string[] => part.split("\n").flatMap((line) => line.trim() || []);
  const lines = linesOf(text.slice(0, SAMPLED_CHARS));
  if (text.length <= SAMPLED_CHARS || lines.length < 2) return lines;
  return [
    ...lines.slice(0, -1),
    ...linesOf(text.slice(-PATTERN_MAX_CHARS * 2))
      .slice(1)
      .slice(-1),
  ];
}

/** The head of a Markdown table holds field names, as the keys of JSON do. */
function namesColumns(line: string, next = ""): boolean {
  if (next.length > PATTERN_MAX_CHARS * 2 || !line.includes("|") || !TABLE_RULE.test(next)) return false;
  return line.split(/[|\s()%]+/).every((word) => word === "" || isFieldName(word));
}

/** `[FILE] cart.js  120 B` becomes `[<text>] <text> <number> <text>`. */
function maskLine(line: string): string {
  return line
    .replace(WORD, (word: string, at: number) => {
      if (/^[-–—·>.]{1,9}$/.test(word) || PAGING_WORD.test(word)) return word;
      if (/^\d{4}-\d\d-\d\d/.test(word)) return "<date>";
      const number = /^([$€£]?)-?\d+(?:\.\d+)?(%|ms|\.?)$/.exec(word);
      if (number) return `${number[1]}<number>${number[2]}`;
      if (word.startsWith("/")) return "<path>";
      // A short name in front of `=` is a field's, as in `status=500`.
      return line[at + word.length] === "=" && /^[a-z_]{1,12}=[^\s=]/.test(line.slice(at, at + 14)) ? word : "<text>";
    })
    .replace(/[^\S\t]+/g, " ")
    .replace(/<date>:<number>(?::<\w+>)?/g, "<datetime>")
    .replace(/<text>(?: <text>)+/g, "<text>");
}
