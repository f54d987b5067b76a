import { ToolyardError } from "../../domain/errors.ts";

/*
 * Reads command lines as people paste them, from any shell. A POSIX parser would drop the backslashes of
 * C:\tools, take <your-key> for redirections and cut a URL at its &.
 */

export interface Word {
  /** Without its quotes; variables stay as written. */
  text: string;
  /** Where in `text` a shell would have filled in a variable. */
  variables: { start: number; end: number; name: string }[];
  /** An unquoted pipe, redirection or command separator. */
  isOperator?: boolean;
}

const CONTINUATION = /[\\^`][^\S\n]*(?:\n(?:> )?|$)/y;
const SPACE = /[^\S\n]+/y;
const COMMENT = /#[^\n]*/y;
const OPERATOR = /&&|\|\||(?:[|;&<]|\d?>>?(?:&\d|\/dev\/null)?)(?=\s|$)/y;
const WORD_END = /\s|&&|;(?=\s|$)/y;
const VARIABLE = /\$(?:\{(?:env:)?([A-Za-z_]\w*)\}|(?:env:)?([A-Za-z_]\w*))/y;
/** Kept as one piece of text, spaces and all: a command substitution, or a placeholder such as <your key>. */
const UNBROKEN = /\$\([^()\n]{0,200}\)|<\w[\w -]{0,60}>/y;
const WINDOWS_PATH_START = /(?:(?:^|[=\s])(?:[A-Za-z]:|\.\.?|~)|%\w+%)$/;
const CLOSING_QUOTES: Record<string, string> = { "'": "'", '"': '"', "‘": "’'", "“": '”“"', "”": '”"', "„": "“”" };

class LineReader {
  private readonly source: string;
  at: number;

  constructor(source: string, at: number) {
    this.source = source;
    this.at = at;
  }

  private peek(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    return pattern.exec(this.source);
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    const match = this.peek(pattern);
    this.at += match?.[0].length ?? 0;
    return match;
  }

  readWords(): Word[] {
    const words: Word[] = [];
    while (this.at < this.source.length && this.source[this.at] !== "\n") {
      if (this.take(SPACE) || this.take(CONTINUATION)) continue;
      // In "--color #fff" the # is part of an argument.
      if ((words.length === 0 || /\s/.test(this.source[this.at + 1] ?? " ")) && this.take(COMMENT)) continue;
      const operator = this.take(OPERATOR)?.[0];
      words.push(operator ? { text: operator, variables: [], isOperator: true } : this.readWord());
    }
    return words;
  }

  private readWord(): Word {
    const word: Word = { text: "", variables: [] };
    const start = this.at;
    let closers = "";
    let inWindowsPath = false;
    // Web pages turn -- into a dash.
    if (this.take(/[–—]/y)) word.text = "--";
    while (this.at < this.source.length && (closers || !this.peek(WORD_END))) {
      const char = this.source.charAt(this.at);
      // Only straight quotes run over several lines; a stray curly one must not swallow the rest.
      if (char === "\n" && closers.length > 1) break;
      const expands = !closers.includes("'");
      if (expands && char === "\\") inWindowsPath ||= this.startsWindowsPath(start);
      const escapes = expands && char === "\\" && !inWindowsPath;
      if (escapes && this.take(CONTINUATION)) continue;
      if (escapes && this.peek(closers ? /\\["$`\\]/y : /\\[^\p{L}\p{N}_]/uy)) this.at++;
      else if (expands && this.readExpansion(word, closers !== "")) continue;
      else if (closers ? closers.includes(char) : char in CLOSING_QUOTES) {
        closers = closers ? "" : (CLOSING_QUOTES[char] ?? "");
        this.at++;
        continue;
      }
      word.text += this.source.charAt(this.at++);
    }
    if (closers) throw new ToolyardError("invalid_input", "A quote is never closed. Add the closing quote.");
    return word;
  }

  /** At a backslash: is it the first of C:\x, .\x, %APPDATA%\x or \\host\x? */
  private startsWindowsPath(wordStart: number): boolean {
    const before = this.source.slice(Math.max(wordStart, this.at - 40), this.at).replace(/["“]/g, "");
    if (before === "") return this.peek(/\\\\[\w.-]+\\\w/y) !== null;
    return WINDOWS_PATH_START.test(before) && this.source[this.at + 1] !== "\\";
  }

  private readExpansion(word: Word, isQuoted: boolean): boolean {
    const variable = this.take(VARIABLE);
    const text = (variable ?? (isQuoted ? null : this.take(UNBROKEN)))?.[0];
    if (text === undefined) return false;
    const start = word.text.length;
    if (variable) word.variables.push({ start, end: start + text.length, name: variable[1] ?? variable[2] ?? "" });
    word.text += text;
    return true;
  }
}

/** The words of the line that starts at `from`, with its continuation lines, and where the next line starts. */
export function readShellLine(text: string, from = 0): { words: Word[]; next: number } {
  const reader = new LineReader(text, from);
  return { words: reader.readWords(), next: reader.at + 1 };
}

export function refuseOperators(words: readonly Word[]): void {
  const operator = words.find((word) => word.isOperator)?.text;
  if (operator === undefined) return;
  throw new ToolyardError("invalid_input", `No shell runs a server, so ${operator} cannot work. Use sh -c '…' for it.`);
}

/** A program and its arguments. Nothing is expanded: `$NAME`, `*` and `~` stay as written. */
export function splitCommandLine(text: string): string[] {
  const lines: Word[][] = [];
  for (let at = 0; at < text.length;) {
    const { words, next } = readShellLine(text, at);
    refuseOperators(words);
    lines.push(words);
    at = next;
  }
  return lines.flat().map((word) => word.text);
}

/** The inverse of `splitCommandLine`, quoted for a POSIX shell. */
export function joinCommandLine(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`)).join(" ");
}
