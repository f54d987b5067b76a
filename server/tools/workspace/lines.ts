import { ToolyardError } from "../../domain/errors.ts";
import { plural } from "../../domain/text.ts";

/** Pi's limits on one `read`. */
const LINES_MAX = 2000;
const TEXT_MAX_BYTES = 50 * 1024;

export interface LineRange {
  /** From 1. */
  offset?: number;
  limit?: number;
}

/** The whole lines of a range that fit the limits. When the file goes on, a last line in brackets says where. */
export function selectLines(text: string, { offset = 1, limit = LINES_MAX }: LineRange): string {
  const first = Math.max(offset, 1);
  const shown: string[] = [];
  let [lines, bytes] = [0, -1];
  // No split: a file of nothing but line ends would take many times its size.
  for (let start = 0; start < text.length || lines === 0;) {
    const found = text.indexOf("\n", start);
    const end = found === -1 ? text.length : found;
    if (++lines === first + shown.length && shown.length < Math.min(limit, LINES_MAX)) {
      const line = text.slice(start, end);
      if ((bytes += Buffer.byteLength(line) + 1) <= TEXT_MAX_BYTES) shown.push(line);
    }
    start = end + 1;
  }
  if (first > lines)
    throw new ToolyardError("invalid_arguments", `The offset is ${first}, and the file has ${plural(lines, "line")}.`);
  if (shown.length === 0) return `[Line ${first} alone is over ${TEXT_MAX_BYTES / 1024} KiB. Read it with bash.]`;
  const next = first + shown.length;
  if (next > lines) return shown.join("\n") + (text.endsWith("\n") ? "\n" : "");
  return `${shown.join("\n")}\n\n[Lines ${first}-${next - 1} of ${lines}. Use offset=${next} to continue.]`;
}
