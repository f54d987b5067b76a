const NEWLINE = 0x0a;
/** Enough of each end of an oversized line to find its id. */
const EDGE_BYTES = 256;

export interface LineHandlers {
  /** A line without its line feed. */
  onLine(line: Buffer): void;
  /** Called when a line passes the limit, and again, with its `tail`, when it ends. The rest of it is thrown away. */
  onOversize(edges: { head: string; tail?: string }): void;
}

/** JSON as one line. Node's `readline`, which many programs read with, also ends a line at U+2028 and U+2029. */
export function asLine(json: string): string {
  return `${json.replace(/[\u2028\u2029]/g, (separator) => `\\u${separator.charCodeAt(0).toString(16)}`)}\n`;
}

/** Cuts a byte stream into lines in linear time, never holding more than the limit. */
export class LineSplitter {
  readonly #maxBytes: number;
  readonly #handlers: LineHandlers;
  #parts: Buffer[] = [];
  #bytes = 0;
  #oversize: { head: string; tail: Buffer } | undefined;

  constructor(maxBytes: number, handlers: LineHandlers) {
    this.#maxBytes = maxBytes;
    this.#handlers = handlers;
  }

  push(chunk: Buffer): void {
    let from = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, from)) !== -1; from = end + 1) {
      this.#add(chunk.subarray(from, end));
      this.#endLine();
    }
    if (from < chunk.length) this.#add(chunk.subarray(from));
  }

  /** Hands over a last line that has no line feed. */
  end(): void {
    if (this.#bytes > 0) this.#endLine();
  }

  #add(part: Buffer): void {
    this.#bytes += part.length;
    if (this.#bytes <= this.#maxBytes) return void this.#parts.push(part);
    if (!this.#oversize) {
      const head = Buffer.concat([...this.#parts, part], Math.min(EDGE_BYTES, this.#bytes)).toString();
      this.#oversize = {
        head,
        tail: Buffer.concat(this.#parts.slice(-EDGE_BYTES).map((held) => held.subarray(-EDGE_BYTES))),
      };
      this.#parts = [];
      this.#handlers.onOversize({ head });
    }
    this.#oversize.tail = Buffer.concat([this.#oversize.tail, part.subarray(-EDGE_BYTES)]).subarray(-EDGE_BYTES);
  }

  #endLine(): void {
    const [parts, oversize] = [this.#parts, this.#oversize];
    this.#parts = [];
    this.#bytes = 0;
    this.#oversize = undefined;
    if (oversize) this.#handlers.onOversize({ head: oversize.head, tail: oversize.tail.toString() });
    else this.#handlers.onLine(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts));
  }
}
