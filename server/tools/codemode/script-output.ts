import { messageOf } from "../../domain/errors.ts";
import { headOf, tailOf } from "../../domain/text.ts";
import type { ContentBlock } from "../../domain/tools.ts";
import { SETTINGS } from "./guest/messages.ts";
import { withPlainResults } from "./plain-results.ts";
import type { ScriptEnvironment } from "./script.ts";

export const CHARS_PER_TOKEN = 4;
const DEFAULT_MAX_OUTPUT_TOKENS = 10_000;
/** An error can be as long as whatever the script threw. Past this, it is cut and kept as output is. */
const LAST_WORDS_MAX_CHARS = 8000;

const EMPTY = /^(?:[[\]{},\s]|null|undefined|NaN){0,200}$/;

type Image = Extract<ContentBlock, { data: string }>;

export interface Ending {
  failed: boolean;
  wallMs: number;
  /** Follows all output: the error, or a note. It is outside `maxTokens`, so neither pushes the other out. */
  lastWords: string;
  maxTokens?: number;
}

/** Collects what a script prints, and lays it out as Pi does. */
export class ScriptOutput {
  readonly #items: (string | Image)[] = [];
  readonly #consoleLines: string[] = [];

  readonly #forModel: boolean;

  constructor(forModel: boolean) {
    this.#forModel = forModel;
  }

  /** Nothing was printed, or only what a wrong guess at a field gives. */
  isEmpty(): boolean {
    return [...this.#items, ...this.#consoleLines].every((item) => typeof item === "string" && EMPTY.test(item));
  }

  holds(text: string): boolean {
    return [...this.#items, ...this.#consoleLines].some((item) => typeof item === "string" && item.includes(text));
  }

  add(channel: number, text: string): void {
    const { channels } = SETTINGS;
    if (channel === channels.text) this.#items.push(text);
    else if (channel === channels.value) this.#items.push(this.#written(text));
    else if (channel === channels.consoleValue) this.#consoleLines.push(this.#written(text));
    else if (channel === channels.console) this.#consoleLines.push(text);
    else if (channel === channels.image) {
      const comma = text.indexOf(",");
      this.#items.push({ type: "image", data: text.slice(comma + 1), mimeType: text.slice(0, comma) });
    } else this.#items.push(text.startsWith('"') ? JSON.parse(text) : this.#written(text));
  }

  async layOut(ending: Ending, environment: ScriptEnvironment): Promise<ContentBlock[]> {
    const { failed, wallMs, lastWords, maxTokens = DEFAULT_MAX_OUTPUT_TOKENS } = ending;
    const header = `Script ${failed ? "failed" : "completed"}\nWall time ${(wallMs / 1000).toFixed(1)} seconds\nOutput:\n`;
    const isLong = lastWords.length > LAST_WORDS_MAX_CHARS;
    let parts = joinTexts(isLong ? [...this.#parts(), lastWords] : this.#parts());
    const whole = parts.filter((part) => typeof part === "string").join("\n");
    if (whole.length > maxTokens * CHARS_PER_TOKEN) {
      const where = await environment
        .keepFullOutput(whole)
        .catch((error: unknown) => `The full output could not be kept: ${messageOf(error)}`);
      parts = [
        `${cutMiddle(whole, maxTokens * CHARS_PER_TOKEN)}\n\n${where}`,
        ...parts.filter((part) => typeof part !== "string"),
      ];
    }
    if (lastWords && !isLong) parts = joinTexts([...parts, lastWords]);
    return [header, ...parts].map((part) => (typeof part === "string" ? { type: "text", text: part } : part));
  }

  /** A program reads a printed value as JSON, so it gets the JSON. */
  #written(json: string): string {
    return this.#forModel ? withPlainResults(json) : json;
  }

  #parts(): (string | Image)[] {
    const total = this.#items.filter((item) => typeof item === "string").length;
    let count = 0;
    const parts = this.#items.map((item) =>
      typeof item === "string" && total > 1 ? `==> text ${++count}/${total} <==\n${item}` : item,
    );
    if (this.#consoleLines.length > 0)
      parts.push(`<console_output>\n${this.#consoleLines.join("\n")}\n</console_output>`);
    return parts;
  }
}

/** Neighbouring texts become one block, each starting on a line of its own. */
function joinTexts(parts: (string | Image)[]): (string | Image)[] {
  const joined: (string | Image)[] = [];
  let previous: string | Image | undefined;
  for (const part of parts) {
    if (typeof part !== "string" || typeof previous !== "string") joined.push(part);
    else joined[joined.length - 1] += previous === "" || previous.endsWith("\n") ? part : `\n${part}`;
    previous = part;
  }
  return joined;
}

function cutMiddle(text: string, keptChars: number): string {
  const tokens = (chars: number): number => Math.ceil(chars / CHARS_PER_TOKEN);
  let lines = 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  const kept = `${headOf(text, keptChars / 2)}…${tokens(text.length - keptChars)} tokens truncated…${tailOf(text, keptChars / 2)}`;
  return `Warning: truncated output (original token count: ${tokens(text.length)})\nTotal output lines: ${lines}\n\n${kept}`;
}
